; Each reason to leave an object where it is. Nothing changes.
; RUN: %opt -mcpu=gfx942 -passes=wavefit-calls -wavefit-skip=skipped -pass-remarks-missed=wavefit-calls %s -o %t.ll 2>&1 | FileCheck %s
; RUN: diff %t.ll <(opt -mcpu=gfx942 -S %s)
target triple = "amdgcn-amd-amdhsa"

declare void @unknown(ptr addrspace(5))

; CHECK: 'unknown'{{.*}} does not cross calls in registers: it reaches a call whose code is not in this module
define void @calls_unknown(i32 %n) {
  %unknown = alloca [4 x i32], addrspace(5)
  call void @unknown(ptr addrspace(5) %unknown)
  ret void
}

define weak void @weak(ptr addrspace(5) %p) {
  ret void
}

; CHECK: 'weak'{{.*}} does not cross calls in registers: 'weak' may be replaced by the linker
define void @calls_weak(i32 %n) {
  %weak = alloca [4 x i32], addrspace(5)
  call void @weak(ptr addrspace(5) %weak)
  ret void
}

define void @unoptimised(ptr addrspace(5) %p) noinline optnone {
  ret void
}

; CHECK: 'unoptimised'{{.*}} does not cross calls in registers: 'unoptimised' is optnone
define void @calls_unoptimised(i32 %n) {
  %unoptimised = alloca [4 x i32], addrspace(5)
  call void @unoptimised(ptr addrspace(5) %unoptimised)
  ret void
}

define void @skipped(ptr addrspace(5) %p) {
  ret void
}

; CHECK: 'skipped'{{.*}} does not cross calls in registers: 'skipped' is optnone or under -wavefit-skip
define void @calls_skipped(i32 %n) {
  %skipped = alloca [4 x i32], addrspace(5)
  call void @skipped(ptr addrspace(5) %skipped)
  ret void
}

define void @variadic(ptr addrspace(5) %p, ...) {
  ret void
}

; CHECK: 'variadic'{{.*}} does not cross calls in registers: 'variadic' cannot be given another signature
define void @calls_variadic(i32 %n) {
  %variadic = alloca [4 x i32], addrspace(5)
  call void (ptr addrspace(5), ...) @variadic(ptr addrspace(5) %variadic)
  ret void
}

define void @must_tail(ptr addrspace(5) %p) {
  musttail call void @unknown(ptr addrspace(5) poison)
  ret void
}

; CHECK: 'must_tail'{{.*}} does not cross calls in registers: 'must_tail' cannot be given another signature
define void @calls_must_tail(i32 %n) {
  %must_tail = alloca [4 x i32], addrspace(5)
  call void @must_tail(ptr addrspace(5) %must_tail)
  ret void
}

define void @by_value(ptr addrspace(5) %p) {
  ret void
}

; CHECK: 'by_value'{{.*}} does not cross calls in registers: it reaches a call that cannot be changed
define void @calls_by_value(i32 %n) {
  %by_value = alloca [4 x i32], addrspace(5)
  call void @by_value(ptr addrspace(5) byval(i32) %by_value)
  ret void
}

define void @recursive(ptr addrspace(5) %p) {
  call void @recursive(ptr addrspace(5) %p)
  ret void
}

; CHECK: 'recursive'{{.*}} does not cross calls in registers: 'recursive' is recursive
define void @calls_recursive(i32 %n) {
  %recursive = alloca [4 x i32], addrspace(5)
  call void @recursive(ptr addrspace(5) %recursive)
  ret void
}

define void @stored(ptr addrspace(5) %p) {
  store ptr addrspace(5) %p, ptr addrspace(1) null
  ret void
}

; CHECK: 'stored'{{.*}} does not cross calls in registers: its address escapes
define void @calls_stored(i32 %n) {
  %stored = alloca [4 x i32], addrspace(5)
  call void @stored(ptr addrspace(5) %stored)
  ret void
}

define void @compared(ptr addrspace(5) %p) {
  %same = icmp eq ptr addrspace(5) %p, null
  ret void
}

; CHECK: 'compared'{{.*}} does not cross calls in registers: its address is compared
define void @calls_compared(i32 %n) {
  %compared = alloca [4 x i32], addrspace(5)
  call void @compared(ptr addrspace(5) %compared)
  ret void
}

define void @chosen(ptr addrspace(5) %p, i1 %c) {
  %either = select i1 %c, ptr addrspace(5) %p, ptr addrspace(5) null
  ret void
}

; CHECK: 'chosen'{{.*}} does not cross calls in registers: a pointer may be to it or to something else
define void @calls_chosen(i32 %n) {
  %chosen = alloca [4 x i32], addrspace(5)
  call void @chosen(ptr addrspace(5) %chosen, i1 true)
  ret void
}

define void @volatile(ptr addrspace(5) %p) {
  store volatile i32 0, ptr addrspace(5) %p
  ret void
}

; CHECK: 'volatile'{{.*}} does not cross calls in registers: it has a volatile or atomic access
define void @calls_volatile(i32 %n) {
  %volatile = alloca [4 x i32], addrspace(5)
  call void @volatile(ptr addrspace(5) %volatile)
  ret void
}

define void @buffer(ptr addrspace(5) %p) {
  %buffer = load ptr addrspace(8), ptr addrspace(5) %p
  ret void
}

; CHECK: 'buffer'{{.*}} does not cross calls in registers: it holds a type that cannot be split
define void @calls_buffer(i32 %n) {
  %buffer = alloca [4 x i32], addrspace(5)
  call void @buffer(ptr addrspace(5) %buffer)
  ret void
}

define void @dynamic(ptr addrspace(5) %p) {
  ret void
}

; CHECK: 'dynamic'{{.*}} does not cross calls in registers: it is allocated at run time
define void @calls_dynamic(i32 %n) {
  %dynamic = alloca i32, i32 %n, addrspace(5)
  call void @dynamic(ptr addrspace(5) %dynamic)
  ret void
}

define void @element(ptr addrspace(5) %p) {
  ret void
}

; CHECK: 'element'{{.*}} does not cross calls in registers: a call is given a run-time offset
define void @calls_element(i32 %n) {
  %element = alloca [4 x i32], addrspace(5)
  %at = getelementptr i32, ptr addrspace(5) %element, i32 %n
  call void @element(ptr addrspace(5) %at)
  ret void
}

define void @straddling(ptr addrspace(5) %p) {
  store i64 0, ptr addrspace(5) %p
  ret void
}

; CHECK: 'straddling'{{.*}} does not cross calls in registers: an argument or a part of an access lies outside
define void @calls_straddling(i32 %n) {
  %straddling = alloca i32, addrspace(5)
  call void @straddling(ptr addrspace(5) %straddling)
  ret void
}

define void @huge(ptr addrspace(5) %p) {
  store [2000 x i32] zeroinitializer, ptr addrspace(5) %p
  ret void
}

; CHECK: 'huge'{{.*}} does not cross calls in registers: it is far larger than the register file
define void @calls_huge(i32 %n) {
  %huge = alloca [2000 x i32], addrspace(5)
  call void @huge(ptr addrspace(5) %huge)
  ret void
}

define void @gated(ptr addrspace(5) %p, i32 %i) {
  %at = getelementptr i32, ptr addrspace(5) %p, i32 %i
  store i32 0, ptr addrspace(5) %at
  ret void
}

; CHECK: 'gated'{{.*}} does not cross calls in registers: 33 elements are in reach, over the size gate of 32
define void @calls_gated(i32 %n) {
  %gated = alloca [33 x i32], addrspace(5)
  call void @gated(ptr addrspace(5) %gated, i32 %n)
  ret void
}

define void @arguments(ptr addrspace(5) %p) {
  %all = load <32 x i32>, ptr addrspace(5) %p
  ret void
}

; CHECK: 'arguments'{{.*}} does not cross calls in registers: a call would need 32 VGPRs {{.*}} past 31
define void @calls_arguments(i32 %n) {
  %arguments = alloca [32 x i32], addrspace(5)
  call void @arguments(ptr addrspace(5) %arguments)
  ret void
}

define void @live(ptr addrspace(5) %p) {
  ret void
}

; CHECK: 'live'{{.*}} does not cross calls in registers: with it an estimated {{[0-9]+}} VGPRs are live
define void @calls_live(i32 %n) {
  %live = alloca [200 x i32], addrspace(5)
  store [200 x i32] zeroinitializer, ptr addrspace(5) %live
  call void @live(ptr addrspace(5) %live)
  ret void
}

define void @five(ptr addrspace(5) %p0, ptr addrspace(5) %p1) {
  ret void
}

; CHECK: 'copies'{{.*}} 'five' would need too many copies
define void @calls_five() {
  %copies = alloca [8 x i32], addrspace(5)
  %at1 = getelementptr i32, ptr addrspace(5) %copies, i32 1
  call void @five(ptr addrspace(5) %copies, ptr addrspace(5) %at1)
  %at2 = getelementptr i32, ptr addrspace(5) %copies, i32 2
  call void @five(ptr addrspace(5) %copies, ptr addrspace(5) %at2)
  %at3 = getelementptr i32, ptr addrspace(5) %copies, i32 3
  call void @five(ptr addrspace(5) %copies, ptr addrspace(5) %at3)
  %at4 = getelementptr i32, ptr addrspace(5) %copies, i32 4
  call void @five(ptr addrspace(5) %copies, ptr addrspace(5) %at4)
  %at5 = getelementptr i32, ptr addrspace(5) %copies, i32 5
  call void @five(ptr addrspace(5) %copies, ptr addrspace(5) %at5)
  ret void
}
