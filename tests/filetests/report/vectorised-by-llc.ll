; wavefit declines both arrays, the floats because the registers are full. llc then vectorises those.
; RUN: %opt -passes=wavefit -mcpu=gfx942 %s -o %t.ll 2>&1 | FileCheck %s --implicit-check-not=warning:
; RUN: llc -mcpu=gfx942 -stop-before=amdgpu-isel %t.ll -o - | FileCheck %s --check-prefix=LLC
; RUN: %opt -passes=wavefit-report %s | diff - <(opt -S %s)
; CHECK: warning: {{.*}}'pairs' (512 bytes) in 'crowded' stays in memory
; LLC-NOT: %floats = alloca
; LLC: %pairs = alloca
; LLC-NOT: %floats = alloca
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @crowded(ptr addrspace(1) %io, i32 %i, i32 %j) {
  %floats = alloca [8 x float], align 4, addrspace(5)
  %pairs = alloca [64 x {float, i32}], align 4, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr <128 x float>, ptr addrspace(1) %io, i32 %lane
  %many = load volatile <128 x float>, ptr addrspace(1) %row
  %x = load volatile float, ptr addrspace(1) %row
  %float.i = getelementptr inbounds float, ptr addrspace(5) %floats, i32 %i
  store float %x, ptr addrspace(5) %float.i
  %float.j = getelementptr inbounds float, ptr addrspace(5) %floats, i32 %j
  %y = load float, ptr addrspace(5) %float.j
  %pair.i = getelementptr inbounds {float, i32}, ptr addrspace(5) %pairs, i32 %i
  store float %y, ptr addrspace(5) %pair.i
  %pair.j = getelementptr inbounds {float, i32}, ptr addrspace(5) %pairs, i32 %j
  %z = load float, ptr addrspace(5) %pair.j
  store volatile <128 x float> %many, ptr addrspace(1) %row
  store float %z, ptr addrspace(1) %io
  ret void
}
