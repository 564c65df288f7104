// With -DSLOW a float atomic add becomes a compare-and-swap loop.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

KERNEL BLOCK(256) deposit(const int *cell, const float *mass, float *grid) {
  unsigned i = GROUP * 256 + THREAD;
#ifdef SLOW
  [[clang::atomic(fine_grained_memory)]]
#else
  [[clang::atomic(no_fine_grained_memory, no_remote_memory, ignore_denormal_mode)]]
#endif
  { __hip_atomic_fetch_add(grid + cell[i], mass[i], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
}
