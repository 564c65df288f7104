// Kernels whose remedies aim at time. Blank lines leave room for a pragma.
#include "prelude.h"
#define GROUP __builtin_amdgcn_workgroup_id_x()

KERNEL __launch_bounds__(256) aliased(const float *in, float *out) {
  UNROLL for (unsigned k = 0; k < 8; k++) out[GROUP * 2048 + k * 256 + THREAD] = in[GROUP * 2048 + k * 256 + THREAD] * 3;
}

KERNEL __launch_bounds__(256) rolled(const float *in, float *out, int steps) {
  float sum = 0;

  for (int k = 0; k < 16 * steps; k++) sum += in[(GROUP * 64 + k) * 256 + THREAD];
  out[GROUP * 256 + THREAD] = sum;
}

DEVICE inline void add(float *to, float x) { __hip_atomic_fetch_add(to, x, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
KERNEL __launch_bounds__(256) swapped(const float *in, float *out) { add(out + GROUP * 64 + THREAD / 4, in[GROUP * 256 + THREAD]); }

KERNEL __launch_bounds__(256) largest(const float *in, float *out) {
  __hip_atomic_fetch_max(out + GROUP * 64 + THREAD / 4, in[GROUP * 256 + THREAD], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

typedef _Float16 Halves __attribute__((ext_vector_type(4)));
typedef float Sums __attribute__((ext_vector_type(16)));
KERNEL __launch_bounds__(256) copied(const Halves *in, const float *fade, Sums *out, int steps) {
  Sums sums = {};
  Halves a = in[THREAD], b = in[THREAD + 256];
  for (int k = 0; k < 64 * steps; k++) sums = __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, sums * fade[k], 0, 0, 0);
  out[GROUP * 256 + THREAD] = sums;
#ifdef WITH_AGPRS
  asm volatile("" ::: "a15");
#endif
}
