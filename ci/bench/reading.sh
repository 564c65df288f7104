#!/usr/bin/env bash
# Reads the 2,501 code objects of the amd-aiter wheel, checks the figures against llvm-readelf and
# llvm-objdump, and times wavefit beside them. Exits with 1 if a figure differs or a goal is missed.
# usage: ci/bench/reading.sh [DIRECTORY]     where the wheel is unpacked (default: target/aiter)
# WAVEFIT names an executable to use instead of building one.
set -euo pipefail
export LC_ALL=C
objects=$(realpath -m "${1:-$(dirname "$0")/../../target/aiter}")
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

if [ ! -d "$objects" ]; then
  pip download -q --no-deps -d "$work" amd-aiter==0.1.7.post2.dev18
  unzip -q "$work"/*.whl '*.co' -d "$objects"
fi
cd "$objects"
mapfile -t files < <(find . -name '*.co' | sort)

timed readelf "$llvm/llvm-readelf" --notes "${files[@]}"
timed resources "$WAVEFIT" report --resources-only --format json "${files[@]}"
# llvm-objdump decodes every file for the GPU of the first, so each GPU's directory gets a run.
# shellcheck disable=SC2016 # the inner shell expands these
timed objdump bash -ec 'for gpu in ./aiter_meta/hsa/gfx*; do
  find "$gpu" -name "*.co" | sort | xargs "$0" -d; done' "$llvm/llvm-objdump"
timed counts "$WAVEFIT" report --format json "${files[@]}"

# agree WHAT EXPECTED JQ_FIELDS: compares a line for each kernel with wavefit's.
agree() {
  jq -r ".kernels[] | [.file, $3] | map(tostring) | join(\" \")" "$work/counts.out" >"$work/actual"
  local differing
  differing=$(diff "$2" "$work/actual" | grep -c '^[<>]' || true)
  goal "lines that differ from $1, of $(wc -l <"$2") kernels" "$differing" 0
}

awk 'function flush(  i, line) {
       if (!(".symbol:" in value)) return
       line = file " " substr(value[".symbol:"], 1, length(value[".symbol:"]) - 3)
       for (i = 1; i <= count; i++) line = line " " (keys[i] in value ? value[keys[i]] : "null")
       print line; delete value
     }
     BEGIN { count = split(".vgpr_count: .agpr_count: .sgpr_count: .vgpr_spill_count: .sgpr_spill_count: " \
             ".private_segment_fixed_size: .uses_dynamic_stack: .group_segment_fixed_size:", keys) }
     /^File: / { flush(); file = $2 }
     /^  - \./ { flush(); value[$2] = $3 }
     /^    \./ { value[$1] = $2 }
     END { flush() }' "$work/readelf.out" >"$work/notes"
agree "llvm-readelf --notes" "$work/notes" \
  '.name, .vgpr, .agpr, .sgpr, .vgpr_spills, .sgpr_spills, .scratch_bytes, .dynamic_stack, .lds_bytes'

# These kernels are one to a file, and hand-written: their only padding follows the last instruction.
awk 'function flush() { if (file) print file, all - padding, reads, writes, matrix
                        all = padding = reads = writes = matrix = 0 }
     /file format/ { flush(); file = substr($1, 1, length($1) - 1) }
     /^\t[a-z]/ { all++; padding = /^\t(s_nop 0|s_code_end) / ? padding + 1 : 0
                  reads += /^\tds_read/; writes += /^\tds_write/; matrix += /^\tv_s?mfma/ }
     END { flush() }' "$work/objdump.out" >"$work/instructions"
agree "llvm-objdump -d" "$work/instructions" '.instructions, .ds_reads, .ds_writes, .matrix_instructions'

for clock in cpu wall; do
  goal "resources against llvm-readelf, $clock time" "$(ratio "$clock" resources readelf)" 1
  goal "with counts against llvm-objdump, $clock time" "$(ratio "$clock" counts objdump)" 0.6
done
goal "memory with counts, MB" "$(figure megabytes counts)" 300
ONCE=1 timed estimate "$WAVEFIT" estimate --format json "${files[@]}"
at_least "per cent with an estimate" "$(jq '100 * ([.kernels[] | select(.bound)] | length) / (.kernels | length) | floor' "$work/estimate.out")" 95
exit "$missed"
