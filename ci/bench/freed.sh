#!/usr/bin/env bash
# Counts the corpus kernels that `tune` frees of scratch on gfx942, once their block sizes are stated.
# usage: ci/bench/freed.sh FILE.bc...     These are files that ci/inputs/corpus.sh builds.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: ci/bench/freed.sh FILE.bc..." >&2 && exit 2; }
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

# hashcat's is the size that the corpus is built for, and ggml's are those of its host code. The rest choose theirs at run time.
block_size() {
  case $1 in
    *hashcat-*) echo 64 ;;
    *ggml-fattn-vec-* | *ggml-gla* | *ggml-wkv*) echo 128 ;;
    *) echo 256 ;;
  esac
}

optimize gfx942 "$@"
for file in "$work"/gfx942/*.bc; do
  grep -q '^define.* amdgpu_kernel ' < <("$llvm/llvm-dis" "$file" -o -) || continue
  mapfile -t kernels < <("$WAVEFIT" report --timeout 7200 --stock --no-opt -t gfx942 --where 'scratch_bytes>0' -f json "$file" |
    jq -r '.kernels[] | "--kernel=" + .name')
  [ ${#kernels[@]} -gt 0 ] || continue
  "$WAVEFIT" tune --timeout 7200 --no-opt -t gfx942 --block-size "$(block_size "$file")" "${kernels[@]}" \
    -f json -o "$work/tuning.json" "$file" | jq -c '.kernels[] | {name, settings, scratch: .after.scratch_bytes}' |
    tee -a "$work/tuned"
  rm "$work/tuning.json"
done
at_least "of $(wc -l <"$work/tuned") kernels with scratch, those that are freed" "$(grep -c '"scratch":0' "$work/tuned")" 56
exit "$missed"
