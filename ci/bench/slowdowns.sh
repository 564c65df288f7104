#!/usr/bin/env bash
# Times a check for slowdowns on a code object of 10,000 kernels, of which 100 have gained a bank conflict.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
cd "$work"
cat >k.hip <<'END'
extern "C" __attribute__((global)) void NAME(const float *in, float *out) {
  __attribute__((shared)) float tile[64][PITCH];
  unsigned thread = __builtin_amdgcn_workitem_id_x(), lane = thread & 63, wave = thread >> 6;
  for (unsigned r = 0; r < 16; r++) tile[r * 4 + wave][lane] = in[r * 256 + thread];
  __builtin_amdgcn_s_barrier();
  for (unsigned r = 0; r < 16; r++) out[r * 256 + thread] = tile[lane][r * 4 + wave];
}
END
for pitch in 64 65; do
  "$WAVEFIT" compile k.hip --stock -t gfx942 -o "$pitch.s" -- -DPITCH="$pitch"
done

# object PITCH FIRST: a hundred copies of the kernel, under names of their own.
object() {
  awk -v first="$2" '/\.amdgpu_metadata/ { part = 1 } /^amdhsa\.target/ { part = 3 } /__hip_cuid|\.addrsig/ { next }
    { text[part + 0] = text[part + 0] $0 "\n" } /^amdhsa\.kernels/ { part = 2 }
    function copies(of,  i, own) { for (i = first; i < first + 100; i++) { own = of; gsub(/NAME/, "k" i, own); gsub(/\.Lfunc_end0/, ".Lfunc_end" i, own); printf "%s", own } }
    END { copies(text[0]); printf "%s", text[1]; copies(text[2]); printf "%s", text[3] }' "$1.s" |
    "$llvm/llvm-mc" -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj -o "$1-$2.o"
}
for first in $(seq 0 100 9900); do object 65 "$first"; done
"$llvm/ld.lld" -shared 65-*.o -o k.hsaco
ONCE=1 timed init "$WAVEFIT" init k.hsaco
rm 65-0.o && object 64 0
"$llvm/ld.lld" -shared 6[45]-*.o -o k.hsaco
ONCE=1 EXPECTED_STATUS=1 timed check "$WAVEFIT" check k.hsaco -b wavefit-baseline.json -f json
at_least "kernels that fail" "$(jq .outcomes.hurt check.out)" 100
goal "cpu seconds" "$(figure cpu check)" 60
goal "megabytes" "$(figure megabytes check)" 500
exit "$missed"
