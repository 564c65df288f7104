// With -DSLOW a float dot product is summed in double.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

#ifdef SLOW
typedef double Sum;
#else
typedef float Sum;
#endif
KERNEL BLOCK(256) score(const float *a, const float *b, float *out, int n) {
  Sum sum = 0;
  for (int i = 0; i < n; i++) sum += a[i * 256 + THREAD] * b[i * 256 + THREAD];
  out[GROUP * 256 + THREAD] = sum;
}
