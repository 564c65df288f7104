#!/usr/bin/env bash
# Tunes files of the corpus that ci/inputs/corpus.sh builds, and checks that a build gives what was promised.
# usage: ci/bench/tune.sh FILE.bc...     TARGETS chooses the GPUs.
# KEEP names a directory for each file's result. A run that was stopped goes on from what is there.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: ci/bench/tune.sh FILE.bc..." >&2 && exit 2; }
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)
results=${KEEP:-$work/results}

# What people give a whole project by hand. These helped most in the trials of `tune`.
single_settings='-disable-machine-licm -amdgpu-use-amdgpu-trackers
-disable-lsr
-amdgpu-sched-strategy=iterative-minreg'

# build BITCODE TUNING [LLC_FLAG...]: as a user would, with LLVM's tools alone. `tune` has run the machine verifier.
# shellcheck disable=SC2317 # xargs calls these
build() {
  "$llvm/opt" "$plugin" -passes=wavefit ${2:+-wavefit-tuning="$2"} "$1" 2>/dev/null |
    "$llvm/llc" "$plugin" -mcpu="$target" "${@:3}" -o "${1%.bc}.s"
}

# tune STEM: prints its kernels, those of its build and of stock's, and the CPU seconds of each step.
# shellcheck disable=SC2317
tune() {
  local at=$1 TIMEFORMAT='%3U %3S' keep
  # That limit is on the clock, and a busy machine must not lose the run to it.
  { time "$WAVEFIT" tune -j 1 --timeout 7200 --no-opt -t "$target" -f json -o "$at.tuning" "$at.bc" \
    >"$at.tuned" 2>&3; } 3>&2 2>"$at.times"
  { time build "$at.bc" "$at.tuning" 2>&3; } 3>&2 2>>"$at.times"
  "$WAVEFIT" report -f json "$at.s" >"$at.built"
  "$llvm/llc" -mcpu="$target" "$at.bc" -o - | "$WAVEFIT" report -f json - >"$at.stock"
  mapfile -t keep < <(jq -r '.kernels[] | select(.trials != []) | "-wavefit-keep=" + .name' "$at.tuned")
  case ${#keep[@]} in
    0) echo 0 0 ;;
    "$(jq '.kernels | length' "$at.tuned")") tail -1 "$at.times" ;;
    *)
      "$llvm/opt" "$plugin" -passes=wavefit-isolate "${keep[@]}" "$at.bc" -o "$at-searched.bc"
      { time build "$at-searched.bc" "$at.tuning" 2>&3; } 3>&2 2>&1
      ;;
  esac >"$at.searched"
  jq -s '{kernels: .[0].kernels, built: .[1].kernels, tune: (.[2] + .[3]), build: (.[4] + .[5]), searched: (.[6] + .[7]),
    stock: .[8].kernels}' "$at".{tuned,built,times,searched,stock}
}

# singly STEM TUNE_RESULT: prints each kernel's stock figures, and those with each single setting.
# shellcheck disable=SC2317
singly() {
  local flags
  while read -ra flags; do
    build "$1.bc" '' "${flags[@]}"
    "$WAVEFIT" report -f json "$1.s" | jq -c --arg flags "${flags[*]}" --slurpfile tuned "$2" \
      '[$tuned[0].kernels, .kernels] | transpose[] | {$flags, before: .[0].before, after: (.[1] | {occupancy, scratch_bytes})}'
  done <<<"$single_settings"
}

# one CORPUS_FILE
# shellcheck disable=SC2317
one() {
  set -euo pipefail
  local name
  name=$(basename "$(dirname "$1")")-$(basename "$1" .bc)
  local stem=$work/$target/$name result=$results/$target/$name
  [ ! -e "$result.single" ] || return 0
  optimize "$target" "$1"
  # A few files hold only helpers.
  grep -q '^define.* amdgpu_kernel ' < <("$llvm/llvm-dis" "$stem.bc" -o -) || return 0
  if [ ! -e "$result.json" ]; then
    tune "$stem" >"$result.part"
    mv "$result.part" "$result.json"
  fi
  singly "$stem" "$result.json" >"$result.part"
  mv "$result.part" "$result.single"
}
export -f one tune singly build optimize
export WAVEFIT work llvm plugin results target single_settings

# ask JQ: of the list of all files' results
ask() { jq -rs "$1" "$results/$target"/*.json; }
# count JQ_CONDITION
count() { ask "[.[].kernels[] | select($1)] | length"; }

for target in ${TARGETS:-gfx942 gfx950}; do
  mkdir -p "$results/$target"
  # The largest first, so that no CPU waits for one at the end.
  stat --printf '%s %n\0' -- "$@" | sort -zrn | cut -zd ' ' -f 2- |
    xargs -0 -P "$(nproc)" -n 1 bash -c 'one "$@"' one

  limited='(.occupancy_limit.limited_by // [] | length > 0 and all(IN("vgpr", "sgpr")))'
  at_least "$target: of $(count "$limited") kernels that registers limit, those with more waves" \
    "$(count "$limited and .after.occupancy > .before.occupancy")" $((($(count "$limited") + 1) / 2))
  with_scratch=$(count '.before.scratch_bytes > 0')
  at_least "$target: of $with_scratch kernels with scratch, those with none" \
    "$(count '.before.scratch_bytes > 0 and .after.scratch_bytes == 0')" $((with_scratch * 25 / 112))
  echo "        $target: $(count '.after.scratch_bytes < .before.scratch_bytes') have less scratch"
  echo "        $target: single settings, on top of the passes and at any cost, the best first:"
  jq -rs 'def count(f): map(select(f)) | length;
    def hurt: .after.occupancy < .before.occupancy or .after.scratch_bytes > .before.scratch_bytes;
    group_by(.flags) | map({flags: .[0].flags, hurt: count(hurt), waves: count(.after.occupancy > .before.occupancy and (hurt | not)),
      freed: count(.before.scratch_bytes > 0 and .after.scratch_bytes == 0 and (hurt | not))}) | sort_by(-.waves - .freed)[]
    | "          \(.flags): \(.waves) with more waves, \(.freed) with no scratch, \(.hurt) hurt"' "$results/$target"/*.single
  # Of two builds that tune had no hand in, so that this can fail.
  goal "$target: kernels hurt" "$(ask '[.[] | [.stock, .built] | transpose[] | select(.[1].occupancy < .[0].occupancy
    or ([map(.scratch_bytes), map(.vgpr_spills), map(.sgpr_spills), map(.lds_bytes)] | any(.[1] > .[0])))] | length')" 0
  # shellcheck disable=SC2016
  goal "$target: kernels whose build differs from the promise" "$(ask 'map([.kernels, .built] | transpose[]
    | select(.[1] as $built | .[0].name != $built.name or (.[0].after | to_entries | any(.value != $built[.key]))))
    | length')" 0
  ask "\"        $target: tuning takes \(map(.tune) | add | round) s, a build \(map(.build) | add | round) s,\"
    + \" and a build of the kernels that were searched \(map(.searched) | add | round) s\""
  # Each of the other kernels is allowed one compile.
  goal "$target: CPU time over that of compiling, for the kernels that were searched" \
    "$(ask '(map(.tune - .build + .searched) | add) / ([(map(.searched) | add), 0.001] | max) * 10 | round / 10')" 15
done
exit "$missed"
