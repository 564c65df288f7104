#include "prelude.h"

KERNEL look_up(const float *in, const int *choice, float *out) {
  float table[48];
  UNROLL for (int k = 0; k < 48; k++) table[k] = in[THREAD * 48 + k];
  out[THREAD] = table[choice[THREAD]];
}
