; Rare forms that random programs do not reach.
; RUN: %opt -passes=wavefit %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

declare void @change(ptr)

; The low byte of an address does not cancel the address.
; CHECK-LABEL: @aligned_down(
; CHECK: alloca
define i32 @aligned_down(i32 %v) {
  %a = alloca [4 x i32], align 256, addrspace(5)
  store i32 %v, ptr addrspace(5) %a
  %q = getelementptr inbounds i8, ptr addrspace(5) %a, i32 8
  %n = ptrtoint ptr addrspace(5) %q to i32
  %t = trunc i32 %n to i8
  %z = zext i8 %t to i32
  %d = sub i32 %n, %z
  %p = inttoptr i32 %d to ptr addrspace(5)
  %x = load i32, ptr addrspace(5) %p
  ret i32 %x
}

; Without its end, the invariant would hold for ever.
; CHECK-LABEL: @hint_for_other_memory(
; CHECK: call void @llvm.invariant.end
define i32 @hint_for_other_memory(i1 %c, ptr %g) {
  %a = alloca i32, align 4, addrspace(5)
  %f = addrspacecast ptr addrspace(5) %a to ptr
  %p = select i1 %c, ptr %f, ptr %g
  %i = call ptr @llvm.invariant.start.p0(i64 4, ptr %g)
  %x = load i32, ptr %g
  call void @llvm.invariant.end.p0(ptr %i, i64 4, ptr %p)
  call void @change(ptr %g)
  %y = load i32, ptr %g
  %r = sub i32 %y, %x
  ret i32 %r
}

; Two arrays aligned to 16 lie a multiple of 16 apart.
; CHECK-LABEL: @aligned_apart(
; CHECK: ret i32 0
define i32 @aligned_apart(i1 %c) {
  %a = alloca [3 x i32], align 16, addrspace(5)
  %b = alloca [3 x i32], align 16, addrspace(5)
  %p = select i1 %c, ptr addrspace(5) %a, ptr addrspace(5) %b
  %n = ptrtoint ptr addrspace(5) %p to i32
  %m = ptrtoint ptr addrspace(5) %a to i32
  %d = sub i32 %n, %m
  %r = and i32 %d, 15
  ret i32 %r
}

; A copy into pointers must not spread the poison beside %v.
; CHECK-LABEL: @poison_beside_pointers(
; CHECK: freeze
define i32 @poison_beside_pointers(ptr %q, i32 %v, ptr %out) {
  %a = alloca [2 x ptr], align 8, addrspace(5)
  %s = alloca [4 x i32], align 8, addrspace(5)
  store ptr %q, ptr addrspace(5) %s
  %s8 = getelementptr inbounds i8, ptr addrspace(5) %s, i32 8
  store i32 %v, ptr addrspace(5) %s8
  %s12 = getelementptr inbounds i8, ptr addrspace(5) %s, i32 12
  store i32 poison, ptr addrspace(5) %s12
  call void @llvm.memcpy.p5.p5.i32(ptr addrspace(5) %a, ptr addrspace(5) %s, i32 16, i1 false)
  %p = load ptr, ptr addrspace(5) %a
  store i32 0, ptr %p
  call void @llvm.memcpy.p0.p5.i32(ptr %out, ptr addrspace(5) %a, i32 16, i1 false)
  %o = getelementptr inbounds i8, ptr %out, i32 8
  %r = load i32, ptr %o
  ret i32 %r
}

; The loop for a run-time length must not push the token out of the entry block.
; CHECK-LABEL: @convergence_token(
; CHECK: convergence.entry
define i32 @convergence_token(i32 %n, i32 %i, i8 %v) convergent {
  %a = alloca [8 x i32], align 4, addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %a, i8 %v, i32 %n, i1 false)
  %t = call token @llvm.experimental.convergence.entry()
  %e = getelementptr inbounds i32, ptr addrspace(5) %a, i32 %i
  %x = load i32, ptr addrspace(5) %e
  %y = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x) [ "convergencectrl"(token %t) ]
  ret i32 %y
}

; An operand bundle lets the address out.
; CHECK-LABEL: @in_a_bundle(
; CHECK: alloca
define void @in_a_bundle(ptr %g) {
  %a = alloca [8 x i32], align 4, addrspace(5)
  call void @llvm.memset.p0.i32(ptr %g, i8 0, i32 4, i1 false) [ "keep"(ptr addrspace(5) %a) ]
  ret void
}

; Counting the elements must not take time exponential in the depth.
; CHECK-LABEL: @deeply_nested(
; CHECK: alloca
define i8 @deeply_nested(i32 %i) {
  %a = alloca [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x [2 x i8]]]]]]]]]]]]]]]]]]]], addrspace(5)
  %q = getelementptr inbounds i8, ptr addrspace(5) %a, i32 %i
  %x = load i8, ptr addrspace(5) %q
  ret i8 %x
}
