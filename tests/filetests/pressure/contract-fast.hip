// Under -ffp-contract=fast llc ignores the `contract` flag. Stock fuses none of these products, so nor may we.
// RUN: clang %hip --offload-arch=gfx942 -O3 -ffp-contract=fast -S %s -o - | FileCheck %s --implicit-check-not=v_fma --implicit-check-not=v_pk_fma
// RUN: %clang %hip --offload-arch=gfx942 -O3 -ffp-contract=fast -S %s -o - | FileCheck %s --implicit-check-not=v_fma --implicit-check-not=v_pk_fma
// RUN: clang %hip --offload-arch=gfx942 -O3 -ffp-contract=fast -S -emit-llvm %s -o - | %opt -passes='wavefit-anchor<always>' | tee %t.ll | %llc -fp-contract=fast | FileCheck %s --implicit-check-not=v_fma --implicit-check-not=v_pk_fma
// RUN: grep -q "asm sideeffect" %t.ll
// CHECK: v_mul_f32
#include "../short.h"

UNBOUNDED k(float *p, float *out, float *keep, int c) {
  int t = THREAD;
  float z = 1.5f, top = 0;
  _Pragma("unroll") for (int i = 0; i < 130; i++) {
    float m = p[t + i * 64] * 1.1f;
    top = __builtin_fmaxf(top, m), z += m, z *= p[t + i * 64 + 32], z = __builtin_fabsf(z);
  }
  keep[t] = top;
  if (c > t) p[t] = 0;
  out[t] = z;
}
