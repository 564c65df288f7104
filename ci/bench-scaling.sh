#!/usr/bin/env bash
# Shows that the passes grow in step with their input: ten times the functions, arrays or accesses
# may take at most twelve times the time and memory. Exits with 1 otherwise.
# Needs GNU time. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
export LC_ALL=C
# shellcheck source=ci/bench-common.sh
source "$(dirname "$0")/bench-common.sh"
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)

for shape in functions arrays accesses branches calls flat; do
  for size in 100 1000; do
    "$repository/ci/synthetic.sh" "$shape" "$size" >"$work/module.ll"
    timed "$shape$size" "$llvm/opt" "$plugin" -passes=wavefit -mcpu=gfx942 -disable-output "$work/module.ll"
  done
  goal "ten times the $shape, cpu time" "$(ratio cpu "${shape}1000" "${shape}100")" 12
  goal "ten times the $shape, memory" "$(ratio megabytes "${shape}1000" "${shape}100")" 12
done
exit "$missed"
