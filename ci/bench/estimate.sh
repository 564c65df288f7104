#!/usr/bin/env bash
# How many of the corpus's kernels get an estimate or have a slowdown, and how long that takes beside compiling them.
# usage: ci/bench/estimate.sh CORPUS     (from ci/inputs/corpus.sh)
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
optimize gfx942 "$1"/*/*.bc
# shellcheck disable=SC2016 # the inner shell expands these
ONCE=1 timed llc bash -c 'for file in "$1"/*.bc; do "$0" -mcpu=gfx942 "$file" -o "${file%.bc}.s" && rm "$file"; done' "$llvm/llc" "$work/gfx942"
ONCE=1 timed estimate "$WAVEFIT" estimate "$work/gfx942" -f json
at_least "per cent of kernels with an estimate" "$(jq '100 * ([.kernels[] | select(.bound)] | length) / (.kernels | length) | floor' "$work/estimate.out")" 95
jq -r '[.kernels[] | [.slowdowns[]? | select(.matters and (.assumed | not))] | length]
  | "        \(map(select(. > 0)) | length) of \(length) kernels have a slowdown that could fail a check, \(add) in all"' "$work/estimate.out"
goal "estimating over llc, cpu time" "$(ratio cpu estimate llc)" 0.25
exit "$missed"
