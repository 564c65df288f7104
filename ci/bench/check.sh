#!/usr/bin/env bash
# Shows that `wavefit check` grows in step with its input: ten times the kernels may take at most
# twelve times the time and memory. Exits with 1 otherwise.
# WAVEFIT names an executable to use instead of building one.
set -euo pipefail
export LC_ALL=C
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
cd "$work"

# report KERNELS NAMES SCRATCH: a saved report whose kernels share so many names.
report() {
  awk -v kernels="$1" -v names="$2" -v scratch="$3" 'BEGIN {
    print "{\"schema\": 1, \"kernels\": ["
    for (k = 0; k < kernels; k++)
      printf "%s{\"file\": \"build/unit%d.o\", \"name\": \"kernel%d\", \"target\": \"gfx942\", \"vgpr\": %d, " \
        "\"scratch_bytes\": %d}\n", k ? "," : "", k, k % names, k % 100, k % 10 ? 0 : scratch
    print "]}"
  }'
}

# assembly KERNELS: one file with so many copies of a compiled kernel.
assembly() {
  "$WAVEFIT" compile "$repository/examples/palette.cl" -o one.s
  awk -v kernels="$1" '{ line[NR] = $0 } /^amdhsa.kernels/ { list = NR } /^amdhsa.target/ { tail = NR }
    function copies(from, to,  k, i, part, parts, p) {
      for (k = 0; k < kernels; k++) for (i = from; i <= to; i++) {
        parts = split(line[i], part, "palette")
        for (p = 1; p < parts; p++) printf "%spalette%d", part[p], k
        print part[parts]
      }
    }
    END { copies(1, list - 3); print ".amdgpu_metadata\namdhsa.kernels:"; copies(list + 1, tail - 1)
          for (i = tail; i <= NR; i++) print line[i] }' one.s
}

# The check of a changed build exits with 1.
for size in 10000 100000; do
  for shape in distinct same; do
    names=$([ "$shape" = distinct ] && echo "$size" || echo 1)
    report "$size" "$names" 0 >old.json
    report "$size" "$names" 16 >new.json
    "$WAVEFIT" check old.json --baseline "$shape$size.json" --update >/dev/null 2>&1
    EXPECTED_STATUS=1 timed "$shape$size" "$WAVEFIT" check new.json --baseline "$shape$size.json"
  done
done
for size in 1000 10000; do
  assembly "$size" >many.s
  "$WAVEFIT" check many.s --baseline "assembly$size.json" --update >/dev/null 2>&1
  timed "assembly$size" "$WAVEFIT" check many.s --baseline "assembly$size.json"
done

for small in distinct10000 same10000 assembly1000; do
  goal "${small}0 against $small, cpu time" "$(ratio cpu "${small}0" "$small")" 12
  goal "${small}0 against $small, memory" "$(ratio megabytes "${small}0" "$small")" 12
done
exit "$missed"
