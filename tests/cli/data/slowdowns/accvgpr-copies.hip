// The slow build is made with -DSLOW -mllvm -amdgpu-mfma-vgpr-form=0:
// accumulators live in AGPRs and are copied out and back on each turn of the loop.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

typedef _Float16 Half4 __attribute__((ext_vector_type(4)));
typedef float Float16 __attribute__((ext_vector_type(16)));
KERNEL BLOCK(256) rescaled(const Half4 *a, const Half4 *b, const float *fade, Float16 *out, int n) {
  Float16 acc = {};
  for (int i = 0; i < n; i++)
    acc = __builtin_amdgcn_mfma_f32_32x32x8f16(a[i * 256 + THREAD], b[i * 256 + THREAD], acc * fade[i], 0, 0, 0);
  out[GROUP * 256 + THREAD] = acc;
#ifdef SLOW
  asm volatile("" ::: "a15"); // lets the allocator use 16 AGPRs
#endif
}
