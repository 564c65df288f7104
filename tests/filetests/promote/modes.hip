// In CU mode a block of 1,024 threads shares two SIMDs, which halves a thread's registers.
// RUN: %clang %hip --offload-arch=gfx1030 -O3 -S %s -o - | FileCheck %s --check-prefix=WGP
// RUN: %clang %hip --offload-arch=gfx1030 -O3 -S %s -o - -mcumode -Wno-pass-failed | FileCheck %s --check-prefix=CU
// WGP: .private_segment_fixed_size: 0
// WGP: .vgpr_spill_count: 0
// CU: .vgpr_spill_count: 0
extern "C" __attribute__((global)) void sums(const int *in, double *out, int steps) {
  struct { float sum; int count; } low[16] = {}, high[16] = {};
  for (int s = 0; s < steps; s++) {
    int at = in[s * 1024 + __builtin_amdgcn_workitem_id_x()];
    low[at & 15].sum += out[s], low[at & 15].count++, high[at >> 4 & 15].sum += out[s], high[at >> 4 & 15].count++;
  }
  int at = in[__builtin_amdgcn_workitem_id_x()] & 15;
  out[__builtin_amdgcn_workitem_id_x()] = low[at].sum * low[at].count + high[at].sum * high[at].count;
}
