; An array seen through marker intrinsics. Stock llc moves it to LDS, and then aborts.
; RUN: %opt -passes=wavefit -mcpu=gfx942 %s | %llc -mcpu=gfx942 | FileCheck %s
; RUN: %opt -passes=wavefit-promote -mcpu=gfx950 %s | FileCheck %s --check-prefix=ALONE
; CHECK: ; ScratchSize: 0
; CHECK: ; LDSByteSize: 0
; ALONE-NOT: {{ (alloca|freeze|call) }}
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @marked(ptr addrspace(1) %io, i32 %i) {
  %array = alloca [8 x i32], align 32, addrspace(5)
  %all = load <8 x i32>, ptr addrspace(1) %io
  store <8 x i32> %all, ptr addrspace(5) %array
  %half = getelementptr inbounds i32, ptr addrspace(5) %array, i32 4
  %mark = call ptr @llvm.invariant.start.p5(i64 16, ptr addrspace(5) %half)
  %same = call ptr addrspace(5) @llvm.launder.invariant.group.p5(ptr addrspace(5) %half)
  %plain = call ptr addrspace(5) @llvm.strip.invariant.group.p5(ptr addrspace(5) %same)
  call void @llvm.assume(i1 true) ["align"(ptr addrspace(5) %plain, i32 16)]
  %at = getelementptr inbounds i32, ptr addrspace(5) %plain, i32 %i
  %one = load i32, ptr addrspace(5) %at
  call void @llvm.invariant.end.p5(ptr %mark, i64 16, ptr addrspace(5) %half)
  store i32 %one, ptr addrspace(1) %io
  ret void
}
