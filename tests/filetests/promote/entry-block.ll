; A run-time length splits the entry block. The alloca after it must stay static.
; RUN: %opt -passes=wavefit-promote %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

declare void @use(ptr addrspace(5), i32)

; CHECK: entry:
; CHECK-NEXT: %escaping = alloca
define void @late_alloca(i32 %length) {
entry:
  %small = alloca [4 x i32], addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %small, i8 1, i32 %length, i1 false)
  %escaping = alloca [4 x i32], addrspace(5)
  %x = load i32, ptr addrspace(5) %small
  call void @use(ptr addrspace(5) %escaping, i32 %x)
  ret void
}
