// -DNEW adds a grid-stride loop, which costs nothing.
#include "short.h"

KERNEL triad(double *a, const double *b, const double *c, unsigned long n) {
#ifdef NEW
  for (unsigned long i = ID; i < n; i += __builtin_amdgcn_grid_size_x()) a[i] = b[i] + 3 * c[i];
#else
  if (unsigned long i = ID; i < n) a[i] = b[i] + 3 * c[i];
#endif
}
