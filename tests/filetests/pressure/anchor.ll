; RUN: %opt -passes='wavefit-anchor<always>' %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @two_in_one_out(
; CHECK: call void asm sideeffect "", "v"(i32 %sum) #[[PURE:[0-9]+]]
; CHECK-NEXT: br i1 %c
define void @two_in_one_out(ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c) {
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr addrspace(1) %q
  br label %join
join:
  store i32 %sum, ptr addrspace(1) %p
  ret void
}

; An input that is needed later anyway is not freed.
; CHECK-LABEL: @input_stays(
; CHECK-NOT: asm
define void @input_stays(ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c) {
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr addrspace(1) %q
  br label %join
join:
  store i32 %sum, ptr addrspace(1) %p
  store i32 %a, ptr addrspace(1) %q
  ret void
}

; Loads follow a sum into the branch that alone uses it, so nothing is held.
; CHECK-LABEL: @loads_follow(
; CHECK-NOT: asm
define void @loads_follow(ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c) {
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  br i1 %c, label %then, label %join
then:
  store i32 %sum, ptr addrspace(1) %p
  br label %join
join:
  ret void
}

; What sinks out of a loop runs once instead of every time.
; CHECK-LABEL: @leaves_a_loop(
; CHECK-NOT: asm
; CHECK: ret void
define void @leaves_a_loop(ptr addrspace(1) %p, ptr addrspace(1) %q) {
entry:
  br label %loop
loop:
  %a = load volatile i32, ptr addrspace(1) %p
  %b = load volatile i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  %again = icmp ne i32 %a, 0
  br i1 %again, label %loop, label %exit
exit:
  store i32 %sum, ptr addrspace(1) %p
  ret void
}

; The optimiser has sunk this one. It moves back without its promise, and the division does not.
; CHECK-LABEL: @sunk_already(
; CHECK: %sum = call i32 @llvm.umax.i32(i32 %a, i32 %b)
; CHECK-NEXT: call void asm sideeffect "", "v"(i32 %sum)
; CHECK: join:
; CHECK-NEXT: udiv
define void @sunk_already(ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c) {
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr addrspace(1) %q
  br label %join
join:
  %sum = call noundef i32 @llvm.umax.i32(i32 %a, i32 %b)
  %share = udiv i32 1000, %sum
  store i32 %share, ptr addrspace(1) %p
  ret void
}

; CHECK: attributes #[[PURE]] = { nounwind memory(none) }
