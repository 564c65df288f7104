#!/usr/bin/env bash
# Checks `wavefit registers` against LLVM's own liveness, on the corpus that ci/inputs/corpus.sh builds.
# usage: ci/checks/liveness.sh CORPUS [TARGET...]     gfx942 and gfx950 get all of it, other targets a sample
set -euo pipefail
corpus=${1:?usage: ci/checks/liveness.sh CORPUS [TARGET...]}
shift
[ $# -gt 0 ] || set -- gfx942 gfx950 gfx90a gfx1100 gfx1201
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
for target; do
  case $target in
    gfx942 | gfx950) optimize "$target" "$corpus"/*/*.bc ;;
    *) optimize "$target" "$corpus"/{darktable,silx}/*.bc ;;
  esac
  python3 "$repository/ci/checks/liveness.py" "$WAVEFIT" "$llvm/llc" "$target" "$work/$target"/*.bc || missed=1
done
exit "$missed"
