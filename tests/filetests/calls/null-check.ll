; RUN: %opt -mcpu=gfx942 -passes=wavefit %s | FileCheck %s --implicit-check-not=alloca
; A callee compares its pointer with null, and then passes it on.
; CHECK: define i32 @f
target triple = "amdgcn-amd-amdhsa"
define internal void @inner(ptr align 16 dereferenceable(64) %p) noinline {
  %x = load i32, ptr %p, align 4
  %y = add i32 %x, 1
  store i32 %y, ptr %p, align 4
  ret void
}
define internal void @mid(ptr %p) noinline {
  %n = icmp eq ptr %p, null
  br i1 %n, label %done, label %go
go:
  call void @inner(ptr noundef align 16 dereferenceable(64) %p)
  br label %done
done:
  ret void
}
define i32 @f(i32 %x) {
  %a = alloca [16 x i32], align 16, addrspace(5)
  store i32 %x, ptr addrspace(5) %a
  %p = addrspacecast ptr addrspace(5) %a to ptr
  call void @mid(ptr %p)
  %r = load i32, ptr addrspace(5) %a
  ret i32 %r
}
