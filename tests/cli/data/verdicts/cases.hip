#include "short.h"
using float4 = float __attribute__((ext_vector_type(4)));

// Harmless: four elements a thread, and a loop for those that are left.
KERNEL tail(const float *ONLY in, float *ONLY out, int n) {
  int i = ID * CHANGE(1, 4);
  if (CHANGE(false, i + 3 < n)) *(float4 *)(out + i) = 2 * *(const float4 *)(in + i);
  else for (; i < n; i += CHANGE(n, 1)) out[i] = 2 * in[i];
}

// Slower in both of its modes.
KERNEL modes(float *out, int mode) {
  float x = out[ID];
  if (mode == 1) for (int i = 0; i < CHANGE(100, 2000); i++) x = x * x + 1;
  else if (mode == 2) for (int i = 0; i < CHANGE(100, 2000); i++) x = x * 3 + i;
  out[ID] = x;
}
