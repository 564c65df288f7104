; No vector with a run-time index reaches instruction selection with undef or poison lanes.
; RUN: %llc -mcpu=gfx942 -stop-before=amdgpu-isel %s -o - | FileCheck %s --check-prefix=LATE
; RUN: %llc -mcpu=gfx942 %s -o /dev/null
; RUN: %opt -passes=wavefit -mcpu=gfx942 %s | FileCheck %s --check-prefix=EARLY
; RUN: %opt -passes=wavefit,instcombine -mcpu=gfx942 %s | %llc -mcpu=gfx942 -stop-before=amdgpu-isel | FileCheck %s --check-prefix=LATER
target triple = "amdgcn-amd-amdhsa"

; LATE-LABEL: @partly_built(
; LATE: insertelement <16 x i32> <i32 poison, i32 0, i32 0, {{(i32 0, )+}}i32 0>, i32 %x, i32 0
define i32 @partly_built(i32 %x, i32 inreg %i) {
  %v = insertelement <16 x i32> poison, i32 %x, i32 0
  %y = extractelement <16 x i32> %v, i32 %i
  ret i32 %y
}

; LATE-LABEL: @widened(
; LATE: insertelement <4 x i32> %wide, i32 0, i32 3
define i32 @widened(<3 x i32> %v, i32 inreg %i) {
  %wide = shufflevector <3 x i32> %v, <3 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  %y = extractelement <4 x i32> %wide, i32 %i
  ret i32 %y
}

; LATE-LABEL: @around_a_loop(
; LATE-NOT: {{undef|poison}}, %entry
; LATE: ret
define <16 x i32> @around_a_loop(i32 %x, i32 inreg %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = phi <16 x i32> [ undef, %entry ], [ %w, %loop ]
  %w = insertelement <16 x i32> %v, i32 %x, i32 %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret <16 x i32> %w
}

; Only two words are read after the write, so instcombine makes the others poison.
; EARLY-LABEL: @few_lanes_read(
; EARLY-NOT: poison, i32 poison, i32 poison
; EARLY: insertelement <16 x i32> %{{.*}}, i32 %x, i32 %
; LATER-LABEL: @few_lanes_read(
; LATER-NOT: poison, i32 poison, i32 poison
; LATER: insertelement <16 x i32> %{{.*}}, i32 %x, i32 %
define i32 @few_lanes_read(i32 %x, i32 %y, i32 inreg %i) {
  %array = alloca [16 x i32], align 4, addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %array, i8 1, i32 64, i1 false)
  store i32 %y, ptr addrspace(5) %array
  %at = getelementptr inbounds i32, ptr addrspace(5) %array, i32 %i
  store i32 %x, ptr addrspace(5) %at
  %pair = load <2 x i32>, ptr addrspace(5) %array, align 4
  %product = call i32 @llvm.vector.reduce.mul.v2i32(<2 x i32> %pair)
  ret i32 %product
}
