#!/usr/bin/env bash
# Holds the estimate to times measured on an MI250X, beside two simpler rankings. Exits with 1 if it misses a goal.
# usage: ci/bench/measured.sh DATA [COUNT [SEED]]     (default: 300 configurations of each kernel, seed 1)
# DATA holds convolution-mi250x.csv and dedispersion-mi250x.csv: a column for each macro, then `ms`. The times
# are from the FAIR Benchmark Hub for Auto-Tuning (DOI 10.5281/zenodo.15364124). BUILT keeps the assembly.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
mkdir -p "${BUILT:=$work}"
WAVEFIT=$WAVEFIT CLANG=$llvm/clang++ python3 "$repository/ci/bench/measured.py" "$1" "$BUILT" "${2:-300}" "${3:-1}" >"$work/lines"
hold_lines "$work/lines"
exit "$missed"
