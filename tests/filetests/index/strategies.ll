; RUN: %opt -passes=wavefit-index -mcpu=gfx942 %s | FileCheck %s
; The arguments of a function are divergent unless they are inreg.
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @divergent(
; CHECK-COUNT-3: icmp
; CHECK-NOT: icmp
; CHECK: ret
define float @divergent(<8 x float> %v, i32 %i) {
  %x = extractelement <8 x float> %v, i32 %i
  ret float %x
}

; llc's indexed move beats any tree.
; CHECK-LABEL: @uniform(
; CHECK-NEXT: extractelement <16 x float> %v, i32 %i
define float @uniform(<16 x float> %v, i32 inreg %i) {
  %x = extractelement <16 x float> %v, i32 %i
  ret float %x
}

; The write needs a compare for each lane, and the read can share them.
; CHECK-LABEL: @read_and_write(
; CHECK-NEXT: extractelement <8 x i32> %v, i32 %i
define <8 x i32> @read_and_write(<8 x i32> %v, i32 %i) {
  %x = extractelement <8 x i32> %v, i32 %i
  %y = add i32 %x, 1
  %w = insertelement <8 x i32> %v, i32 %y, i32 %i
  ret <8 x i32> %w
}

; CHECK-LABEL: @known_bits(
; CHECK: icmp eq i32 %i, 4
; CHECK: icmp eq i32 %i, 6
; CHECK-NOT: icmp
; CHECK: ret
define <8 x i32> @known_bits(<8 x i32> %v, i32 noundef %n) {
  %bit = and i32 %n, 2
  %i = or i32 %bit, 4
  %w = insertelement <8 x i32> %v, i32 0, i32 %i
  ret <8 x i32> %w
}

; CHECK-LABEL: @chosen(
; CHECK-DAG: [[A:%.*]] = extractelement <8 x float> %v, i32 2
; CHECK-DAG: [[B:%.*]] = extractelement <8 x float> %v, i32 5
; CHECK: select i1 %c, float [[A]], float [[B]]
define float @chosen(<8 x float> %v, i1 %c) {
  %i = select i1 %c, i32 2, i32 5
  %x = extractelement <8 x float> %v, i32 %i
  ret float %x
}

; Without the freeze, one poison byte would spoil its whole word.
; CHECK-LABEL: @bytes(
; CHECK: [[FROZEN:%.*]] = freeze <32 x i8> %v
; CHECK: bitcast <32 x i8> [[FROZEN]] to <8 x i32>
define i8 @bytes(<32 x i8> %v, i32 %i) {
  %x = extractelement <32 x i8> %v, i32 %i
  ret i8 %x
}

; CHECK-LABEL: @wider_than_any_register(
; CHECK-COUNT-2: extractelement <16 x double> %{{.*}}, i32 %
define double @wider_than_any_register(<32 x double> %v, i32 inreg %i) "amdgpu-agpr-alloc"="0" {
  %x = extractelement <32 x double> %v, i32 %i
  ret double %x
}

; Without that attribute there are 64 VGPRs, and two parts of 32 would leave llc none.
; CHECK-LABEL: @shorter_parts(
; CHECK-COUNT-4: extractelement <8 x double> %{{.*}}, i32 %
define double @shorter_parts(<32 x double> %v, i32 inreg %i) {
  %x = extractelement <32 x double> %v, i32 %i
  ret double %x
}
