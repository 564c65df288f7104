// The little of HIP's headers that the examples use, so that they build where there is no ROCm.
#pragma once
#ifdef __CLANG_HIP_RUNTIME_WRAPPER_H__
#include <hip/hip_runtime.h>
#else
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#define COORDINATE(name, builtin)                                     \
  static constexpr __device__ struct name##_t {                       \
    static __device__ unsigned get_x() { return builtin##_x(); }      \
    static __device__ unsigned get_y() { return builtin##_y(); }      \
    __declspec(property(get = get_x)) unsigned x;                     \
    __declspec(property(get = get_y)) unsigned y;                     \
  } name{};
COORDINATE(threadIdx, __builtin_amdgcn_workitem_id)
COORDINATE(blockIdx, __builtin_amdgcn_workgroup_id)
COORDINATE(blockDim, __builtin_amdgcn_workgroup_size)

enum hipMemcpyKind { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost };
extern "C" {
int hipMalloc(void **, unsigned long);
int hipMemcpy(void *, const void *, unsigned long, hipMemcpyKind);
int hipMemset(void *, int, unsigned long);
int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = nullptr);
}
#endif
