// With -DSLOW uniform 16-bit reads, aligned to 2, become vector loads.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

KERNEL BLOCK(256) fill(const void *__restrict__ shape, unsigned *__restrict__ out) {
#ifdef SLOW
  auto p = (const unsigned short *)shape;
  unsigned x = p[2], y = p[3], z = p[4];
#else
  auto p = (const unsigned *)shape;
  unsigned x = p[1] & 0xffff, y = p[1] >> 16, z = p[2] & 0xffff;
#endif
  out[GROUP * x + THREAD] = y * z;
}
