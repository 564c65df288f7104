// With -DSLOW each load is waited for before the next is issued.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

#ifdef SLOW
#define ONLY
#else
#define ONLY __restrict__
#endif
KERNEL BLOCK(256) scale(const float *ONLY in, float *ONLY out, float by) {
  unsigned first = GROUP * 2048 + THREAD;
#pragma unroll
  for (unsigned k = 0; k < 8; k++) out[first + k * 256] = in[first + k * 256] * by;
}
