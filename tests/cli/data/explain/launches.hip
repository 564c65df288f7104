// Kernels that other launches might suit.
#include "prelude.h"
#define AT(axis) (__builtin_amdgcn_workgroup_id_##axis() * __builtin_amdgcn_workgroup_size_##axis() + __builtin_amdgcn_workitem_id_##axis())
#define STENCIL (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] - 4 * in[at])

KERNEL stencil(const float *__restrict__ in, float *__restrict__ out, int n) {
  int x = AT(x), y = AT(y), at = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) out[at] = STENCIL;
}

// The same addresses in any shape, but other values.
KERNEL by_thread(const float *__restrict__ in, float *__restrict__ out, int n) {
  int x = AT(x), y = AT(y), at = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) out[at] = STENCIL + THREAD;
}

KERNEL fixed_tile(const float *__restrict__ in, float *__restrict__ out, int n) {
  int x = __builtin_amdgcn_workgroup_id_x() * 16 + THREAD, y = __builtin_amdgcn_workgroup_id_y() * 16 + __builtin_amdgcn_workitem_id_y();
  int at = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) out[at] = STENCIL;
}

KERNEL over_the_grid(const float *__restrict__ in, float *__restrict__ out, int n) {
  unsigned threads = ((const __attribute__((address_space(4))) unsigned *)__builtin_amdgcn_implicitarg_ptr())[0] * __builtin_amdgcn_workgroup_size_x();
  for (int i = AT(x); i < n; i += threads) out[i] = 2 * in[i];
}

KERNEL over_the_block(const float *__restrict__ in, float *__restrict__ out, int n) {
  for (int i = THREAD; i < n; i += 256) out[i] = 2 * in[i];
}
