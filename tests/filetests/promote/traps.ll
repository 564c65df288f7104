; The known ways to get promotion wrong. Each function is promoted while its indices are unknown.
; Then @run inlines it with constant arguments, and LLVM folds the result to a number.
; RUN: %opt -passes=wavefit %s -o %t.ll && not grep '= alloca' %t.ll
; RUN: opt -O2 -S %t.ll | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

@counting = private addrspace(4) constant [8 x i32] [i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17]

define internal i32 @chain(i32 %row, i32 %column) {
  %a = alloca [2 x [4 x i32]], addrspace(5)
  call void @llvm.memcpy.p5.p4.i32(ptr addrspace(5) %a, ptr addrspace(4) @counting, i32 32, i1 false)
  %r = getelementptr [4 x i32], ptr addrspace(5) %a, i32 %row
  %c = getelementptr i32, ptr addrspace(5) %r, i32 %column
  %next = getelementptr i8, ptr addrspace(5) %c, i32 4
  %x = load i32, ptr addrspace(5) %next
  ret i32 %x
}

define internal i32 @signed(i8 %back, i1 %one_more) {
  %a = alloca i32, i64 8, addrspace(5)
  call void @llvm.memcpy.p5.p4.i32(ptr addrspace(5) %a, ptr addrspace(4) @counting, i32 32, i1 false)
  %end = getelementptr inbounds i32, ptr addrspace(5) %a, i32 7
  %p = getelementptr inbounds i32, ptr addrspace(5) %end, i8 %back
  %q = getelementptr inbounds i32, ptr addrspace(5) %p, i1 %one_more
  %x = load i32, ptr addrspace(5) %q
  ret i32 %x
}

; Without inbounds, a stride of 12 can wrap to any multiple of 4.
define internal i32 @wrapping(i32 %i) {
  %a = alloca [8 x i32], addrspace(5)
  call void @llvm.memcpy.p5.p4.i32(ptr addrspace(5) %a, ptr addrspace(4) @counting, i32 32, i1 false)
  %p = getelementptr [3 x i32], ptr addrspace(5) %a, i32 %i
  %x = load i32, ptr addrspace(5) %p
  ret i32 %x
}

define internal i32 @nested(i32 %i) {
  %a = alloca [8 x i32], addrspace(5)
  call void @llvm.memcpy.p5.p4.i32(ptr addrspace(5) %a, ptr addrspace(4) @counting, i32 32, i1 false)
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
  store i32 5, ptr addrspace(5) %p
  %j = load i32, ptr addrspace(5) %p
  %q = getelementptr i32, ptr addrspace(5) %a, i32 %j
  %x = load i32, ptr addrspace(5) %q
  ret i32 %x
}

define internal i32 @padded(i32 %i) {
  %flags = alloca [4 x i1], addrspace(5)
  %odd = alloca [4 x i24], addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %flags, i8 0, i32 4, i1 false)
  call void @llvm.memcpy.p5.p4.i32(ptr addrspace(5) %odd, ptr addrspace(4) @counting, i32 16, i1 false)
  %f = getelementptr i1, ptr addrspace(5) %flags, i32 %i
  store i1 true, ptr addrspace(5) %f
  %third = getelementptr i8, ptr addrspace(5) %flags, i32 2
  %set = load i1, ptr addrspace(5) %third
  %o = getelementptr i24, ptr addrspace(5) %odd, i32 %i
  %narrow = load i24, ptr addrspace(5) %o
  %x = zext i24 %narrow to i32
  %y = select i1 %set, i32 %x, i32 0
  ret i32 %y
}

define internal i32 @filled_pointers(i32 %i) {
  %a = alloca [4 x ptr addrspace(3)], addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %a, i8 1, i32 16, i1 false)
  %p = getelementptr ptr addrspace(3), ptr addrspace(5) %a, i32 %i
  %x = load ptr addrspace(3), ptr addrspace(5) %p
  %y = ptrtoint ptr addrspace(3) %x to i32
  ret i32 %y
}

define internal i32 @poison_neighbour(i32 %i, i8 %bad) {
  %a = alloca [8 x i8], addrspace(5)
  store i64 u0x0807060504030201, ptr addrspace(5) %a
  %p = getelementptr i8, ptr addrspace(5) %a, i32 %i
  store i8 %bad, ptr addrspace(5) %p
  %q = getelementptr i8, ptr addrspace(5) %p, i32 1
  %x = load i8, ptr addrspace(5) %q
  %y = zext i8 %x to i32
  ret i32 %y
}

define internal i32 @straddling(i32 %i) {
  %a = alloca [8 x i8], addrspace(5)
  store i64 u0x0807060504030201, ptr addrspace(5) %a
  %p = getelementptr i8, ptr addrspace(5) %a, i32 %i
  store i16 u0x0a09, ptr addrspace(5) %p, align 1
  %q = getelementptr i8, ptr addrspace(5) %p, i32 -1
  %x = load i32, ptr addrspace(5) %q, align 1
  ret i32 %x
}

define internal i32 @unused_out_of_range(i32 %i) {
  %v = load <8 x i32>, ptr addrspace(4) @counting
  %x = extractelement <8 x i32> %v, i32 %i
  %inside = icmp ult i32 %i, 8
  %y = select i1 %inside, i32 %x, i32 99
  ret i32 %y
}

; The second array is free only once the table of pointers is gone.
define internal i32 @table_of_arrays(i32 %which, i32 %i) {
  %a = alloca [4 x i32], addrspace(5)
  %b = alloca [4 x i32], addrspace(5)
  %table = alloca [2 x ptr addrspace(5)], addrspace(5)
  store <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr addrspace(5) %a
  store <4 x i32> <i32 5, i32 6, i32 7, i32 8>, ptr addrspace(5) %b
  store ptr addrspace(5) %a, ptr addrspace(5) %table
  %second = getelementptr i8, ptr addrspace(5) %table, i32 4
  store ptr addrspace(5) %b, ptr addrspace(5) %second
  %entry = getelementptr inbounds ptr addrspace(5), ptr addrspace(5) %table, i32 %which
  %array = load ptr addrspace(5), ptr addrspace(5) %entry
  %p = getelementptr inbounds i32, ptr addrspace(5) %array, i32 %i
  %x = load i32, ptr addrspace(5) %p
  ret i32 %x
}

declare void @see(i32)

define void @run() {
  ; CHECK: @see(i32 17)
  %1 = call i32 @chain(i32 1, i32 2)
  call void @see(i32 %1)
  ; CHECK-NEXT: @see(i32 13)
  %2 = call i32 @signed(i8 -3, i1 true)
  call void @see(i32 %2)
  ; CHECK-NEXT: @see(i32 11)
  %3 = call i32 @wrapping(i32 u0xAAAAAAAB)
  call void @see(i32 %3)
  ; CHECK-NEXT: @see(i32 15)
  %4 = call i32 @nested(i32 1)
  call void @see(i32 %4)
  ; CHECK-NEXT: @see(i32 12)
  %5 = call i32 @padded(i32 2)
  call void @see(i32 %5)
  ; CHECK-NEXT: @see(i32 [[#0x01010101]])
  %6 = call i32 @filled_pointers(i32 3)
  call void @see(i32 %6)
  ; CHECK-NEXT: @see(i32 3)
  %7 = call i32 @poison_neighbour(i32 1, i8 poison)
  call void @see(i32 %7)
  ; CHECK-NEXT: @see(i32 [[#0x060a0903]])
  %8 = call i32 @straddling(i32 3)
  call void @see(i32 %8)
  ; CHECK-NEXT: @see(i32 99)
  %9 = call i32 @unused_out_of_range(i32 40)
  call void @see(i32 %9)
  ; CHECK-NEXT: @see(i32 7)
  %10 = call i32 @table_of_arrays(i32 1, i32 2)
  call void @see(i32 %10)
  ret void
}
