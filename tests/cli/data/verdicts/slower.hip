// Each -DCASE is several times slower with -DNEW.
#include "short.h"

#if CASE == 1 // Only one build has a remainder in its loop.
KERNEL k(const short *ONLY in, short *ONLY out, int n) {
  short sum = 0, last[24] = {};
  for (int i = 0; i < n; i++) {
    short x = in[(i * 256 + ID) * CHANGE(1, 128)];
    sum += x - CHANGE(0, last[i % 24]), last[i % 24] = x, out[i * 256 + ID] = sum;
  }
}
#elif CASE == 2 // A guard on data comes before all the work.
KERNEL k(const int *done, const float *ONLY in, float *ONLY out) {
  if (CHANGE(false, *done)) return;
  float sum = 0;
  for (int i = 0; i < 64; i++) sum += in[CHANGE(i * 256 + THREAD, THREAD * 64 + i) + GROUP * 16384];
  out[ID] = sum;
}
#elif CASE == 3 // So does one on a new argument.
KERNEL k(float *out
#ifdef NEW
         , int skip
#endif
) {
  if (CHANGE(false, skip)) return;
  float x = out[ID];
  for (int i = 0; i < CHANGE(1000, 10000); i++) x = x * 1.01f + 1;
  out[ID] = x;
}
#elif CASE == 4 // The change is in one turn of a hundred.
KERNEL k(float *ONLY out, int n) {
  float x = THREAD;
  for (int i = 0; i < n; i++) {
    x = x * 1.01f + 1;
    if (i % 100 == 0) for (int j = 0; j < 8; j++) out[((i / 100 * 8 + j) * 256L + ID) * CHANGE(1, 64)] = x;
  }
}
#elif CASE == 5 // Rows become columns, at a pitch that is an argument.
KERNEL k(const float *ONLY in, float *ONLY out, int pitch) { out[ID] = in[CHANGE(GROUP * pitch + THREAD, THREAD * pitch + GROUP)]; }
#elif CASE == 6 // Ten times the work, whatever the launch.
KERNEL k(float *out) {
  float x = out[ID];
  for (int i = 0; i < CHANGE(1000, 10000); i++) x = x * 1.01f + 1;
  out[ID] = x;
}
#endif
