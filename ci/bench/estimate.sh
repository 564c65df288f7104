#!/usr/bin/env bash
# How many of the corpus's kernels get an estimate or have a slowdown, and how long that takes beside compiling them.
# Also how the time grows with the loops in a kernel.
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
goal "kernels with no bound or no costliest activity" "$(jq '[.kernels[] | select(.bound and .spent_on[0] | not)] | length' "$work/estimate.out")" 0
goal "kernels at their roofline with a slowdown that matters" \
  "$(jq '[.kernels[] | select(.roofline.attained >= 0.9 and any(.slowdowns[]; .matters))] | length' "$work/estimate.out")" 0
goal "estimating over llc, cpu time" "$(ratio cpu estimate llc)" 0.25

for loops in 1000 10000; do
  awk -v loops=$loops '/^  s_mov_b32/ { for (n = 0; n < loops; n++) printf "s_mov_b32 s4, 1000\n.L%d: v_add_f32 v1, v1, v0\n" \
    "s_sub_u32 s4, s4, 1\ns_cmp_lg_u32 s4, 0\ns_cbranch_scc1 .L%d\n", n, n } 1' "$repository/tests/cli/data/verdicts/labels.s" >"$work/loops.s"
  timed "$loops-loops" "$WAVEFIT" estimate "$work/loops.s"
done
goal "ten times the loops, cpu time" "$(ratio cpu 10000-loops 1000-loops)" 12
exit "$missed"
