#!/usr/bin/env bash
# Tunes files of the corpus that ci/corpus.sh builds, and checks that a build gives what was promised.
# usage: ci/bench-tune.sh FILE.bc...     TARGETS chooses the GPUs; KEEP names a directory for the JSON.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: ci/bench-tune.sh FILE.bc..." >&2 && exit 2; }
# shellcheck source=ci/bench-common.sh
source "$(dirname "$0")/bench-common.sh"
export ONCE=1
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)

# build TARGET FILE: with the tuning, and with LLVM's tools alone. `tune` has run the machine verifier.
# shellcheck disable=SC2317 # xargs calls it
build() {
  set -euo pipefail
  "$llvm/opt" "$plugin" -passes=wavefit -wavefit-tuning="$work/tuning.json" "$2" 2>/dev/null |
    "$llvm/llc" "$plugin" -mcpu="$1" -o "${2%.bc}.s"
}
export -f build
export work llvm plugin

for target in ${TARGETS:-gfx942 gfx950}; do
  optimize "$target" "$@"
  tuned=$work/tune-$target.out
  # The limit is wall time, and a busy machine must not lose the run to it.
  timed "tune-$target" "$WAVEFIT" tune --timeout 7200 --no-opt -t "$target" -f json -o "$work/tuning.json" "$work/$target"/*.bc
  [ -z "${KEEP:-}" ] || cp "$tuned" "$KEEP"
  printf '%s\0' "$work/$target"/*.bc >"$work/files"
  timed "build-$target" xargs -0 -a "$work/files" -P "$(nproc)" -n 1 bash -c 'build "$@"' build "$target"
  "$WAVEFIT" report -f json "$work/$target"/*.s >"$work/built.json"

  # count JQ_CONDITION
  count() { jq "[.kernels[] | select($1)] | length" "$tuned"; }
  limited='(.occupancy_limit.limited_by | length > 0 and all(IN("vgpr", "sgpr")))'
  at_least "$target: of $(count "$limited") kernels that registers limit, those with more waves" \
    "$(count "$limited and .after.occupancy > .before.occupancy")" $((($(count "$limited") + 1) / 2))
  with_scratch=$(count '.before.scratch_bytes > 0')
  at_least "$target: of $with_scratch kernels with scratch, those with none" \
    "$(count '.before.scratch_bytes > 0 and .after.scratch_bytes == 0')" $((with_scratch * 25 / 112))
  echo "        $target: $(count '.after.scratch_bytes < .before.scratch_bytes') have less scratch"
  # Each is counted on top of the passes, and only where the search tried it.
  jq -r 'def named: . - ["passes", "no-passes"] | map(sub("=[0-9]+"; "")) | join(" ");
    [.kernels[] | .before as $old | [.trials[] | select(.cost <= 1.05 and .after.scratch_bytes <= $old.scratch_bytes)
      | {settings: (.settings | named), waves: (.after.occupancy > $old.occupancy),
         freed: (.after.scratch_bytes == 0 and $old.scratch_bytes > 0)} | select(.waves or .freed)] | unique_by(.settings)[]]
    | group_by(.settings) | max_by(length) // []
    | "        the best single choice (\(.[0].settings)) gives \(map(select(.waves)) | length) more waves,"
      + " and \(map(select(.freed)) | length) no scratch"' "$tuned"
  goal "$target: kernels hurt" "$(count '.after.occupancy < .before.occupancy or .cost > 1.05
    or ([.before, .after] | [map(.scratch_bytes), map(.vgpr_spills), map(.sgpr_spills), map(.lds_bytes)] | any(.[1] > .[0]))')" 0
  goal "$target: kernels whose build differs from the promise" "$(jq -s '[.[].kernels] | transpose
    | map(select(.[1] as $built | .[0].name != $built.name or (.[0].after | to_entries | any(.value != $built[.key]))))
    | length' "$tuned" "$work/built.json")" 0
  # A kernel's share of the build is taken to be its share of the instructions.
  searched=$(jq '[.kernels | ., map(select(.trials != [])) | map(.before.instructions) | add] | .[1] / .[0]' "$tuned")
  goal "$target: CPU time over that of compiling, beyond one compile of all, for the kernels searched" \
    "$(awk "BEGIN { printf \"%.1f\", 1 + ($(ratio cpu "tune-$target" "build-$target") - 1) / $searched }")" 15
done
exit "$missed"
