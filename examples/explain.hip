// Two kernels that use scratch memory for different reasons: wavefit explain examples/explain.hip
#define KERNEL extern "C" __attribute__((global)) void
#define THREAD (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x()) // for up to 256 blocks of 256

struct Hit { float distance; int id; };

KERNEL nearest(const Hit *in, const int *choice, float *out) {
  Hit hits[8];
  for (int k = 0; k < 8; k++) hits[k] = in[THREAD * 8 + k];
  int i = choice[THREAD] & 7;
  out[THREAD] = hits[i].distance * hits[(i + 3) & 7].id;
}

KERNEL recurrence(const float *in, float *state, int steps) {
  float sums[160] = {};
  for (int step = 0; step < steps; step++) {
    float x = in[step * 65536 + THREAD];
#pragma unroll
    for (int k = 0; k < 160; k++) sums[k] = sums[k] * x + in[k];
  }
#pragma unroll
  for (int k = 0; k < 160; k++) state[k * 65536 + THREAD] = sums[k];
}
