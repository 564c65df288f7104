// Kernels that wait for memory, for `wavefit tune`. Their LDS leaves a SIMD two waves, so what hides
// the waiting has to be loads that overlap.
#define KERNEL extern "C" __attribute__((global)) __attribute__((amdgpu_flat_work_group_size(1, 256))) void
#define LANE __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()

KERNEL look_up(const unsigned *keys, const float *values, float *out, int count, int stride) {
  __attribute__((shared)) float table[8192];
  table[LANE] = values[LANE];
  __builtin_amdgcn_s_barrier();
  float sum = 0;
  for (int at = BLOCK * 256 + LANE; at < count * stride; at += stride) sum += table[keys[at] % 256 + LANE];
  out[BLOCK * 256 + LANE] = sum;
}

KERNEL copy(const float *in, float *out) { out[BLOCK * 256 + LANE] = in[BLOCK * 256 + LANE]; }
