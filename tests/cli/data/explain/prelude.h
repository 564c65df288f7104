// What these kernels need of HIP's headers.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE static __attribute__((device))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define UNROLL _Pragma("unroll")
#define THREADS(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define THREADS_AND_WAVES(threads, waves) THREADS(threads) __attribute__((amdgpu_waves_per_eu(waves)))
#define THIRD(first, second, third, ...) third
#define __launch_bounds__(...) THIRD(__VA_ARGS__, THREADS_AND_WAVES, THREADS)(__VA_ARGS__)
