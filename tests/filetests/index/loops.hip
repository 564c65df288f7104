// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -S %s -o - | FileCheck %s
#include "../short.h"

// The bytes go round the loop as words, and are not packed again in each turn.
// CHECK-LABEL: {{^}}bytes:
// CHECK: Inner Loop Header
// CHECK-NOT: {{sdwa|v_perm_b32}}
// CHECK: s_cbranch
// CHECK: ScratchSize: 0
UNBOUNDED bytes(const unsigned *in, unsigned char *out, int n) {
  unsigned char counts[64] = {};
  _Pragma("nounroll") for (int k = 0; k < n; k++) counts[in[k * 64 + THREAD] % 64] = k;
  out[THREAD] = counts[in[THREAD] % 64];
}

// The members of six pairs are one vector, which is long enough for an indexed move.
// CHECK-LABEL: {{^}}pairs:
// CHECK-NOT: v_cndmask
// CHECK: s_set_gpr_idx_on
// CHECK-NOT: v_cndmask
// CHECK: ScratchSize: 0
UNBOUNDED pairs(const int *in, int *out, int n) {
  struct { int x, y; } points[6];
  _Pragma("nounroll") for (int k = 0; k < n; k++) points[k].x = in[k * 64 + THREAD], points[k].y = k * THREAD;
  _Pragma("nounroll") for (int k = 0; k < n; k++) out[k * 64 + THREAD] = points[k].x + points[n - 1 - k].y;
}
