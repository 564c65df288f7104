# shellcheck shell=bash
# What the benchmarks share. Sets `repository`, `llvm`, `work` (removed on exit), `missed` and WAVEFIT.
repository=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
"$repository/ci/setup.sh" --benchmarks
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=ci/lib/goals.sh
source "$repository/ci/lib/goals.sh"
# shellcheck disable=SC2034 # for the scripts that source this file
llvm=${WAVEFIT_LLVM_BIN:-$("llvm-config-$(tr -d '[:space:]' <"$repository/llvm-version.txt")" --bindir)}

if [ -z "${WAVEFIT:-}" ]; then
  cargo install --locked --no-track --path "$repository/driver" --root "$work" >&2
  WAVEFIT=$work/bin/wavefit
fi

# timed NAME COMMAND...: runs it, leaving its output in $work/NAME.out. A quick command is run up
# to five times unless ONCE is set, and the run with the least CPU time counts.
timed() {
  local name=$1 status start=$SECONDS TIMEFORMAT='%3R %3U %3S'
  shift
  for _ in 1 2 3 4 5; do
    status=0
    { time command time -q -f %M -o "$work/memory" "$@" >"$work/$name.out" 2>"$work/errors" || status=$?; } 2>"$work/times"
    if [ "$status" != "${EXPECTED_STATUS:-0}" ]; then
      echo "$name exited with $status:" | cat - "$work/errors" >&2
      exit 2
    fi
    paste "$work/times" "$work/memory" | awk '{ print $2 + $3, $1, $4 / 1000 }' >>"$work/$name.runs"
    [[ $((SECONDS - start)) -lt 15 && -z ${ONCE:-} ]] || break
  done
  printf '%-16s %8.3f s cpu %8.3f s wall %6.0f MB\n' \
    "$name" "$(figure cpu "$name")" "$(figure wall "$name")" "$(figure megabytes "$name")"
}

# figure cpu|wall|megabytes NAME
figure() {
  sort -n "$work/$2.runs" | awk -v which="$1" 'NR == 1 { print which == "cpu" ? $1 : which == "wall" ? $2 : $3 }'
}

# ratio cpu|wall|megabytes NAME OTHER
ratio() { awk -v a="$(figure "$1" "$2")" -v b="$(figure "$1" "$3")" 'BEGIN { printf "%.3f", a / b }'; }

# optimize TARGET CORPUS_FILE...: leaves what `opt -O2` makes of each for that target in $work/TARGET.
optimize() {
  local target=$1 file
  shift
  mkdir -p "$work/$target"
  for file; do
    "$llvm/llvm-dis" "$file" -o - |
      sed -E "s/\"target-cpu\"=\"gfx942\" \"target-features\"=\"[^\"]*\"/\"target-cpu\"=\"$target\"/" |
      "$llvm/opt" -O2 -mcpu="$target" -o "$work/$target/$(basename "$(dirname "$file")")-${file##*/}" 2>"$work/warnings"
  done
}

# measure ASSEMBLY...: prints a report whose kernels also have their estimates, and counts of what a wave executes.
# LAUNCH has options for the estimate.
measure() {
  local launch
  read -ra launch <<<"${LAUNCH:-}"
  jq -s '{kernels: [[.[].kernels] | transpose[] | .[0] + (.[1] | {cycles, cycles_alone}
    + (.executed | {round_trips, scratch_accesses, instructions_run: (.instructions // {} | add)}))]}' \
    <("$WAVEFIT" report -f json "$@") <("$WAVEFIT" estimate -f json "${launch[@]}" "$@")
}
