; The messages for the wavefit command are appended to one file, by opt and by llc.
; RUN: %opt -mcpu=gfx942 -passes='wavefit-inventory,wavefit' -wavefit-messages=%t.jsonl %s -o %t.ll
; RUN: %llc -mcpu=gfx942 -wavefit-messages=%t.jsonl %t.ll -o /dev/null
; RUN: FileCheck %s < %t.jsonl

; CHECK: {"object":{"function":"kept","label":"wavefit.0","variable":{"name":"table","location":null},"bytes":256,
; CHECK-SAME: "reason":"OverGate"
; CHECK-SAME: "elements":64
; CHECK: {"finding":{"severity":"warning","kind":"InMemory","function":"kept",
; CHECK: {"rewrote":"promoted"}
; CHECK: {"frame":{"function":"kept",
; CHECK-SAME: "max_threads":1024
; CHECK-SAME: {"kind":"alloca","alloca":"wavefit.0","variable":null,"offset":0,"bytes":256,"traffic":{"loads":1,"stores":1,
; CHECK-SAME: {"kind":"emergency",
; CHECK: {"frame":{"function":"promoted",
; CHECK-SAME: "slots":[]

target triple = "amdgcn-amd-amdhsa"

define i32 @kept(i32 %i, i32 %j) {
  %table = alloca [64 x i32], addrspace(5)
  %to = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %i
  store i32 %j, ptr addrspace(5) %to
  %from = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %j
  %x = load i32, ptr addrspace(5) %from
  ret i32 %x
}

define i32 @promoted(i32 %i, i32 %j) {
  %table = alloca [4 x i32], addrspace(5)
  %to = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %i
  store i32 %j, ptr addrspace(5) %to
  %from = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %j
  %x = load i32, ptr addrspace(5) %from
  ret i32 %x
}
