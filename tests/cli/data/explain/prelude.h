// What these kernels need of HIP's headers.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE static __attribute__((device))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define UNROLL _Pragma("unroll")
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
