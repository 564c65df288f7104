; A loop with two entries, a switch with two edges to one phi, and dead code that refers to itself.
target triple = "amdgcn-amd-amdhsa"

define i32 @tangled(<8 x i32> %v, i32 %n, i1 %c) {
entry:
  %a = alloca [8 x i32], addrspace(5)
  store <8 x i32> %v, ptr addrspace(5) %a
  br i1 %c, label %left, label %right
left:
  %p = phi ptr addrspace(5) [ %a, %entry ], [ %q.next, %right ], [ %q.next, %right ], [ %self, %dead ]
  %p.next = getelementptr i32, ptr addrspace(5) %p, i32 1
  store i32 %n, ptr addrspace(5) %p
  br label %right
right:
  %q = phi ptr addrspace(5) [ %a, %entry ], [ %p.next, %left ]
  %q.next = getelementptr i32, ptr addrspace(5) %q, i32 2
  %x = load i32, ptr addrspace(5) %q
  switch i32 %x, label %exit [ i32 1, label %left
                               i32 2, label %left ]
dead:
  %self = getelementptr i32, ptr addrspace(5) %self, i32 1
  %either = select i1 %c, ptr addrspace(5) %a, ptr addrspace(5) %either
  %flat = getelementptr i8, ptr %flat, i64 4
  store ptr addrspace(5) %either, ptr %flat
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %a)
  br label %left
exit:
  ret i32 %x
}
