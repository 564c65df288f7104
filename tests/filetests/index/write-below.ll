; RUN: %opt -mcpu=gfx942 -passes='function(wavefit-index),inline,instcombine<no-verify-fixpoint>' %s | FileCheck %s
; The first write is out of range, and the later ones still define their lanes.
; CHECK-LABEL: @main
; CHECK-NEXT: ret i32 33
target triple = "amdgcn-amd-amdhsa"
define i32 @f(<16 x i32> %v, i32 %i, i32 %a, i32 %b, i32 %c) {
  %i1 = add i32 %i, 1
  %i2 = add i32 %i, 2
  %v0 = insertelement <16 x i32> %v, i32 %a, i32 %i
  %v1 = insertelement <16 x i32> %v0, i32 %b, i32 %i1
  %v2 = insertelement <16 x i32> %v1, i32 %c, i32 %i2
  %r = extractelement <16 x i32> %v2, i32 1
  ret i32 %r
}
define i32 @main() {
  %r = call i32 @f(<16 x i32> zeroinitializer, i32 -1, i32 11, i32 22, i32 33)
  ret i32 %r
}
