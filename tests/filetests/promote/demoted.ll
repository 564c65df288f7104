; A vector over a lowered gate goes to memory, with its index clamped: out of range, it was only poison.
; RUN: MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 %opt -passes='wavefit-promote<max-elements=12>' %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

; CHECK: alloca <16 x float>
; CHECK-COUNT-3: @llvm.umin.i32(i32 %{{.*}}, i32 15)
; CHECK: "target-features"="-promote-alloca"
define float @chained(<16 x float> %v, i32 %i, i32 %j) {
  %a = insertelement <16 x float> %v, float 0.0, i32 %i
  %b = insertelement <16 x float> %a, float 1.0, i32 %j
  %x = extractelement <16 x float> %b, i32 %i
  ret float %x
}
