; llc folds part of an inbounds offset that is too large for the instruction. A base of ours would be a second one.
; RUN: %opt -mcpu=gfx942 -passes=wavefit -pass-remarks=wavefit -pass-remarks-missed=wavefit %s -o %t.bc 2>&1 | not grep .
; RUN: %llc %t.bc -o - | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: {{^}}far:
; CHECK-DAG: flat_store_dword [[BASE:v\[[0-9:]+\]]], v2 offset:104
; CHECK-DAG: flat_store_dword [[BASE]], v3 offset:304
define void @far(ptr %p, i32 %a, i32 %b) {
  %first = getelementptr inbounds i8, ptr %p, i64 4200
  %second = getelementptr inbounds i8, ptr %p, i64 4400
  store i32 %a, ptr %first
  store i32 %b, ptr %second
  ret void
}
