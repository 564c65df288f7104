// With -DSLOW a handle passed as an integer becomes a generic pointer.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

struct Table { unsigned long base; unsigned pitch; };
#ifdef SLOW
#define SPACE
#else
#define SPACE __attribute__((address_space(1)))
#endif
KERNEL BLOCK(256) gather(const unsigned long *handles, float *out, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    auto t = (const SPACE Table *)handles[i * 256 + THREAD];
    sum += ((const SPACE float *)t->base)[t->pitch * i];
  }
  out[GROUP * 256 + THREAD] = sum;
}
