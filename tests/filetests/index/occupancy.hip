// A table that stays live in a loop. With room it gets a tree; near an occupancy step it must not.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -S %s -o - | FileCheck %s
#define LANE __builtin_amdgcn_workitem_id_x()
#define UNROLL _Pragma("unroll")

template <int Others> __attribute__((device)) void lookups(const float *in, const int *ix, float *out, int n) {
  float table[16], others[Others], sum = 0;
  UNROLL for (int k = 0; k < 16; k++) table[k] = in[LANE * 16 + k];
  UNROLL for (int k = 0; k < Others; k++) others[k] = in[LANE * Others + k + 999];
  _Pragma("nounroll") for (int step = 0; step < n; step++) {
    sum = sum * sum + table[ix[step * 64 + LANE]];
    UNROLL for (int k = 0; k < Others; k++) others[k] *= sum;
  }
  out[LANE] = sum;
  UNROLL for (int k = 0; k < Others; k++) out[LANE * Others + k + 999] = others[k];
}
#define KERNEL(name, others) \
  extern "C" __attribute__((global)) void name(const float *in, const int *ix, float *out, int n) { lookups<others>(in, ix, out, n); }

// CHECK-LABEL: {{^}}roomy:
// CHECK-NOT: v_cmp_eq_u32{{.*}}, 15,
// CHECK: Occupancy: 8
KERNEL(roomy, 2)

// CHECK-LABEL: {{^}}tight:
// CHECK: v_cmp_eq_u32{{.*}}, 15,
// CHECK: Occupancy: 8
KERNEL(tight, 40)
