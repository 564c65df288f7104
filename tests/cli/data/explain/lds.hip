#include "prelude.h"
struct Pair { float a; int b; };

KERNEL __launch_bounds__(256) moved(const Pair *in, const int *choice, float *out) {
  Pair pairs[4];
  UNROLL for (int k = 0; k < 4; k++) pairs[k] = {in[THREAD * 4 + k].a, choice[k]};
  int i = choice[THREAD] & 3;
  out[THREAD] = pairs[i].a * pairs[(i + 1) & 3].b;
}
