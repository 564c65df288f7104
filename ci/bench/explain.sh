#!/usr/bin/env bash
# Measures `explain` on a built corpus (DIRECTORY/<project>/*.bc). See docs/figures.md.
# usage: ci/bench/explain.sh DIRECTORY [all|counts|time]
# WAVEFIT names an executable to use in place of a fresh build. TIME_LIMIT sets --time-limit.
# KEEP names a file in which to keep explain's JSON.
set -euo pipefail
part=${2:-all}
if ! [[ -d ${1:-} && $part =~ ^(all|counts|time)$ ]]; then
  echo "usage: ci/bench/explain.sh DIRECTORY [all|counts|time]" >&2
  exit 2
fi
corpus=$1
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

counts() {
  local words json=${KEEP:-$work/explain.json}
  "$WAVEFIT" report --stock --target gfx942 --where 'scratch_bytes>0' --format json "$corpus"/*/*.bc >"$work/scratch.json"
  mapfile -t words < <(jq -r '(.kernels | map(.file) | unique[]), "--kernel=" + .kernels[].name' "$work/scratch.json")
  ONCE=1 timed explain "$WAVEFIT" explain "${words[@]}" --target gfx942 --format json ${TIME_LIMIT:+--time-limit "$TIME_LIMIT"}
  cp "$work/explain.out" "$json"
  goal "seconds for the kernels with scratch" "$(figure wall explain)" 900
  jq '[.kernels[] | select(.scratch_bytes > 0) | . as $kernel | {
      project: (.file | split("/")[-2]),
      bytes: .scratch_bytes,
      adds_up: (([.causes[].bytes] | add) == .scratch_bytes),
      vague: ([.causes[] | (.parts // [.])[] | select(.kind | IN("padding", "unknown")).bytes] | add // 0),
      zero: any(.remedies[]; .after.scratch_bytes == 0 and (.after.dynamic_stack | not)),
      reduced: any(.remedies[]; .after.scratch_bytes < $kernel.scratch_bytes),
      late: any(.tried[]; .outcome == "out_of_time")
    }]' "$json" >"$work/kernels.json"
  ask() { jq -r "def count(f): map(select(f)) | length; $1" "$work/kernels.json"; }

  printf '%-10s %12s %8s %8s %12s\n' project "with scratch" "to zero" reduced "out of time"
  ask 'group_by(.project)[] | [.[0].project, length, count(.zero), count(.reduced), count(.late)] | @tsv' |
    xargs -L1 printf '%-10s %12s %8s %8s %12s\n'
  at_least "kernels with scratch" "$(ask length)" 1
  goal "kernels whose causes do not add up" "$(ask 'count(.adds_up | not)')" 0
  goal "per cent of bytes that are padding or unknown" \
    "$(ask '(map(.vague) | add) / (map(.bytes) | add) * 10000 | round / 100')" 4.99
  at_least "kernels with a remedy that ends scratch" "$(ask 'count(.zero)')" 100
  at_least "kernels with a remedy that reduces it" "$(ask 'count(.reduced)')" 100
}

# seconds COMMAND...: its CPU time and its wall time
seconds() {
  local TIMEFORMAT='%3U %3S %3R'
  { time "$@" >/dev/null 2>"$work/errors"; } 2>"$work/times" || { cat "$work/errors" >&2; exit 2; }
  awk '{ print $1 + $2, $3 }' "$work/times"
}

# shellcheck disable=SC2317 # run by `seconds`
compile_alone() {
  "$llvm/opt" -O2 "$work/alone.bc" -o "$work/optimized.bc" &&
    "$llvm/llc" -mcpu=gfx942 "$work/optimized.bc" -o "$work/alone.s"
}

# Each ggml kernel with scratch: explained from its whole file, against opt and llc on it alone.
time_ratios() {
  local file kernel alone explained
  "$WAVEFIT" report --stock --target gfx942 --format json "$corpus"/ggml/*.bc |
    jq -r '.kernels[] | select(.scratch_bytes > 0) | [.file, .name] | @tsv' >"$work/ggml.tsv"
  while IFS=$'\t' read -r file kernel; do
    "$llvm/opt" -passes=internalize,globaldce -internalize-public-api-list="$kernel" "$file" -o "$work/alone.bc"
    alone=$(seconds compile_alone)
    explained=$(seconds "$WAVEFIT" explain "$file" --target gfx942 --kernel "$kernel")
    echo "$alone $explained $kernel"
  done <"$work/ggml.tsv" | awk '{ printf "%.1f %.1f %s %s\n", $3 / $1, $4 / $2, $1, $5 }' | sort -n >"$work/ratios"
  echo "explain / compile: CPU time, wall time, seconds to compile, kernel"
  cut -c 1-100 "$work/ratios"
  echo "median: $(awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }' "$work/ratios")"
  goal "explain / compile in CPU time, the worst kernel" "$(awk 'END { print $1 }' "$work/ratios")" 10
}

[ "$part" = time ] || counts
[ "$part" = counts ] || time_ratios
exit "$missed"
