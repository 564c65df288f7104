; A switch that this LLVM lacks is an error.
; RUN: %llc -mcpu=gfx942 %s -o /dev/null
; At -O1 clang leaves this pass out, but still has it.
; RUN: %clang --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O1 -w -S %s -o /dev/null
; RUN: sed s/=true/-renamed=true/ %s | not %llc -mcpu=gfx942 -o /dev/null 2>&1 | grep 'the option `-amdgpu-use-amdgpu-trackers-renamed=true`, which LLVM .* lacks'
; RUN: sed s/slsr/renamed/ %s | not %llc -mcpu=gfx942 -o /dev/null 2>&1 | grep 'a pass `renamed` to skip, which LLVM .* lacks'
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @kernel() "wavefit-options"="-amdgpu-use-amdgpu-trackers=true" "wavefit-skip-passes"="slsr" {
  ret void
}
