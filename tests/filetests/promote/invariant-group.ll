; RUN: %opt -mcpu=gfx942 -passes=wavefit-promote %s | FileCheck %s --implicit-check-not='!invariant.group'
; Splitting drops the launder, so the accesses on its two sides must stop claiming one value.
; CHECK: alloca [128 x i32]
target triple = "amdgcn-amd-amdhsa"
define i32 @f(i32 %i, i32 %j, ptr addrspace(1) %out) {
  %o = alloca {i32, [128 x i32]}, addrspace(5)
  store i32 %j, ptr addrspace(5) %o
  %t = getelementptr inbounds i8, ptr addrspace(5) %o, i32 4
  store i32 1, ptr addrspace(5) %t, !invariant.group !0
  %m = and i32 %i, 127
  %e = getelementptr inbounds i32, ptr addrspace(5) %t, i32 %m
  store i32 2, ptr addrspace(5) %e
  %l = call ptr addrspace(5) @llvm.launder.invariant.group.p5(ptr addrspace(5) %t)
  %r = load i32, ptr addrspace(5) %l, !invariant.group !0
  %x = load i32, ptr addrspace(5) %o
  store i32 %x, ptr addrspace(1) %out
  ret i32 %r
}
!0 = !{}
