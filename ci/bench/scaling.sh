#!/usr/bin/env bash
# Shows that the passes grow in step with their input: ten times the functions, arrays, accesses or
# blocks may take at most twelve times the time and memory. Exits with 1 otherwise.
# WAVEFIT names an executable to use instead of building one.
set -euo pipefail
export LC_ALL=C
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)

# grows NAME SHAPE SIZE PASSES: compares SIZE with ten times as much.
grows() {
  local name=$1 shape=$2 small=$3 large=$(($3 * 10)) passes=$4 size
  for size in "$small" "$large"; do
    "$repository/ci/inputs/synthetic.sh" "$shape" "$size" >"$work/module.ll"
    timed "$name$size" "$llvm/opt" "$plugin" -passes="$passes" -mcpu=gfx942 -disable-output "$work/module.ll"
  done
  goal "ten times the $name, cpu time" "$(ratio cpu "$name$large" "$name$small")" 12
  goal "ten times the $name, memory" "$(ratio megabytes "$name$large" "$name$small")" 12
}

for shape in functions arrays accesses branches calls flat; do
  grows "$shape" "$shape" 100 wavefit
done
grows blocks blocks 500 wavefit
grows blocks-by-single-passes blocks 500 wavefit-promote,wavefit-index,wavefit-inbounds,wavefit-report
exit "$missed"
