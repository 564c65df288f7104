// What clang needs of HIP's headers to compile a kernel's host side.
#pragma once
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
