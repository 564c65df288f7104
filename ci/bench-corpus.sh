#!/usr/bin/env bash
# Compares stock LLVM with the plugin on the corpus, for gfx942 and gfx950, and times the passes.
# Exits with 1 if a goal is missed. It takes about 25 minutes of CPU, most of them for hashcat.
# usage: ci/bench-corpus.sh [DIRECTORY]     the corpus, built if missing (default: target/corpus)
# Needs jq, GNU time and what ci/corpus.sh needs. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
export LC_ALL=C
corpus=$(realpath -m "${1:-$(dirname "$0")/../target/corpus}")
# shellcheck source=ci/bench-common.sh
source "$(dirname "$0")/bench-common.sh"
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)
[ -d "$corpus" ] || { "$repository/ci/corpus.sh" "$corpus.partial" >&2 && mv "$corpus.partial" "$corpus"; }
cd "$corpus"
files=(*/*.bc)

"$WAVEFIT" report --target gfx942,gfx950 --timeout 3600 --format json "${files[@]}" >report.json
jq -r -f "$repository/ci/corpus-summary.jq" report.json

# count JQ_CONDITION
count() { jq "[.kernels[] | select($1)] | length" report.json; }
# share FILE TARGET: its instructions with the plugin, as a share of stock's
share() {
  jq --arg file "$1" --arg target "$2" '[.kernels[] | select(.file == $file and .target == $target)]
    | (map(.instructions) | add) / (map(.stock.instructions) | add) * 1000 | round / 1000' report.json
}
goal "kernels that lose occupancy" "$(count '.occupancy < .stock.occupancy')" 0
goal "kernels that gain scratch" "$(count '.scratch_bytes > .stock.scratch_bytes')" 0
goal "kernels that fold fewer flat offsets" "$(count '.folded_flat_offsets < .stock.folded_flat_offsets')" 0
goal "kernels that grow by over 2% and save no scratch or LDS" "$(count '.instructions > 1.02 * .stock.instructions
  and .scratch_bytes >= .stock.scratch_bytes and .lds_bytes >= .stock.lds_bytes')" 0
goal "darktable and silx kernels with scratch" "$(count '(.file | test("^(darktable|silx)/")) and .scratch_bytes > 0')" 0
for target in gfx942 gfx950; do
  goal "medfilt's instructions on $target" "$(share silx/medfilt.bc $target)" 0.62
  goal "mmvq's instructions on $target" "$(share ggml/mmvq.bc $target)" 0.96
done

unstable=0
for file in "${files[@]}"; do
  optimised=$work/${file//\//-}
  "$llvm/opt" -O2 "$file" -o "$optimised"
  "$llvm/opt" "$plugin" -passes=wavefit -verify-each "$optimised" -o "$work/once" 2>"$work/warnings"
  "$llvm/opt" "$plugin" -passes=wavefit "$work/once" -o "$work/twice" 2>"$work/warnings"
  cmp -s <("$llvm/opt" -S <"$work/once" | sed 's/ *;.*//') <("$llvm/opt" -S <"$work/twice" | sed 's/ *;.*//') ||
    unstable=$((unstable + 1))
done
goal "files that a second run of the passes changes" "$unstable" 0

# The passes' time is opt's with them, less opt's with nothing to do.
printf '%s\0' "$work"/*.bc >"$work/list"
each=(xargs -0 -n 1 -a "$work/list")
timed parsing "${each[@]}" "$llvm/opt" "$plugin" -passes=no-op-module -disable-output
timed passes "${each[@]}" "$llvm/opt" "$plugin" -passes='wavefit,wavefit-inbounds<late>' -disable-output
timed llc "${each[@]}" "$llvm/llc" -o /dev/null
goal "the passes' CPU time as a share of llc's" \
  "$(awk "BEGIN { printf \"%.4f\", ($(figure cpu passes) - $(figure cpu parsing)) / $(figure cpu llc) }")" 0.03
exit "$missed"
