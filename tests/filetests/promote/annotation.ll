; RUN: %opt -mcpu=gfx942 -passes=wavefit %s | FileCheck %s
; The array is an argument of the annotation, and not what is annotated.
; CHECK: alloca [4 x i32]
target triple = "amdgcn-amd-amdhsa"
define ptr @f(ptr %g) {
  %a = alloca [4 x i32], addrspace(5)
  %p = addrspacecast ptr addrspace(5) %a to ptr
  %r = call ptr @llvm.ptr.annotation.p0.p0(ptr %g, ptr null, ptr null, i32 0, ptr %p)
  ret ptr %r
}
