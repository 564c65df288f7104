#!/usr/bin/env bash
# Holds wavefit's occupancy to clang 23's on every processor, and reads a library for many of them.
# Needs micromamba. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"

python3 "$repository/ci/checks/occupancy_sweep.py" "$WAVEFIT" "$(clang_of 23)/clang"

"$WAVEFIT" report "$(debian librocsparse0)/usr/lib" --resources-only --format json >"$work/report.json"
echo "rocSPARSE has $(jq '.kernels | length' "$work/report.json") kernels"
goal "of unknown occupancy" "$(jq '[.kernels[] | select(.occupancy == null)] | length' "$work/report.json")" 0
exit "$missed"
