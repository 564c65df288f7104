#!/usr/bin/env bash
# Builds kernels that index arrays of every type and size in loops, and kernels that spill whatever is done.
# Holds the plugin alone to stock's scratch and estimate.
# usage: ci/bench/arrays.sh [COUNT]     (default: 300 of the first kind, and a third as many of the second)
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
targets=(gfx942 gfx950)
# shellcheck source=ci/lib/configurations.sh
source "$repository/ci/lib/configurations.sh"

for ((number = 0; number < ${1:-300}; number++)); do
  pick u8 u16 half int float i64 double double hit float2 float4 complex
  case $picked in
    u8) longer='64 100 128' ;;
    u16 | half) longer='48 64' ;;
    *) longer= ;;
  esac
  draw "$number" arrays "TYPE $picked" "COUNT 3 4 6 8 12 16 17 20 24 28 32 $longer" 'USE 0 1 2 3 4 5 6' \
    'INDEX 0 0 1 1 2 3' 'WORK 0 0 8 64' 'BOUND 256 1024'
done >"$work/arrays.list"
for ((number = 0; number < ${1:-300} / 3; number++)); do
  draw "$number" forces 'REAL float double' 'OWN 4 6 8 12 16' 'BATCH 1 2 4 8' 'CUTOFF 0 1 2' 'TABLE 0 0 6 12 20' 'WAVES 4 4 6 8'
done >"$work/forces.list"
LAUNCH='--arg 3=128' build_all <"$work/arrays.list"
LAUNCH='--arg 5=128' build_all <"$work/forces.list"

for kernel in arrays forces; do
  jq -rs --arg kernel "$kernel" '"        \($kernel): of \(length), the estimate falls by 10% or more for \(
    map(select(.stock.cycles and .wavefit.cycles and .wavefit.cycles <= 0.9 * .stock.cycles)) | length)"' "$work/$kernel"/*/result
  never_worse "$kernel"
done
exit "$missed"
