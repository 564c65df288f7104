// Short names for the kernels in the folders below.
#define KERNEL extern "C" __attribute__((global)) __attribute__((amdgpu_flat_work_group_size(1, 256))) void
#define UNBOUNDED extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ID (GROUP * 256 + THREAD)
#define ONLY __restrict__
