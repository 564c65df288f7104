#!/usr/bin/env bash
# Builds unrolled filters with the passes and without, and counts those that the passes free of scratch.
# usage: ci/bench/filters.sh [COUNT]     (default: 150 configurations of each of two kernels, a third for each target)
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
targets=(gfx90a gfx942 gfx950)
# shellcheck source=ci/lib/configurations.sh
source "$repository/ci/lib/configurations.sh"

for ((number = 0; number < ${1:-150}; number++)); do
  draw "$number" measured/convolution "BX $(seq -s ' ' 16 16 128)" 'BY 1 2 4' 'TX 1 2 3 4' 'TY 1 2 3 4' 'PAD 0 1'
  draw "$number" filter 'TAPS 7 9 11 13 17' 'TY 2 4 6' 'PIXEL float float _Float16 __UINT8_TYPE__' 'FROM 0 0 1' \
    'WEIGHTS 0 0 1 2' 'STRIPS 1 4'
done >"$work/list"
build_all <"$work/list"

for kernel in convolution filter; do
  # ask JQ: of the builds in which stock spills
  ask() { jq -rs "map(select(.stock.scratch_bytes > 0)) | $1" "$work/$kernel"/*/result; }
  at_least "$kernel: of $(ask length) that spill, those with no scratch" \
    "$(ask 'map(select(.wavefit.scratch_bytes == 0)) | length')" $((($(ask length) * 95 + 99) / 100))
  for figure in cycles scratch_bytes instructions_run; do
    ask "map(.wavefit.$figure / .stock.$figure) | sort | \"        $figure over stock's: median \(.[length / 2 | floor] * 100 | round / 100), most \(max * 100 | round / 100)\""
  done
  never_worse "$kernel"
done
exit "$missed"
