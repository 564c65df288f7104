; RUN: %opt -passes=wavefit-shuffle -pass-remarks-missed=wavefit %s 2>%t.txt | FileCheck %s
; RUN: FileCheck %s --check-prefix=WHY < %t.txt
target triple = "amdgcn-amd-amdhsa"

; A block's rows need not begin where a wave does, so a thread's number does not say its lane.
; WHY: its lanes are not known when it is compiled
; CHECK-LABEL: @by_thread(
; CHECK: bpermute
define i32 @by_thread(i32 %x) "target-cpu"="gfx942" {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %other = xor i32 %thread, 1
  %at = shl i32 %other, 2
  %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %x)
  ret i32 %y
}

; llc's options would decide whether lanes 32 and up exist.
; WHY: does not state its GPU and wave size
; CHECK-LABEL: @any_wave_size(
; CHECK: bpermute
define i32 @any_wave_size(i32 %x) "target-cpu"="gfx1100" {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %other = xor i32 %lane, 1
  %at = shl i32 %other, 2
  %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %x)
  ret i32 %y
}

; In a wave of 64, the low count alone is 32 in the whole upper half.
; WHY: nothing else on this GPU moves those lanes
; CHECK-LABEL: @low_count(
; CHECK: bpermute
define i32 @low_count(i32 %x) "target-cpu"="gfx942" {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %other = xor i32 %lane, 1
  %at = shl i32 %other, 2
  %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %x)
  ret i32 %y
}

; CHECK-LABEL: @token(
; CHECK: bpermute
define i32 @token(i32 %x) convergent "target-cpu"="gfx942" {
  %token = call token @llvm.experimental.convergence.entry()
  %y = call i32 @llvm.amdgcn.ds.bpermute(i32 0, i32 %x) [ "convergencectrl"(token %token) ]
  ret i32 %y
}

; llc would fold the move into a v_subrev, whose other operand the hardware moves.
; CHECK-LABEL: @subtracted(
; CHECK: [[MOVED:%.*]] = call i32 @llvm.amdgcn.update.dpp
; CHECK: asm "", "=v,0"(i32 [[MOVED]])
define i32 @subtracted(i32 %x) "target-cpu"="gfx1100" "target-features"="+wavefrontsize32" {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %other = xor i32 %lane, 1
  %at = shl i32 %other, 2
  %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %x)
  %difference = sub i32 %x, %y
  ret i32 %difference
}
