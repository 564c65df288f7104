#include "prelude.h"

KERNEL accumulate(const float *in, float *out, int steps) {
  float sums[180] = {};
  for (int step = 0; step < steps; step++) {
    float x = in[step * 256 + THREAD];
    UNROLL for (int k = 0; k < 180; k++) sums[k] = sums[k] * x + (k + 1);
  }
  UNROLL for (int k = 0; k < 180; k++) out[k * 256 + THREAD] = sums[k];
}
