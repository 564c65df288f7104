#include "prelude.h"
struct Hit { float distance; int id; };

__attribute__((noinline))
DEVICE float weigh(const Hit *hits, int i) { return hits[i].distance * hits[(i + 3) & 7].id; }

KERNEL both(const Hit *in, const int *choice, float *out) {
  volatile int mask = 7;
  Hit hits[8];
  UNROLL for (int k = 0; k < 8; k++) hits[k] = in[THREAD * 8 + k];
  out[THREAD] = weigh(hits, choice[THREAD] & mask);
}
