// Memory keeps a stored product from being fused with a later sum. Registers must do the same.
// RUN: clang %hip --offload-arch=gfx942 -O3 -ffp-contract=fast -fno-slp-vectorize -S %s -o - | FileCheck %s --implicit-check-not=v_fma
// RUN: %clang %hip --offload-arch=gfx942 -O3 -ffp-contract=fast -fno-slp-vectorize -Werror -S %s -o - | FileCheck %s --check-prefixes=CHECK,OURS --implicit-check-not=v_fma
// CHECK: v_add_f32
// OURS: ScratchSize: 0
#include "../short.h"

UNBOUNDED scaled(const float *in, const int *which, float *out, float scale) {
  float table[40];
  _Pragma("unroll") for (int k = 0; k < 40; k++) table[k] = in[k * 64 + THREAD] * scale;
  out[THREAD] += table[which[THREAD] & 3];
}
