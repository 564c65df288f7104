; With 64 VGPRs, half of them set aside for AGPRs, llc cannot place 32 in a row and stops.
; RUN: %opt -passes=wavefit -mcpu=gfx942 %s | %llc -mcpu=gfx942 | FileCheck %s
; CHECK: Occupancy: 8
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @eight_waves(ptr addrspace(1) %io, i32 %index) "amdgpu-waves-per-eu"="8" {
  %array = alloca [16 x double], align 8, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [32 x i32], ptr addrspace(1) %io, i32 %lane
  call void @llvm.memcpy.p5.p1.i32(ptr addrspace(5) align 4 %array, ptr addrspace(1) align 4 %row, i32 128, i1 false)
  store i32 0, ptr addrspace(1) %io
  br label %loop
loop:
  %turn = phi i32 [ 0, %0 ], [ %next, %loop ]
  %x = load volatile i32, ptr addrspace(1) %row
  %at = getelementptr inbounds i32, ptr addrspace(5) %array, i32 %turn
  store i32 %x, ptr addrspace(5) %at
  %next = add i32 %turn, 1
  %again = icmp ult i32 %next, %index
  br i1 %again, label %loop, label %exit
exit:
  call void @llvm.memcpy.p1.p5.i32(ptr addrspace(1) align 4 %row, ptr addrspace(5) align 4 %array, i32 128, i1 false)
  ret void
}
