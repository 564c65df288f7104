; RUN: %opt -passes=wavefit-inbounds -pass-remarks=wavefit -pass-remarks-missed=wavefit %s 2>%t | FileCheck %s
; RUN: FileCheck %s --check-prefix=REMARK < %t
target triple = "amdgcn-amd-amdhsa"

declare void @may_not_return()

; REMARK: marked a GEP inbounds: its offset is bounded inside an object of known size
; CHECK-LABEL: @known_object(
; CHECK: %inside = getelementptr inbounds
; CHECK: %may_pass_end = getelementptr i32
; CHECK: %leaves_and_returns = getelementptr [4 x i32]
define void @known_object(ptr dereferenceable(64) %p, i64 %n, ptr %out) {
  %small = and i64 %n, 15
  %large = and i64 %n, 31
  %inside = getelementptr i32, ptr %p, i64 %small
  %may_pass_end = getelementptr i32, ptr %p, i64 %large
  %leaves_and_returns = getelementptr [4 x i32], ptr %p, i64 5, i64 -8
  ret void
}

; REMARK: marked a GEP inbounds: its base and its result are both accessed
; CHECK-LABEL: @base_follows_on_every_path(
; CHECK: %q = getelementptr inbounds
define void @base_follows_on_every_path(ptr %p, i1 %c) {
  %q = getelementptr i8, ptr %p, i64 8
  %old = atomicrmw add ptr %q, i32 1 monotonic
  br i1 %c, label %left, label %join
left:
  br label %join
join:
  store i32 0, ptr %p
  ret void
}

; REMARK: flat offset 8 is not folded: neither its base nor a lower address is certain to be accessed
; CHECK-LABEL: @base_may_not_follow(
; CHECK-NOT: inbounds
define void @base_may_not_follow(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %q
  call void @may_not_return()
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @no_evidence(
; CHECK-NOT: inbounds
define void @no_evidence(ptr %p, i64 %n) {
  store volatile i32 0, ptr %p
  store {} zeroinitializer, ptr %p
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  call void @llvm.prefetch.p0(ptr %p, i32 0, i32 0, i32 1)
  %q = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %q
  ret void
}

; The next access to %p is in the next iteration, where %p is another pointer.
; CHECK-LABEL: @next_iteration(
; CHECK-NOT: inbounds
define void @next_iteration(ptr %list) {
entry:
  br label %loop
loop:
  %p = load volatile ptr, ptr %list
  %skip = load volatile i1, ptr %list
  br i1 %skip, label %offset, label %base
base:
  store i32 0, ptr %p
  br label %loop
offset:
  %q = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %q
  br label %loop
}

; CHECK-LABEL: @zero_offset_vouches_for_nothing(
; CHECK: %q = getelementptr i8
define void @zero_offset_vouches_for_nothing(ptr %p, i64 %i) {
  %base = getelementptr inbounds i32, ptr %p, i64 %i
  %q = getelementptr i8, ptr %base, i64 8
  store i32 1, ptr %q
  ret void
}

; REMARK: gave a flat access the inbounds offset 16
; CHECK-LABEL: @negative(
; CHECK: [[LOW:%.*]] = getelementptr {{.*}}i8, ptr %p, i64 -16
; CHECK: getelementptr inbounds i8, ptr [[LOW]], i64 16
define void @negative(ptr %p) {
  %low = getelementptr i8, ptr %p, i64 -16
  %far = getelementptr i8, ptr %p, i64 8000
  store i32 0, ptr %low
  store i32 1, ptr %p
  store i32 2, ptr %far
  ret void
}

; REMARK: flat offset 8000 is not folded: it is too large
define void @far_and_unproven(ptr %p) {
  %far = getelementptr i8, ptr %p, i64 8000
  store i32 2, ptr %far
  ret void
}

; inbounds also promises that each index survives truncation.
; CHECK-LABEL: @index_too_wide(
; CHECK-NOT: inbounds
define i8 @index_too_wide(ptr addrspace(3) dereferenceable(8) %p) {
  %q = getelementptr [0 x i8], ptr addrspace(3) %p, i64 4294967296, i64 1
  %x = load i8, ptr addrspace(3) %q
  ret i8 %x
}

; An access beyond a buffer is defined.
; CHECK-LABEL: @buffer(
; CHECK-NOT: inbounds
define i32 @buffer(ptr addrspace(8) inreg %r, i32 %o) {
  %b = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
  %p = getelementptr i8, ptr addrspace(7) %b, i32 %o
  %q = getelementptr i8, ptr addrspace(7) %p, i32 8
  %x = load i32, ptr addrspace(7) %p
  %y = load i32, ptr addrspace(7) %q
  %s = add i32 %x, %y
  ret i32 %s
}

; The two accesses may be to different objects.
; CHECK-LABEL: @from_an_integer(
; CHECK-NOT: inbounds
define i32 @from_an_integer(i64 %n, i64 %i) {
  %b = inttoptr i64 %n to ptr
  %p = getelementptr i8, ptr %b, i64 %i
  %q = getelementptr i8, ptr %p, i64 64
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %s = add i32 %x, %y
  ret i32 %s
}
