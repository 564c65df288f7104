// Kernels with no scratch that run below full occupancy on gfx942, for `wavefit registers` and
// `wavefit tune`. No one compiler setting suits all three.
#define KERNEL extern "C" __attribute__((global)) __attribute__((amdgpu_flat_work_group_size(1, 256))) void
#define DEVICE static inline __attribute__((device))
#define LANE __builtin_amdgcn_workitem_id_x()
#define UNROLL _Pragma("unroll")

DEVICE float blend(const float *weights, const float *samples) {
  float sum = 0;
  UNROLL for (int k = 0; k < 40; k++) sum += weights[k] * samples[k];
  return sum;
}

KERNEL two_phases(const float *in, float *out, int steps) {
  float weights[40], small = 0;
  for (int s = 0; s < steps; s++) small += in[s * 256 + LANE];
  UNROLL for (int k = 0; k < 40; k++) weights[k] = in[k * 256 + LANE] * small;
  for (int s = 0; s < steps; s++) {
    float samples[40];
    UNROLL for (int k = 0; k < 40; k++) samples[k] = in[(s * 40 + k) * 256 + LANE];
    float mean = blend(weights, samples);
    UNROLL for (int k = 0; k < 40; k++) weights[k] += mean * samples[k];
  }
  UNROLL for (int k = 0; k < 40; k++) out[k * 256 + LANE] = weights[k];
}

KERNEL eager_loads(const double *in, double *out, int stride) {
  double sum = 0;
  UNROLL for (int k = 0; k < 64; k++) sum += in[k * stride + LANE] * in[(k + 64) * stride + LANE];
  out[LANE] = sum;
}

KERNEL hoisted_addresses(const float *in, float *out, int steps, int stride) {
  float acc[24] = {};
  for (int s = 0; s < steps; s++)
    UNROLL for (int k = 0; k < 24; k++) acc[k] += in[(long)k * stride * (LANE + 1) + s];
  UNROLL for (int k = 0; k < 24; k++) out[k * 256 + LANE] = acc[k];
}
