#include "prelude.h"

KERNEL reverse(const float *in, float *out) {
  float row[40];
  UNROLL for (int k = 0; k < 40; k++) row[k] = in[k * 1024 + THREAD];
#pragma nounroll
  for (int k = 0; k < 40; k++) out[k * 1024 + THREAD] = row[39 - k] * k;
}
