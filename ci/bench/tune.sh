#!/usr/bin/env bash
# Tunes files of the corpus that ci/inputs/corpus.sh builds, and holds a build with the result to stock's.
# usage: ci/bench/tune.sh FILE.bc...     TARGETS chooses the GPUs.
# KEEP names a directory for each file's result. A run that was stopped goes on from what is there.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: ci/bench/tune.sh FILE.bc..." >&2 && exit 2; }
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)
results=${KEEP:-$work/results}

# build BITCODE TUNING: as a user would, with LLVM's tools alone. `tune` has run the machine verifier.
# shellcheck disable=SC2317 # xargs calls these
build() {
  "$llvm/opt" "$plugin" -passes=wavefit -wavefit-tuning="$2" "$1" 2>/dev/null |
    "$llvm/llc" "$plugin" -mcpu="$target" -o "${1%.bc}.s"
}

# tune STEM: prints its kernels, those of its build and of stock's, and the CPU seconds of each step.
# shellcheck disable=SC2317
tune() {
  local at=$1 TIMEFORMAT='%3U %3S' keep
  # That limit is on the clock, and a busy machine must not lose the run to it.
  { time "$WAVEFIT" tune -j 1 --timeout 7200 --no-opt -t "$target" -f json -o "$at.tuning" "$at.bc" \
    >"$at.tuned" 2>&3; } 3>&2 2>"$at.times"
  { time build "$at.bc" "$at.tuning" 2>&3; } 3>&2 2>>"$at.times"
  "$llvm/llc" -mcpu="$target" "$at.bc" -o "$at-stock.s"
  measure "$at.s" >"$at.built"
  measure "$at-stock.s" >"$at.stock"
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

# one CORPUS_FILE
# shellcheck disable=SC2317
one() {
  set -euo pipefail
  local name
  name=$(basename "$(dirname "$1")")-$(basename "$1" .bc)
  local stem=$work/$target/$name result=$results/$target/$name
  [ ! -e "$result.json" ] || return 0
  optimize "$target" "$1"
  # A few files hold only helpers.
  grep -q '^define.* amdgpu_kernel ' < <("$llvm/llvm-dis" "$stem.bc" -o -) || return 0
  tune "$stem" >"$result.part"
  mv "$result.part" "$result.json"
}
export -f one tune measure build optimize
export WAVEFIT work llvm plugin results target

# ask JQ: of the list of all files' results
ask() { jq -rs "$1" "$results/$target"/*.json; }
# count JQ_CONDITION: of a kernel with its `stock` and `built` figures, and the `ratio` of their estimates
kernels='[.[] | [.kernels, .stock, .built] | transpose[] | .[0] + {stock: .[1], built: .[2], ratio: (.[2].cycles / .[1].cycles)}]'
count() { ask "$kernels | map(select($1)) | length"; }

for target in ${TARGETS:-gfx942 gfx950}; do
  mkdir -p "$results/$target"
  # The largest first, so that no CPU waits for one at the end.
  stat --printf '%s %n\0' -- "$@" | sort -zrn | cut -zd ' ' -f 2- |
    xargs -0 -P "$(nproc)" -n 1 bash -c 'one "$@"' one

  searched=$(count '.trials != []')
  at_least "$target: of $searched kernels that were searched, those whose estimate falls by 10% or more" \
    "$(count '.trials != [] and .ratio <= 0.9')" $(((searched + 4) / 5))
  echo "        $target: for $(count '.trials != [] and .ratio <= 0.9 and (.settings - ["passes"] != [])') of those, a setting adds to the passes"
  echo "        $target: $(count '.ratio <= 0.9') of all $(count true) kernels fall by as much"
  # Counts of what a wave executes, which the search does not look at.
  for figure in round_trips scratch_accesses instructions_run; do
    ask "$kernels | map(select(.ratio <= 0.9) | [.stock.$figure, .built.$figure]) | \"        $target: of those, \"
      + \"\(map(select(.[1] < .[0])) | length) have fewer $figure and \(map(select(.[1] > .[0])) | length) more\""
  done
  # Of two builds that tune had no hand in, so that these can fail.
  goal "$target: kernels whose estimate rises" "$(count '.ratio > 1.005')" 0
  goal "$target: kernels with more scratch or LDS" \
    "$(count '.built.scratch_bytes > .stock.scratch_bytes or .built.lds_bytes > .stock.lds_bytes')" 0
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
