#!/usr/bin/env bash
# Builds unrolled filters with the passes and without, and counts those that the passes free of scratch.
# usage: ci/bench/filters.sh [COUNT]     (default: 150 configurations of each of two kernels, a third for each target)
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
plugin=$("$WAVEFIT" plugin-path)
targets=(gfx90a gfx942 gfx950)

# pick CHOICE...: sets `picked`. A subshell would not advance the seed.
pick() { local choices=("$@") && picked=${choices[RANDOM % $#]}; }
# draw NUMBER KERNEL 'MACRO CHOICE...'...: prints a line for `build`.
draw() {
  local line="$2 $1 ${targets[$1 % 3]}" macro choices
  for macro in "${@:3}"; do
    read -ra choices <<<"$macro"
    pick "${choices[@]:1}"
    line+=" -D${choices[0]}=$picked"
  done
  echo "$line"
}

# build KERNEL NUMBER TARGET MACRO...
# shellcheck disable=SC2317 # xargs calls it
build() {
  local at=$work/${1#*/}/$2 clang=("$llvm/clang++" -x hip --cuda-device-only -nogpuinc -nogpulib -w -O3 -S)
  mkdir -p "$at"
  "${clang[@]}" --offload-arch="$3" "${@:4}" "$repository/ci/inputs/$1.hip" -o "$at/stock.s"
  "${clang[@]}" --offload-arch="$3" "${@:4}" "$repository/ci/inputs/$1.hip" -o "$at/wavefit.s" -fpass-plugin="$plugin"
  jq -sc '{stock: .[0].kernels[0], wavefit: .[1].kernels[0]}' <(measure "$at/stock.s") <(measure "$at/wavefit.s") >"$at/result"
}
export -f build measure
export WAVEFIT work llvm plugin repository

RANDOM=1
for ((number = 0; number < ${1:-150}; number++)); do
  draw "$number" measured/convolution "BX $(seq -s ' ' 16 16 128)" 'BY 1 2 4' 'TX 1 2 3 4' 'TY 1 2 3 4' 'PAD 0 1'
  draw "$number" filter 'TAPS 7 9 11 13 17' 'TY 2 4 6' 'PIXEL float float _Float16 __UINT8_TYPE__' 'FROM 0 0 1' \
    'WEIGHTS 0 0 1 2' 'STRIPS 1 4'
done >"$work/list"
xargs -P "$(nproc)" -L 1 bash -c 'set -e; build "$@"' build <"$work/list"

for kernel in convolution filter; do
  # ask JQ: of the builds in which stock spills
  ask() { jq -rs "map(select(.stock.scratch_bytes > 0)) | $1" "$work/$kernel"/*/result; }
  at_least "$kernel: of $(ask length) that spill, those with no scratch" \
    "$(ask 'map(select(.wavefit.scratch_bytes == 0)) | length')" $((($(ask length) * 95 + 99) / 100))
  for figure in cycles scratch_bytes instructions_run; do
    ask "map(.wavefit.$figure / .stock.$figure) | sort | \"        $figure over stock's: median \(.[length / 2 | floor] * 100 | round / 100), most \(max * 100 | round / 100)\""
  done
  goal "$kernel: builds whose estimate rises by over 5%" \
    "$(jq -s 'map(select(.wavefit.cycles > 1.05 * .stock.cycles)) | length' "$work/$kernel"/*/result)" 0
done
exit "$missed"
