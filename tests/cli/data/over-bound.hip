// With -DSLOW, a kernel that allows 1024 threads calls, through a pointer, a function that needs over 128 VGPRs.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

typedef void (*Step)(float *);
static DEVICE __attribute__((noinline)) void heavy(float *p) {
#ifdef SLOW
  asm volatile("" ::: "v127", "a3");
#endif
  p[THREAD] += 1;
}
DEVICE Step steps[1] = {heavy};
KERNEL BLOCK(1024) apply(float *p, int which) { steps[which](p); }
