#!/usr/bin/env bash
# Holds the estimate to times that others measured, beside a plain roofline. docs/figures.md credits them.
# usage: ci/bench/measured.sh DATA [COUNT [SEED]]     (default: 60 launches of each large family, seed 2)
# DATA holds launches.csv, aiter-fp4-gemm.csv, and convolution- and dedispersion-mi250x.csv; measured.py has their columns.
# BUILT keeps the assembly. Needs Debian 12, for clang 14 and 15.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
mkdir -p "${BUILT:=$work}"
CLANG_14=$(old_clang 14) CLANG_15=$(old_clang 15) CLANG_22=$(clang_of 22)/clang++ WAVEFIT=$WAVEFIT \
  python3 "$repository/ci/bench/measured.py" "$1" "$BUILT" "$(aiter_files)/aiter_meta/hsa/gfx950/f4gemm" "${2:-60}" "${3:-2}" >"$work/lines"
hold_lines "$work/lines"
exit "$missed"
