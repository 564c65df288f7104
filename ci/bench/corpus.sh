#!/usr/bin/env bash
# Compares stock LLVM with the plugin on the corpus, for gfx942 and gfx950, and times the passes.
# Exits with 1 if a goal is missed. It takes about 40 minutes of CPU, most of them for hashcat.
# usage: ci/bench/corpus.sh [DIRECTORY]     the corpus, built if missing (default: target/corpus)
# Needs what ci/inputs/corpus.sh needs. WAVEFIT names an executable to use instead of building one, and TARGETS the GPUs.
set -euo pipefail
export LC_ALL=C
corpus=$(realpath -m "${1:-$(dirname "$0")/../../target/corpus}")
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
plugin=-load-pass-plugin=$("$WAVEFIT" plugin-path)
[ -d "$corpus" ] || { "$repository/ci/inputs/corpus.sh" "$corpus.partial" >&2 && mv "$corpus.partial" "$corpus"; }
cd "$corpus"

# build FILE TARGET: leaves stock's and the plugin's assembly under $work, and appends to its logs.
# It runs the tools itself: the driver's machine verifier would triple the time, and spoil the timing.
# shellcheck disable=SC2317 # xargs calls it
build() {
  set -euo pipefail
  local name=$2/${1%.bc} ir=$work/ir/$2/${1%.bc} cpu=(env time -a -f '%U %S' -o)
  mkdir -p "$work"/{ir,stock,wavefit}/"${name%/*}"
  "$llvm/llvm-dis" "$1" -o - | sed -E "s/\"target-cpu\"=\"gfx942\" \"target-features\"=\"[^\"]*\"/\"target-cpu\"=\"$2\"/" |
    "$llvm/opt" -O2 -mcpu="$2" -o "$ir.bc" 2>"$ir.warnings"
  "${cpu[@]}" "$work/llc" "$llvm/llc" -mcpu="$2" "$ir.bc" -o "$work/stock/$name.s"
  "$llvm/opt" "$plugin" -passes=wavefit -verify-each "$ir.bc" -o "$ir.once" \
    -pass-remarks-filter=wavefit-shuffle -pass-remarks-output="$ir.shuffles" 2>"$ir.warnings"
  "$llvm/llc" "$plugin" -mcpu="$2" "$ir.once" -o "$work/wavefit/$name.s"

  # Comments list a block's predecessors, in an order that parsing changes.
  code() { "$llvm/opt" "$plugin" -passes="$1" -S <"$ir.once" 2>"$ir.warnings" | sed 's/ *;.*//'; }
  cmp -s <(code wavefit) <(code no-op-module) || echo "$name" >>"$work/unstable"
  "${cpu[@]}" "$work/parsing" "$llvm/opt" "$plugin" -passes=no-op-module -disable-output "$ir.bc"
  "${cpu[@]}" "$work/passes" "$llvm/opt" "$plugin" -passes='wavefit,wavefit-inbounds<late>' \
    -disable-output "$ir.bc" 2>"$ir.warnings"
}
export -f build
export work llvm plugin
: >"$work/unstable"
for target in ${TARGETS:-gfx942 gfx950}; do
  printf '%s\0' */*.bc | xargs -0 -P "$(nproc)" -I {} bash -c 'build "$@"' build {} "$target"
done

for side in stock wavefit; do
  (cd "$work/$side" && measure gfx*/*/*.s) >"$work/$side.json"
done
jq -s '[.[0].kernels, .[1].kernels] | transpose
  | map(if .[0].name == .[1].name then .[1] + {stock: .[0]} else error("the two sides differ in kernels") end)
  | {kernels: map(.file |= sub("^[^/]*/"; "") | .file |= rtrimstr(".s"))}' "$work"/{stock,wavefit}.json >report.json
jq -r -f "$repository/ci/bench/corpus-summary.jq" report.json

# count JQ_CONDITION
count() { jq "[.kernels[] | select($1)] | length" report.json; }
# share FILE TARGET: its instructions with the plugin, as a share of stock's
share() {
  jq --arg file "$1" --arg target "$2" '[.kernels[] | select(.file == $file and .target == $target)]
    | (map(.instructions) | add) / (map(.stock.instructions) | add) * 1000 | round / 1000' report.json
}
times='[.cycles / .stock.cycles, .cycles_alone / .stock.cycles_alone]'
slower="$times | max > 1.05"
goal "kernels whose estimate rises by over 5%, with a full GPU or with one work-group" "$(count "$slower")" 0
jq -r ".kernels[] | select($slower) | \"          \(.target) \(.name): \($times | map(. * 100 | round / 100))\"" report.json
echo "        kernels whose estimate falls by 10% or more: $(count '.cycles <= 0.9 * .stock.cycles') of $(count true)"
goal "kernels that gain scratch" "$(count '.scratch_bytes > .stock.scratch_bytes')" 0
goal "kernels that fold fewer flat offsets" "$(count '.folded_flat_offsets < .stock.folded_flat_offsets')" 0
for target in ${TARGETS:-gfx942 gfx950}; do
  # total FIELD
  total() { jq "[.kernels[] | select(.target == \"$target\") | $1] | add" report.json; }
  at_least "kernels freed of scratch on $target" \
    "$(count ".target == \"$target\" and .stock.scratch_bytes > 0 and .scratch_bytes == 0")" $((${target#gfx} == 942 ? 23 : 22))
  goal "scratch on $target" "$(total .scratch_bytes)" $(($(total .stock.scratch_bytes) * 9 / 10))
  goal "VGPR spills on $target" "$(total .vgpr_spills)" "$(total .stock.vgpr_spills)"
done
# shuffles REMARK: on gfx942
shuffles() { cat "$work"/ir/gfx942/*/*.shuffles | grep -cE "^$1" || true; }
gone=$(shuffles '--- !Passed') left=$(shuffles 'Name: +NoInstruction')
at_least "of $((gone + left)) shuffles with a known pattern and $(shuffles 'Name: +Unknown') others, those that are no ds_bpermute" \
  "$gone" $(((2 * (gone + left) + 2) / 3))
# Most flat accesses are in callees, which a kernel's own figures leave out.
# flat SIDE PATTERN
flat() { cat "$work/$1"/gfx942/*/*.s | grep -c "^\sflat_$2" || true; }
echo "flat offsets folded on gfx942, callees included: $(flat stock '.* offset:') of $(flat stock '')" \
  "→ $(flat wavefit '.* offset:') of $(flat wavefit '')"
goal "folded offsets lost" "$(($(flat stock '.* offset:') - $(flat wavefit '.* offset:')))" 0
goal "kernels that grow by over 2% and save no scratch or LDS" "$(count '.instructions > 1.02 * .stock.instructions
  and .scratch_bytes >= .stock.scratch_bytes and .lds_bytes >= .stock.lds_bytes')" 0
goal "darktable and silx kernels with scratch" "$(count '(.file | test("^(darktable|silx)/")) and .scratch_bytes > 0')" 0
for target in ${TARGETS:-gfx942 gfx950}; do
  goal "medfilt's instructions on $target" "$(share silx/medfilt "$target")" 0.62
  goal "mmvq's instructions on $target" "$(share ggml/mmvq "$target")" 0.96
done

goal "files that a second run of the passes changes" "$(wc -l <"$work/unstable")" 0

# The passes' time is opt's with them, less opt's with nothing to do.
seconds() { awk '{ sum += $1 + $2 } END { print sum }' "$work/$1"; }
passes=$(awk "BEGIN { print $(seconds passes) - $(seconds parsing) }")
goal "the passes' $passes s of CPU as a share of llc's $(seconds llc) s" \
  "$(awk "BEGIN { printf \"%.4f\", $passes / $(seconds llc) }")" 0.03
exit "$missed"
