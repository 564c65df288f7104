; Each reason to leave an array in memory has its own warning, and the code stays as it was.
; RUN: %opt -passes=wavefit %s -o %t.ll 2>&1 | FileCheck %s
; RUN: %opt -passes=wavefit-promote %s | diff - <(opt -S %s)
target triple = "amdgcn-amd-amdhsa"

declare void @use(ptr addrspace(5))
declare void @use_flat(ptr)

; CHECK: warning: {{.*}} in 'call' stays in memory: its address escapes to a call of 'use'
define void @call(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  call void @use(ptr addrspace(5) %a)
  ret void
}

; CHECK: warning: {{.*}} in 'cast' stays in memory: its address escapes to a call of 'use_flat'
define void @cast(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %a to ptr
  call void @use_flat(ptr %flat)
  ret void
}

; CHECK: warning: {{.*}} in 'indirect' stays in memory: its address escapes to an indirect call
define void @indirect(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  call void %out(ptr addrspace(5) %a)
  ret void
}

; CHECK: warning: {{.*}} in 'stored' stays in memory: its address escapes by being stored
define void @stored(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  store ptr addrspace(5) %a, ptr %out
  ret void
}

; CHECK: warning: {{.*}} in 'integer' stays in memory: its address escapes as an integer
define void @integer(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  %n = ptrtoint ptr addrspace(5) %a to i32
  store i32 %n, ptr %out
  ret void
}

; CHECK: warning: {{.*}} in 'ordered' stays in memory: its address is ordered against
define void @ordered(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %a to ptr
  %c = icmp ult ptr %flat, %out
  store i1 %c, ptr %out
  ret void
}

; CHECK: warning: {{.*}} in 'in_vector' stays in memory: its address escapes to a use that cannot be followed
define void @in_vector(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  %v = insertelement <2 x ptr addrspace(5)> poison, ptr addrspace(5) %a, i32 0
  store <2 x ptr addrspace(5)> %v, ptr %out
  ret void
}

; CHECK: warning: {{.*}} in 'volatile' stays in memory: it has a volatile access
define void @volatile(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

; CHECK: warning: {{.*}} in 'atomic' stays in memory: it has an atomic access
define void @atomic(ptr %out, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  %old = atomicrmw add ptr addrspace(5) %a, i32 1 monotonic
  ret void
}

; CHECK: warning: {{.*}} in 'buffer' stays in memory: it holds a type that cannot be split
define void @buffer(ptr %out, i32 %i) {
  %a = alloca [2 x {i32, float}], addrspace(5)
  store ptr addrspace(8) null, ptr addrspace(5) %a
  ret void
}

; CHECK: warning: {{.*}} in 'wide_store' stays in memory: an access lies partly outside it
define void @wide_store(ptr %out, i32 %i) {
  %a = alloca [2 x {i32, float}], addrspace(5)
  store <8 x i32> zeroinitializer, ptr addrspace(5) %a
  ret void
}

; CHECK: warning: {{.*}} in 'sized_late' stays in memory: it is allocated at run time
define void @sized_late(ptr %out, i32 %i) {
  %a = alloca i32, i32 %i, addrspace(5)
  store i32 1, ptr addrspace(5) %a
  ret void
}

; CHECK: warning: {{.*}} in 'huge' stays in memory: it is far larger than the register file
define void @huge(ptr %out, i32 %i) {
  %a = alloca [2000 x i32], addrspace(5)
  call void @llvm.memcpy.p5.p0.i32(ptr addrspace(5) %a, ptr %out, i32 8000, i1 false)
  ret void
}

; CHECK: warning: {{.*}} in 'million' stays in memory: a run-time index can reach 1000000 elements, over the size gate of 32
define void @million(ptr %out, i32 %i) {
  %a = alloca [1000000 x i32], addrspace(5)
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
  store i32 1, ptr addrspace(5) %p
  ret void
}
