#define KERNEL extern "C" __attribute__((global)) void
#define AT (__builtin_amdgcn_workgroup_id_x() * 256ul + __builtin_amdgcn_workitem_id_x())

KERNEL read(double *a, const double *b) { if (b[AT] == 123.0) a[AT] = 1; }
KERNEL copy(double *a, const double *b) { a[AT] = b[AT]; }
KERNEL triad(double *a, const double *b, const double *c) { a[AT] = b[AT] + 3 * c[AT]; }

KERNEL iterate(float *x, int turns) {
  float value = x[AT];
  for (int i = 0; i < turns; i++)
    value = value * value + 0.25f;
  x[AT] = value;
}

KERNEL endless(volatile int *x) { for (;;) x[AT] = 1; }
KERNEL indirect(void (**call)()) { call[0](); }
