__attribute__((amdgpu_flat_work_group_size(1, 1024)))
kernel void accumulate(global const float *in, global float *out, int steps) {
  int thread = __builtin_amdgcn_workitem_id_x();
  float sums[180] = {0};
  for (int step = 0; step < steps; step++) {
    float x = in[step * 256 + thread];
    _Pragma("unroll") for (int k = 0; k < 180; k++) sums[k] = sums[k] * x + (k + 1);
  }
  _Pragma("unroll") for (int k = 0; k < 180; k++) out[k * 256 + thread] = sums[k];
}
