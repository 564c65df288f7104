; RUN: %opt -mcpu=gfx942 -passes=wavefit-fill -pass-remarks-missed=wavefit %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=WHY
; RUN: FileCheck %s < %t.ll && %llc -mcpu=gfx942 %t.ll -o - | FileCheck %s --check-prefix=ISA
target triple = "amdgcn-amd-amdhsa"

; ISA-LABEL: {{^}}global:
; ISA: global_store_dwordx4
; ISA: global_store_byte
define void @global(ptr addrspace(1) %p, i8 %byte, i64 %n) {
  call void @llvm.memset.p1.i64(ptr addrspace(1) %p, i8 %byte, i64 %n, i1 false)
  ret void
}

; ISA-LABEL: {{^}}long_constant:
; ISA: global_store_dwordx4
; ISA-NOT: global_store_byte
; ISA: s_setpc
define void @long_constant(ptr addrspace(1) %p) {
  call void @llvm.memset.p1.i64(ptr addrspace(1) align 4 %p, i8 0, i64 1028, i1 false)
  ret void
}

; Words go first, until the wide stores are aligned.
; CHECK-LABEL: @lds(
; CHECK: ptrtoint
; CHECK: store i32 0, {{.*}} align 4
; CHECK: store <4 x i32> {{.*}} align 16
; CHECK: store i32 0, {{.*}} align 4
define void @lds(ptr addrspace(3) %p, i32 %words) {
  %n = shl i32 %words, 2
  call void @llvm.memset.p3.i32(ptr addrspace(3) align 4 %p, i8 0, i32 %n, i1 false)
  ret void
}

; WHY: it is volatile, or fills a buffer
; WHY: its private array is small, or its start is not known to be aligned
; CHECK-LABEL: @left_alone(
; CHECK-COUNT-4: call void @llvm.memset
define void @left_alone(ptr addrspace(1) %p, ptr addrspace(5) %own, i32 %n) {
  %short = and i32 %n, 15
  call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 0, i32 %short, i1 false)
  call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 0, i32 1024, i1 false)
  call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 0, i32 %n, i1 true)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %own, i8 0, i32 %n, i1 false)
  ret void
}

; WHY: wider stores would need registers that the launch bounds do not allow
define amdgpu_kernel void @full(ptr addrspace(1) %p, i32 %n) "amdgpu-waves-per-eu"="8" {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <60 x i32>, ptr addrspace(1) %p, i32 %thread
  %held = load volatile <60 x i32>, ptr addrspace(1) %own
  call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 0, i32 %n, i1 false)
  store volatile <60 x i32> %held, ptr addrspace(1) %own
  ret void
}
