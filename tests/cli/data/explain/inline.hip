#include "prelude.h"

__attribute__((noinline))
DEVICE void swap_ends(float *values) {
  float first = values[0];
  values[0] = values[7] * 3;
  values[7] = first;
}

__attribute__((noinline))
DEVICE void shuffle(float *values, float x) {
  swap_ends(values);
  UNROLL for (int k = 0; k < 8; k++) values[k] *= x;
}

KERNEL caller(const float *in, float *out) {
  float window[8];
  UNROLL for (int k = 0; k < 8; k++) window[k] = in[THREAD * 8 + k];
  shuffle(window, in[0]);
  UNROLL for (int k = 0; k < 8; k++) out[THREAD * 8 + k] = window[k];
}
