; RUN: %opt -passes=wavefit %s | FileCheck %s
; RUN: %opt -passes='function(wavefit-promote<max-elements=4>,wavefit-index),wavefit-inbounds' %s | FileCheck %s
; RUN: %opt -passes='default<O2>' %s | FileCheck %s

; Another target's module is left as it was.
; RUN: %opt -passes=wavefit -mtriple=nvptx64 %s | diff - <(opt -S -mtriple=nvptx64 %s)
; So are a skipped kernel and the functions that it calls.
; RUN: %opt -passes=wavefit -wavefit-skip=kernel %s | diff - <(opt -S %s)

; RUN: not %opt -passes='wavefit<max-elements=many>' %s 2>&1 | grep "cannot read 'max-elements=many'"
; RUN: not %opt -passes='wavefit-index<deny>' %s 2>&1 | grep "wavefit-index has no parameter 'deny'"
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @callee(
; CHECK-NOT: alloca
define i32 @callee(<4 x i32> %v, i32 %i) noinline {
  %a = alloca { i32, [3 x float] }, addrspace(5)
  store <4 x i32> %v, ptr addrspace(5) %a
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
  %x = load i32, ptr addrspace(5) %p
  ret i32 %x
}

; CHECK-LABEL: @kernel(
define amdgpu_kernel void @kernel(ptr %out, <4 x i32> %v, i32 %i) {
  %x = call i32 @callee(<4 x i32> %v, i32 %i)
  store i32 %x, ptr %out
  ret void
}

; CHECK-LABEL: @unoptimised(
; CHECK: alloca
define i32 @unoptimised(i32 %i) noinline optnone {
  %a = alloca [4 x i32], addrspace(5)
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
  %x = load i32, ptr addrspace(5) %p
  ret i32 %x
}
