#include "prelude.h"
#define APART __attribute__((noinline)) DEVICE
typedef int Wide __attribute__((ext_vector_type(16)));

APART int shallow(const int *in) {
  int few[64];
  UNROLL for (int k = 0; k < 64; k++) few[k] = in[k];
  return few[in[THREAD]];
}
APART int leaf(const int *in) {
  int many[300];
  for (int k = 0; k < in[0]; k++) many[k] = in[k];
  return many[in[THREAD]];
}
__attribute__((noinline, device)) int middle(Wide a, Wide b, Wide c, const int *in) {
  Wide sum = a * b + c;
  return leaf(in) + sum[3] + sum[15];
}
KERNEL deep(const int *in, const Wide *wide, int *out) {
  out[THREAD] = shallow(in);
  for (int k = 0; k < in[1]; k++) out[k] += middle(wide[k], wide[1], wide[2], in);
}

APART int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) * fibonacci(n - 2) + 1; }
KERNEL recursive(int *out) { out[THREAD] = fibonacci(out[0]); }

KERNEL allocating(int *out, int n) {
  int *cells = (int *)__builtin_alloca(n * 4);
  for (int k = 0; k < n; k++) cells[k] = out[k];
  out[THREAD] = cells[out[THREAD]];
}

KERNEL hopeless(const int *in, int *out, int n) {
  int huge[2000];
  for (int k = 0; k < n; k++) huge[in[k]] = k;
  out[THREAD] = huge[in[THREAD]];
}

KERNEL clean(int *out) { out[THREAD] = 1; }
