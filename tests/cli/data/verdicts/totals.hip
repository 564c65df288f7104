// Kernels whose traffic is plain arithmetic. All are launched with --block 256.
#include "short.h"

// --grid 512 --arg 2=16384 --arg 3=4096 reads 268 MB, all in the first 64 groups.
KERNEL oversized(const float *ONLY in, float *ONLY out, int rows, int columns) {
  float sum = 0;
  if (ID < rows) for (int c = 0; c < columns; c++) sum += in[long(c) * rows + ID];
  if (ID < rows) out[ID] = sum;
}

// Group g reads g % 64 + 1 rows of 4 KB: 273 MB for --grid 2048, and twice that for 4096.
KERNEL triangle(const float *ONLY in, float *ONLY out) {
  float sum = 0;
  for (unsigned i = THREAD; i < (GROUP % 64 + 1) * 1024; i += 256) sum += in[GROUP * 65536L + i];
  out[ID] = sum;
}

// The only argument is a closure, as in Kokkos and RAJA. With begin = 0 and end = 33554432, --grid 131072 moves 805 MB.
struct Closure { double *a; const double *b, *c; double scale; unsigned long begin, end; };
KERNEL closure(Closure f) {
  for (unsigned long i = f.begin + ID; i < f.end; i += __builtin_amdgcn_grid_size_x()) f.a[i] = f.b[i] + f.scale * f.c[i];
}

// Every group reads the same 1 MB.
KERNEL table(const float *ONLY in, float *ONLY out) {
  float sum = 0;
  for (int i = 0; i < 1024; i++) sum += in[i * 256 + THREAD];
  if (THREAD == 0) out[GROUP * 32] = sum;
}

// Block x of a row reads x + 1 tiles of 4 KB, as in causal attention.
KERNEL causal(const float *ONLY in, float *ONLY out) {
  long start = (__builtin_amdgcn_workgroup_id_y() * 64L + GROUP) * 65536;
  float sum = 0;
  for (unsigned i = THREAD; i < (GROUP + 1) * 1024; i += 256) sum += in[start + i];
  if (THREAD == 0) out[start] = sum;
}
