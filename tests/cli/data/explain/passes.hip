#include "prelude.h"
struct Hit { float distance; int id; };

KERNEL pick(const Hit *in, const int *choice, float *out) {
  Hit hits[8];
  UNROLL for (int k = 0; k < 8; k++) hits[k] = in[THREAD * 8 + k];
  int i = choice[THREAD] & 7;
  out[THREAD] = hits[i].distance * hits[(i + 3) & 7].id;
}
