; The files beside this one were written from it by the released wavefit, commit 87f2c47:
;   wavefit compile kernels.ll --stock -o kernels.hsaco
;   wavefit compile kernels.ll --stock -o gfx1030.hsaco --target gfx1030
;   wavefit check kernels.hsaco --baseline baseline.json --update
;   wavefit report kernels.hsaco gfx1030.hsaco --format json > report.json
; Every later release must open them, and pass the code that they describe.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [4700 x i8] poison, align 4

define amdgpu_kernel void @many_sgprs() "amdgpu-flat-work-group-size"="1,256" {
  call void asm sideeffect "", "~{s95}"()
  ret void
}

define amdgpu_kernel void @large_groups() {
  call void asm sideeffect "", "~{v71}"()
  ret void
}

define amdgpu_kernel void @small_groups() "amdgpu-flat-work-group-size"="1,64" {
  call void asm sideeffect "; $0", "s"(ptr addrspace(3) @tile)
  ret void
}
