; What a load may be repeated across, and what not.
; RUN: %opt -mcpu=gfx942 -passes='wavefit-reload<always>' %s -o %t.ll && FileCheck %s < %t.ll && %llc -mcpu=gfx942 %t.ll -o %t.s
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @lds_past_global_store(
; CHECK: store i32 %w
; CHECK: asm sideeffect "", "=s,0,i"
; CHECK: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @lds_past_global_store(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr addrspace(1) %out
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @restrict_past_global_store(
; CHECK: store i32 %w
; CHECK: asm sideeffect "", "=s,0,i"
; CHECK: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @restrict_past_global_store(ptr addrspace(1) noalias readonly %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(1) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr addrspace(1) %out
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @global_past_lds_store(
; CHECK: store i32 %w
; CHECK: asm sideeffect "", "=s,0,i"
; CHECK: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @global_past_lds_store(ptr addrspace(1) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(1) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr addrspace(3) %lds
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; llc 22 would give an i64 constant the wrong high half.
; CHECK-LABEL: @negative_offset(
; CHECK: call i32 asm sideeffect "", "=s,0,i"(i32 -2048
; CHECK-NEXT: sext i32
define amdgpu_kernel void @negative_offset(ptr addrspace(1) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 -4
  %v = load <8 x i32>, ptr addrspace(1) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr addrspace(3) %lds
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @global_past_global_store(
; CHECK: store i32 %w
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @global_past_global_store(ptr addrspace(1) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(1) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr addrspace(1) %out
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @lds_past_flat_store(
; CHECK: store i32 %w
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @lds_past_flat_store(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr %flat
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; The place is another one for this lane, but the same for a lane beside it.
; CHECK-LABEL: @neighbours_store(
; CHECK: store i32 %w
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @neighbours_store(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  %next = getelementptr i8, ptr addrspace(3) %p, i32 64
  store i32 %w, ptr addrspace(3) %next
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @barrier(
; CHECK: s.barrier
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @barrier(ptr addrspace(1) noalias readonly %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(1) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  call void @llvm.amdgcn.s.barrier()
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @fence(
; CHECK: fence sync
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @fence(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  fence syncscope("workgroup") acquire
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @atomic(
; CHECK: atomicrmw
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @atomic(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  %old = atomicrmw add ptr addrspace(1) %out, i32 %w monotonic
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @assembly(
; CHECK: "s_barrier"
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @assembly(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  call void asm sideeffect "s_barrier", ""()
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; Both operands must come from one load.
; CHECK-LABEL: @compare_and_swap(
; CHECK: %s = mul
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @compare_and_swap(ptr addrspace(1) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(1) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  %new = add i32 %a0, %w
  %x = mul i32 %new, %w
  %pair = cmpxchg ptr addrspace(1) %p, i32 %a0, i32 %x monotonic monotonic
  %u = extractvalue { i32, i1 } %pair, 0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @last_use(
; CHECK: store i32 %w
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @last_use(ptr addrspace(1) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(1) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(1) %at, !amdgpu.last.use !{}
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  store i32 %w, ptr addrspace(3) %lds
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @store_on_the_other_branch(
; CHECK: own:
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @store_on_the_other_branch(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  br i1 %c, label %other, label %own
other:
  store i32 %w, ptr addrspace(3) %lds
  ret void
own:
  %u = add i32 %s, %a0
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @lanes_that_are_off(
; CHECK: own:
; CHECK-NOT: load <8 x i32>
; CHECK: %u =
define amdgpu_kernel void @lanes_that_are_off(ptr addrspace(3) %base, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr %flat) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  %at = getelementptr i8, ptr addrspace(3) %p, i32 0
  %v = load <8 x i32>, ptr addrspace(3) %at
  %a0 = extractelement <8 x i32> %v, i32 0
  %s = mul i32 %a0, %t
  %c = icmp ult i32 %s, 16
  %w = mul i32 %s, %s
  br i1 %c, label %other, label %own
other:
  ret void
own:
  %u = call i32 @llvm.amdgcn.readlane.i32(i32 %a0, i32 40)
  store i32 %u, ptr addrspace(1) %out
  ret void
}

; llc has the lanes that take the first back edge go round, and store, while the others wait.
; CHECK-LABEL: @two_back_edges(
; CHECK: later:
; CHECK-NOT: = load
; CHECK: exit:
define amdgpu_kernel void @two_back_edges(ptr addrspace(3) %base, ptr addrspace(1) %out, i32 %n) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(3) %base, i32 %t
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %loads], [%sum, %later]
  %next = add i32 %i, 1
  %done = icmp uge i32 %i, %n
  br i1 %done, label %exit, label %loads
loads:
  store i32 %i, ptr addrspace(3) %base
  %v = load <8 x i32>, ptr addrspace(3) %p
  %a0 = extractelement <8 x i32> %v, i32 0
  %c = icmp ult i32 %a0, %t
  br i1 %c, label %head, label %later
later:
  %square = mul i32 %i, %i
  %sum = add i32 %square, %a0
  br label %head
exit:
  store i32 %i, ptr addrspace(1) %out
  ret void
}
