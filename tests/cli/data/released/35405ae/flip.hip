// With -DSLOW a tile loses its padding, so every lane reads one bank.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

#ifdef SLOW
#define PITCH 64
#else
#define PITCH 65
#endif
KERNEL BLOCK(256) flip(const float *in, float *out) {
  __attribute__((shared)) float tile[64][PITCH];
  unsigned lane = THREAD & 63, wave = THREAD >> 6;
  for (unsigned r = 0; r < 16; r++) tile[r * 4 + wave][lane] = in[GROUP * 4096 + r * 256 + THREAD];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  for (unsigned r = 0; r < 16; r++) out[GROUP * 4096 + r * 256 + THREAD] = tile[lane][r * 4 + wave];
}
