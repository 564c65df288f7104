#!/usr/bin/env bash
# Tunes files of the corpus that ci/corpus.sh builds, and checks that a build gives what was promised.
# usage: ci/bench-tune.sh FILE.bc...     TARGETS chooses the GPUs; KEEP names a directory for the JSON. Needs jq.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: ci/bench-tune.sh FILE.bc..." >&2 && exit 2; }
# shellcheck source=ci/bench-common.sh
source "$(dirname "$0")/bench-common.sh"
export ONCE=1
for target in ${TARGETS:-gfx942 gfx950}; do
  optimize "$target" "$@"
  inputs=(--no-opt --target "$target" --format json "$work/$target"/*.bc)
  timed "tune-$target" "$WAVEFIT" tune -o "$work/tuning.json" "${inputs[@]}"
  timed "build-$target" "$WAVEFIT" report --tuning "$work/tuning.json" "${inputs[@]}"
  [ -z "${KEEP:-}" ] || cp "$work"/{tune,build}-"$target".out "$KEEP"
  # count JQ_CONDITION
  count() { jq "[.kernels[] | select($1)] | length" "$work/tune-$target.out"; }
  limited='(.occupancy_limit.limited_by | length > 0 and all(IN("vgpr", "sgpr")))'
  at_least "$target: of $(count "$limited") kernels that registers limit, those with more waves" \
    "$(count "$limited and .after.occupancy > .before.occupancy")" $((($(count "$limited") + 1) / 2))
  echo "        $target: of $(count '.before.scratch_bytes > 0') kernels with scratch," \
    "$(count '.before.scratch_bytes > 0 and .after.scratch_bytes == 0') have none, and" \
    "$(count '.after.scratch_bytes < .before.scratch_bytes') less"
  jq -r '[.kernels[] | .before as $old | .trials[] | select(.cost <= 1.05 and .after.occupancy > $old.occupancy
      and .after.scratch_bytes <= $old.scratch_bytes) | .settings - ["passes", "no-passes"] | map(sub("=[0-9]+"; ""))
      | join(" ")] | group_by(.) | max_by(length) // [] | "        the best single choice of settings (\(.[0])) gives more waves \(length) times"' \
    "$work/tune-$target.out"
  goal "$target: kernels hurt" "$(count '.after.occupancy < .before.occupancy or .cost > 1.05
    or ([.before, .after] | [map(.scratch_bytes), map(.vgpr_spills), map(.sgpr_spills), map(.lds_bytes)] | any(.[1] > .[0]))')" 0
  goal "$target: kernels whose build differs from the promise" "$(jq -s '[.[].kernels] | transpose
    | map(select(.[1] as $built | .[0].after | to_entries | any(.value != $built[.key]))) | length' \
    "$work"/{tune,build}-"$target".out)" 0
done
exit "$missed"
