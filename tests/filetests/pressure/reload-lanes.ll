; Nothing is loaded again beside convergence tokens, or under a branch where another lane reads it.
; RUN: %opt -mcpu=gfx942 -passes='wavefit-reload<always>' %s | FileCheck %s --implicit-check-not=asm
; RUN: %opt -mcpu=gfx942 -passes='wavefit-recompute<registers=8>' %s | FileCheck %s --check-prefix=RECOMPUTE
; CHECK-LABEL: @tok(
; CHECK-COUNT-1: load <8 x i32>
; CHECK-LABEL: @ptr_readlane(
; CHECK: then:
; CHECK-NOT: load
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @tok(ptr addrspace(3) %base, ptr addrspace(1) %out) convergent {
  %tok = call token @llvm.experimental.convergence.entry()
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %v = load <8 x i32>, ptr addrspace(3) %p
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %w = mul i32 %s, %s
  %z = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %w) [ "convergencectrl"(token %tok) ]
  %u = add i32 %w, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @ptr_readlane(ptr addrspace(3) %base, ptr addrspace(1) %out) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr [4 x i64], ptr addrspace(3) %base, i32 %t
  %v = load ptr addrspace(1), ptr addrspace(3) %p
  %p2 = getelementptr i8, ptr addrspace(3) %p, i32 8
  %v2 = load i64, ptr addrspace(3) %p2
  store i64 %v2, ptr addrspace(1) %v
  %c = icmp eq i32 %t, 0
  br i1 %c, label %then, label %end
then:
  %i = ptrtoint ptr addrspace(1) %v to i64
  %l = call i64 @llvm.amdgcn.readlane.i64(i64 %i, i32 5)
  store i64 %l, ptr addrspace(1) %out
  br label %end
end:
  ret void
}

; RECOMPUTE-LABEL: @recomputed(
; RECOMPUTE: then:
; RECOMPUTE-NEXT: readlane
define amdgpu_kernel void @recomputed(ptr addrspace(1) %out) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %next = add i32 %t, 4
  store volatile i32 %next, ptr addrspace(1) %out
  store volatile i32 %t, ptr addrspace(1) %out
  %c = icmp eq i32 %t, 0
  br i1 %c, label %then, label %end
then:
  %l = call i32 @llvm.amdgcn.readlane.i32(i32 %next, i32 5)
  %sum = add i32 %l, %t
  store i32 %sum, ptr addrspace(1) %out
  br label %end
end:
  ret void
}
