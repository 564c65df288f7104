; Typed pointers, as older front ends wrote them. One array lies beyond MUBUF's 12-bit immediate.
target triple = "amdgcn-amd-amdhsa"

declare hidden void @fill(i32 addrspace(5)*, i32 addrspace(5)*)

define amdgpu_kernel void @far_array(i32 addrspace(1)* %out) {
  %large = alloca [1280 x i32], align 4, addrspace(5)
  %small = alloca [4 x i32], align 4, addrspace(5)
  %large.first = getelementptr [1280 x i32], [1280 x i32] addrspace(5)* %large, i32 0, i32 0
  %small.first = getelementptr [4 x i32], [4 x i32] addrspace(5)* %small, i32 0, i32 0
  call void @fill(i32 addrspace(5)* %large.first, i32 addrspace(5)* %small.first)
  %far = getelementptr i32, i32 addrspace(5)* %large.first, i32 1270
  %near = getelementptr i32, i32 addrspace(5)* %small.first, i32 2
  %x = load i32, i32 addrspace(5)* %far
  %y = load i32, i32 addrspace(5)* %near
  %sum = add i32 %x, %y
  store i32 %sum, i32 addrspace(1)* %out
  ret void
}
