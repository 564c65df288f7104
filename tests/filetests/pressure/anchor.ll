; RUN: %opt -passes='wavefit-anchor<always>' -pass-remarks=wavefit %s | FileCheck %s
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

; The sum's users go different ways and save nothing, so it needs an anchor of its own.
; CHECK-LABEL: @users_part(
; CHECK: call void asm sideeffect "", "v"(i32 %sum)
define void @users_part(ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c) {
  %a = load volatile i32, ptr addrspace(1) %p
  %b = load volatile i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  %left = xor i32 %sum, 1
  %right = xor i32 %sum, 2
  br label %fork
fork:
  br i1 %c, label %then, label %else
then:
  store i32 %left, ptr addrspace(1) %q
  ret void
else:
  store i32 %right, ptr addrspace(1) %p
  ret void
}

; An anchor on the address would keep the array in memory, so the index takes it.
; CHECK-LABEL: @address(
; CHECK-NOT: ptrtoint
; CHECK: call void asm sideeffect "", "v"(i32 %sum)
; CHECK-NOT: ptrtoint
define void @address(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %array = alloca [8 x i32], addrspace(5)
  %a = load volatile i32, ptr addrspace(1) %p
  %b = load volatile i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  %at = getelementptr i32, ptr addrspace(5) %array, i32 %sum
  br label %next
next:
  store i32 0, ptr addrspace(5) %at
  ret void
}

; CHECK-LABEL: @rounding(
; CHECK: s.setreg
; CHECK-NEXT: fadd
define void @rounding(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load volatile float, ptr addrspace(1) %p
  %b = load volatile float, ptr addrspace(1) %q
  br label %next
next:
  call void @llvm.amdgcn.s.setreg(i32 2049, i32 1)
  %sum = fadd float %a, %b
  store float %sum, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: @rounding_with_an_output(
; CHECK: s_setreg
; CHECK-NEXT: fadd
define i32 @rounding_with_an_output(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load volatile float, ptr addrspace(1) %p
  %b = load volatile float, ptr addrspace(1) %q
  br label %next
next:
  %old = call i32 asm sideeffect "s_getreg_b32 $0, hwreg(1)\0As_setreg_imm32_b32 hwreg(1, 0, 2), 1", "=s"()
  %sum = fadd float %a, %b
  store float %sum, ptr addrspace(1) %p
  ret i32 %old
}

; CHECK: attributes #[[PURE]] = { nounwind memory(none) }
