#include "prelude.h"

__attribute__((amdgpu_waves_per_eu(8)))
KERNEL __launch_bounds__(256) crowded(const float *in, float *out, int steps) {
  float sums[80] = {};
  for (int step = 0; step < steps; step++) {
    float x = in[step * 256 + THREAD];
    UNROLL for (int k = 0; k < 80; k++) sums[k] = sums[k] * x + (k + 1);
  }
  UNROLL for (int k = 0; k < 80; k++) out[k * 256 + THREAD] = sums[k];
}
