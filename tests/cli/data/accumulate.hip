// Each sum is a tied operand: `v_fmac_f32` reads the register that it writes.
extern "C" __attribute__((global)) void accumulate(const float *in, float *out, int steps) {
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  float sums[24] = {};
  for (int step = 0; step < steps; step++, in += 64 * 24) {
    _Pragma("unroll") for (int k = 0; k < 24; k++) sums[k] += in[lane + 64 * k] * in[k];
  }
  _Pragma("unroll") for (int k = 0; k < 24; k++) out[lane + 64 * k] = sums[k];
}
