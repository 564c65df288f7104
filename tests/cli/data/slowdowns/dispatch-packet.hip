// With -DSLOW the block size is read from the dispatch packet, not the kernel arguments.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

typedef const __attribute__((address_space(4))) unsigned *Words;
KERNEL BLOCK(256) twice(float *x) {
#ifdef SLOW
  unsigned width = ((Words)__builtin_amdgcn_dispatch_ptr())[1] & 0xffff;
#else
  unsigned width = ((Words)__builtin_amdgcn_implicitarg_ptr())[3] & 0xffff;
#endif
  x[GROUP * width + THREAD] *= 2;
}
