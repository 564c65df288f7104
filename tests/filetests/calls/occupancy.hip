// An object that crosses calls gives up a wave only to end a loop's scratch traffic, or for a raised size gate.
// RUN: for cpu in gfx942 gfx950; do %clang %hip --offload-arch=$cpu -O3 -w -S %s -o - | FileCheck %s || exit; done
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -w -Rpass-missed=wavefit-calls -S %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %clang %hip --offload-arch=gfx942 -O3 -w -mllvm -wavefit-max-elements=33 -S %s -o - | FileCheck %s --check-prefix=RAISED
#define KERNEL(name) extern "C" __attribute__((global)) void name(const unsigned *in, unsigned *out, int n)
#define CALLED __attribute__((device, noinline)) static
#define INLINE __attribute__((device, always_inline)) static
#define LANE __builtin_amdgcn_workitem_id_x()
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

// Holds 32 words of its own while it makes 24.
INLINE unsigned busy(const unsigned *in, unsigned *made) {
  unsigned held[32], s = in[LANE];
  EACH(i, 32) held[i] = in[i * 3 + 1];
  EACH(i, 32) s = (s ^ held[i]) * (s >> 3);
  EACH(i, 24) made[i] = s = s * (s >> 3);
  EACH(i, 32) s = (s ^ held[i]) * (s >> 3);
  return s;
}

INLINE unsigned digest(const unsigned *words, unsigned s) {
  EACH(i, 24) s = (s ^ words[i]) * (s >> 3);
  return s;
}

CALLED unsigned fill_once(const unsigned *in, unsigned *made) { return busy(in, made); }

// REMARK: 'once' (96 bytes) does not cross calls in registers: an estimated {{[0-9]+}} VGPRs would become {{[0-9]+}}, which may cost a wave
// CHECK-LABEL: {{^}}straight:
// CHECK: ; Occupancy:
// CHECK-SAME: 8
// RAISED-LABEL: {{^}}straight:
// RAISED: ; ScratchSize:
// RAISED-SAME: {{ 0$}}
// RAISED: ; Occupancy:
// RAISED-SAME: {{[4-7]}}
KERNEL(straight) {
  unsigned once[24];
  out[LANE] = digest(once, fill_once(in + LANE, once));
}

CALLED unsigned fill_often(const unsigned *in, unsigned *made) { return busy(in, made); }

// CHECK-LABEL: {{^}}looped:
// CHECK: ; ScratchSize:
// CHECK-SAME: {{ 0$}}
KERNEL(looped) {
  unsigned words[24];
  for (int k = 0; k < n; k++)
    out[k * 64 + LANE] = digest(words, fill_often(in + k + LANE, words));
}

CALLED unsigned fill_in_loop(const unsigned *in, unsigned *made, int n) {
  unsigned s = 0;
  do
    s += busy(in + s, made) + made[s & 15];
  while (--n);
  return s;
}

// CHECK-LABEL: {{^}}loop_in_callee:
// CHECK: ; ScratchSize:
// CHECK-SAME: {{ 0$}}
KERNEL(loop_in_callee) {
  unsigned words[24];
  out[LANE] = digest(words, fill_in_loop(in + LANE, words, n));
}

CALLED unsigned fill_and_count(const unsigned *in, unsigned *made, unsigned *counts) {
  unsigned s = busy(in, made);
  return s + counts[s & 127]++;
}

// The large array keeps the loop's scratch traffic, so a wave would buy little.
// REMARK: 'beside' (96 bytes) does not cross calls in registers: {{.*}} no loop would lose its scratch traffic
// CHECK-LABEL: {{^}}beside_a_large_array:
// CHECK: ; Occupancy:
// CHECK-SAME: 8
KERNEL(beside_a_large_array) {
  unsigned beside[24], counts[128] = {};
  for (int k = 0; k < n; k++)
    out[k * 64 + LANE] = digest(beside, fill_and_count(in + k + LANE, beside, counts));
}

CALLED unsigned fill_for_free(const unsigned *in, unsigned *made) { return busy(in, made); }

// LDS allows only four waves.
// CHECK-LABEL: {{^}}held_down_by_lds:
// CHECK: ; ScratchSize:
// CHECK-SAME: {{ 0$}}
KERNEL(held_down_by_lds) {
#ifdef __gfx950__
  __attribute__((shared)) unsigned tile[30000];
#else
  __attribute__((shared)) unsigned tile[12000];
#endif
  unsigned words[24];
  tile[LANE] = in[LANE];
  out[LANE] = digest(words, fill_for_free(in + LANE, words)) + tile[n];
}

CALLED unsigned read_table(const unsigned *table, unsigned s) { return digest(table, s); }

// A leaf leaves its arguments where they are, so the caller needs no second copy.
// CHECK-LABEL: {{^}}read_twice:
// CHECK: ; ScratchSize:
// CHECK-SAME: {{ 0$}}
// CHECK: ; Occupancy:
// CHECK-SAME: 8
KERNEL(read_twice) {
  unsigned table[24];
  EACH(i, 24) table[i] = in[i * 64 + LANE];
  out[LANE] = digest(table, read_table(table, in[LANE + n]));
}
