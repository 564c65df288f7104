; RUN: %opt -passes='wavefit-recompute<registers=8>' %s | FileCheck %s
; RUN: diff <(%opt -passes=wavefit-recompute %s) <(%opt -passes=no-op-module %s)
; RUN: not %opt -passes='wavefit-recompute<registers=many>' %s 2>&1 | FileCheck %s --check-prefix=BAD
; BAD: wavefit cannot read 'registers=many'; write registers=8
target triple = "amdgcn-amd-amdhsa"

; Three values come from one, and move into the loop. The frozen one and the quotient stay.
; CHECK-LABEL: @rows(
; CHECK-NEXT: entry:
; CHECK-NEXT: %lane = call
; CHECK-NEXT: %frozen = freeze
; CHECK-NEXT: %quotient = udiv
; CHECK-NEXT: br label %loop
; CHECK: [[ROW:%[0-9]+]] = add i32 %lane, 1
; CHECK-NEXT: [[AT:%[0-9]+]] = mul i32 [[ROW]], %stride
; CHECK-NEXT: store volatile i32 [[AT]]
; CHECK-NEXT: add i32 %lane, 2
; CHECK: xor i32 %lane, 3
; CHECK: store volatile i32 %frozen
; CHECK-NEXT: store volatile i32 %quotient
define amdgpu_kernel void @rows(ptr addrspace(1) %out, i32 %stride, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row1 = add i32 %lane, 1
  %at1 = mul i32 %row1, %stride
  %at2 = add i32 %lane, 2
  %at3 = xor i32 %lane, 3
  %frozen = freeze i32 %lane
  %quotient = udiv i32 %lane, %stride
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %at1, ptr addrspace(1) %out
  store volatile i32 %at2, ptr addrspace(1) %out
  store volatile i32 %at3, ptr addrspace(1) %out
  store volatile i32 %frozen, ptr addrspace(1) %out
  store volatile i32 %quotient, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; A value that needs two others is cheaper to hold than they are.
; CHECK-LABEL: @two_inputs(
; CHECK: %sum = add
; CHECK-NEXT: br label %loop
define void @two_inputs(ptr addrspace(1) inreg %out, i1 inreg %again) {
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %sum = add i32 %x, %y
  br label %loop
loop:
  %a = load volatile <4 x i32>, ptr addrspace(5) null
  store volatile <4 x i32> %a, ptr addrspace(1) %out
  store volatile i32 %sum, ptr addrspace(1) %out
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
