// With -DSLOW a guard on each element turns one 16-byte load into eight of 2 bytes.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

KERNEL BLOCK(256) halve(const _Float16 *__restrict__ in, _Float16 *__restrict__ out, unsigned n) {
  unsigned long first = (GROUP * 256ul + THREAD) * 8;
#ifndef SLOW
  if (first >= n) return; // n is a multiple of 8
#endif
#pragma unroll
  for (unsigned k = 0; k < 8; k++)
#ifdef SLOW
    if (first + k < n)
#endif
      out[first + k] = in[first + k] * (_Float16)0.5f;
}
