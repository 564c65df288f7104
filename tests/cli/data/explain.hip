// Two kernels that use scratch memory for different reasons.
#define KERNEL extern "C" __attribute__((global)) void
#define THREAD __builtin_amdgcn_workitem_id_x()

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
    float x = in[step * 256 + THREAD];
#pragma unroll
    for (int k = 0; k < 160; k++) sums[k] = sums[k] * x + in[k];
  }
#pragma unroll
  for (int k = 0; k < 160; k++) state[k * 256 + THREAD] = sums[k];
}
