// Sums across a wave, with the index arithmetic of HIP's __shfl_xor and __shfl_down.
// RUN: for gpu in gfx803 gfx90a gfx942 gfx950; do %clang %hip --offload-arch=$gpu -O3 -S %s -o - | FileCheck %s --implicit-check-not=ds_bpermute || exit; done
// RUN: for gpu in gfx1030 gfx1100 gfx1201; do %clang %hip --offload-arch=$gpu -mwavefrontsize64 -O3 -S %s -o - | FileCheck %s --check-prefix=RDNA --implicit-check-not=ds_bpermute || exit; done
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Rpass-missed=wavefit -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=WHY
// WHY: a shuffle stays a ds_bpermute: nothing else on this GPU moves those lanes

// Only the step between the halves of the wave stays.
// CHECK-LABEL: {{^}}butterfly:
// CHECK: ds_bpermute
// CHECK: ds_swizzle_b32 {{.*}} offset:swizzle(SWAP,16)
// CHECK: v_add_f32_dpp {{.*}} row_ror:8 row_mask:0xf bank_mask:0xf bound_ctrl:1
// CHECK: v_mov_b32_dpp {{.*}} bank_mask:0x5 bound_ctrl:1
// CHECK: v_mov_b32_dpp {{.*}} bank_mask:0xa bound_ctrl:1
// CHECK: v_add_f32_dpp {{.*}} quad_perm:[2,3,0,1]
// CHECK: v_add_f32_dpp {{.*}} quad_perm:[1,0,3,2]
// CHECK-LABEL: {{^}}rows_of_16:
// CHECK: row_shl:8 row_mask:0xf bank_mask:0x3
// CHECK: row_shl:4 row_mask:0xf bank_mask:0x7
// CHECK: row_shl:2
// CHECK: row_shl:1

// RDNA-LABEL: {{^}}butterfly:
// RDNA: ds_bpermute
// RDNA: v_permlanex16_b32 {{.*}} op_sel:[0,1]
// RDNA: row_xmask:4
#include "../short.h"

DEVICE inline int lane() { return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)); }
DEVICE inline float from(int source, float x) { return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(source << 2, __builtin_bit_cast(int, x))); }
DEVICE inline float across(float x, int mask, int width) { return from((lane() ^ mask) >= ((lane() + width) & ~(width - 1)) ? lane() : lane() ^ mask, x); }
DEVICE inline float down(float x, int by, int width) { return from((lane() & (width - 1)) + by >= width ? lane() : lane() + by, x); }

KERNEL butterfly(float *data) {
  float x = data[ID];
  _Pragma("unroll") for (int mask = 32; mask; mask /= 2) x += across(x, mask, 64);
  data[ID] = x;
}

KERNEL rows_of_16(float *data) {
  float x = data[ID];
  _Pragma("unroll") for (int by = 8; by; by /= 2) x += down(x, by, 16);
  data[ID] = x;
}
