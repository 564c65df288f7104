; RUN: %opt -mcpu=gfx942 -passes=wavefit-calls %s | FileCheck %s
; RUN: %opt -mcpu=gfx942 -passes=wavefit %s | FileCheck %s --check-prefix=WHOLE --implicit-check-not=alloca
; RUN: %opt -passes='wavefit<deny;max-elements=8>' -print-pipeline-passes %s | grep -F 'wavefit-calls<max-elements=8>,'
; RUN: not %opt -passes='function(wavefit-calls)' %s
; RUN: %opt -passes=wavefit-calls -wavefit-messages=%t.messages %s && grep -i rewrote %t.messages
; RUN: awk '{ print } /^then:/ { for (n = 0; n < 16000; n++) print "store i32 0, ptr null" }' %s | %opt -passes=wavefit-calls -pass-remarks-missed=wavefit 2>&1 | grep 'is too long to copy'
; WHOLE: define
target triple = "amdgcn-amd-amdhsa"

; Word 0 is read, word 1 is always written, word 2 is untouched and word 3 may be written.
; The original stays for other modules.
; CHECK-LABEL: define zeroext i1 @mixed(ptr
; CHECK-LABEL: define internal noundef { i32, i32, i1 } @mixed.wavefit(i1 %c, i32 noundef %0, i32 noundef %1)
; CHECK-NOT: invariant
define zeroext i1 @mixed(ptr addrspace(5) %p, i1 returned %c) {
  %x = load i32, ptr addrspace(5) %p, !invariant.load !{}
  %second = getelementptr inbounds i32, ptr addrspace(5) %p, i32 1
  store i32 %x, ptr addrspace(5) %second
  br i1 %c, label %then, label %exit
then:
  %last = getelementptr inbounds i32, ptr addrspace(5) %p, i32 3
  store i32 %x, ptr addrspace(5) %last
  br label %exit
exit:
  ret i1 %c
}

; Two objects of different sizes share one copy. The store after the call needs a live object.
; CHECK-LABEL: define i1 @two_objects(
; CHECK-NOT: lifetime
; CHECK-COUNT-2: call { i32, i32, i1 } @mixed.wavefit(
define i1 @two_objects(i1 %c) {
  %a = alloca [4 x i32], addrspace(5)
  %b = alloca [100 x i32], addrspace(5)
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %a)
  %inside = getelementptr inbounds i32, ptr addrspace(5) %b, i32 50
  %first = call zeroext i1 @mixed(ptr addrspace(5) %a, i1 %c)
  %second = call zeroext i1 @mixed(ptr addrspace(5) %inside, i1 %first)
  ret i1 %second
}

; An internal function gives way to its copy. Its two arguments still point into one object.
; CHECK-LABEL: define internal noundef { i32 } @inner(i32 noundef %0, i32 noundef %1)
; CHECK: alloca [8 x i8]
; CHECK-NOT: alloca
; CHECK-NOT: tail
define internal void @inner(ptr sret(i32) %to, ptr %from) {
  tail call void @llvm.memmove.p0.p0.i32(ptr %to, ptr %from, i32 4, i1 false)
  %old = load i32, ptr %to
  ret void
}

; CHECK-LABEL: define internal noundef { i32 } @outer(i32 noundef %0, i32 noundef %1)
; CHECK: = call { i32 } @inner(
define internal void @outer(ptr %p) {
  %next = getelementptr inbounds i32, ptr %p, i64 1
  tail call void @inner(ptr sret(i32) %next, ptr %p)
  ret void
}

; CHECK-LABEL: define i64 @levels(
; CHECK: call { i32 } @outer(
define i64 @levels(i64 %x) {
  %a = alloca i64, addrspace(5)
  store i64 %x, ptr addrspace(5) %a
  %flat = addrspacecast ptr addrspace(5) %a to ptr
  call void @outer(ptr %flat)
  %y = load i64, ptr addrspace(5) %a
  ret i64 %y
}
