#!/usr/bin/env bash
# The oracle's long run, and the replay of one seed. See tests/oracle/README.md.
# usage: ci/checks/oracle.sh [all|private|flat|wave|wave-stock|floats|races|shuffles|fills|totals|tuned] [COUNT] [FIRST_SEED]
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=ci/lib/goals.sh
source ci/lib/goals.sh
usage="usage: ci/checks/oracle.sh [all|private|flat|wave|wave-stock|floats|races|shuffles|fills|totals|tuned] [COUNT] [FIRST_SEED]"
family=${1:-all} count=${2:-20000} first=${3:-0}
if ! [[ $family =~ ^(all|private|flat|wave|wave-stock|floats|races|shuffles|fills|totals|tuned)$ && $count =~ ^[1-9][0-9]*$ && $first =~ ^(0|[1-9][0-9]*)$ ]]; then
  echo "$usage" >&2
  exit 2
fi
# llvm-sys looks for llvm-config on PATH.
PATH=${WAVEFIT_LLVM_BIN:+$WAVEFIT_LLVM_BIN:}$PATH

if [ "$family" = tuned ]; then
  # What `wavefit tune` can choose, each as the option or the attribute that does the same.
  mapfile -t settings < <(grep -o '"-[a-z][a-z=-]*"' amdgpu/src/setting.rs | tr -d '"' | grep -v '=$')
  failed=()
  # The optimiser gives a real kernel `agpr-alloc`. Without it, half the registers are kept for AGPRs.
  for each in "${settings[@]}" "amdgpu-waves-per-eu=8 amdgpu-agpr-alloc=0" wavefit-max-elements={33,128} \
    wavefit-{anchor,reload,unroll=2,unroll=4} \
    "wavefit-recompute=64 -disable-machine-licm" wavefit-skip-passes={slsr,si-form-memory-clauses,load-store-vectorizer} \
    amdgpu-sched-strategy={iterative-{minreg,maxocc},max-{ilp,memory-clause}}; do
    echo "$each"
    WAVEFIT_WAVE_SETTINGS=$each ci/checks/oracle.sh wave "$count" "$first" || failed+=("$each")
  done
  [ ${#failed[@]} = 0 ] || { printf 'failed under %s\n' "${failed[@]}" && exit 1; }
  exit
fi

case $family in
  wave) test=wave::every_lane_keeps_its_meaning ;;
  floats) test=wave::floats::every_bit_is_as_in_a_stock_build ;;
  races) test=wave::races::no_update_is_lost ;;
  shuffles) test=wave::shuffles::every_lane_reads_the_same_lane ;;
  fills) test=wave::fills::the_same_bytes_are_filled ;;
  totals) test=totals:: ;;
  wave-stock) test=wave::stock_builds_agree_with_the_ir ;;
  *) test=${family#all}_programs_keep_their_meaning ;;
esac
mkdir -p target
WAVEFIT_ORACLE_SEEDS=$first..$((first + count)) cargo test --locked --release --test oracle -- \
  --nocapture --test-threads=1 "$test" | tee target/oracle.log && exit
# A single seed is a replay, which shows whether it still fails.
mapfile -t seeds < <(grep -oP '^seed \K[0-9]+(?=:)' target/oracle.log)
[[ ${#seeds[@]} != 0 && $count != 1 ]] || exit 1
for seed in "${seeds[@]}"; do
  [[ " $(accepted "$family: seeds that differ") " == *" $seed "* ]] || exit 1
done
echo "short   only the seeds in ci/accepted.tsv differ"
