; Stock llc folds the -1 into the second object's place in the frame, and loses the carry.
; RUN: llc -mcpu=gfx942 %s -o - | FileCheck %s --check-prefix=STOCK
; RUN: %llc -mcpu=gfx942 %s -o - | FileCheck %s
; STOCK: s_add_u32 s{{[0-9]+}}, 0, {{[0-9]+}}
; STOCK-NEXT: s_addc_u32 s{{[0-9]+}}, s{{[0-9]+}}, -1
; CHECK: s_add_u32 s{{[0-9]+}}, s{{[0-9]+}}, -1
; CHECK-NEXT: s_addc_u32 s{{[0-9]+}}, s{{[0-9]+}}, -1
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %first = alloca [24 x i8], align 4, addrspace(5)
  %second = alloca [24 x i8], align 4, addrspace(5)
  store volatile i32 0, ptr addrspace(5) %first
  store volatile i32 0, ptr addrspace(5) %second
  %flat = addrspacecast ptr addrspace(5) %second to ptr
  %before = getelementptr i8, ptr %flat, i64 -1
  store ptr %before, ptr addrspace(1) %out
  ret void
}
