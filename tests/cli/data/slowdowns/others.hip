// With -DSLOW, each kernel gets the slowdown that it is named after.
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#ifdef SLOW
#define PICK(fast, slow) slow
#else
#define PICK(fast, slow) fast
#endif

KERNEL scattered_access(const float *__restrict__ in, float *__restrict__ out) {
  out[GROUP * 256 + THREAD] = in[PICK(GROUP * 256 + THREAD, GROUP + THREAD * 4096)];
}

KERNEL by_pitch(const float *__restrict__ in, float *__restrict__ out, int pitch) {
  out[GROUP * 256 + THREAD] = in[PICK(GROUP * pitch + THREAD, GROUP + THREAD * pitch)];
}

KERNEL slow_division(float *__restrict__ out, unsigned width) {
  PICK(unsigned, long) i = PICK(GROUP * 256, (long)GROUP * width) + THREAD, by = PICK(width, (long)width * 3);
  int sum = 0;
  for (int k = 0; k < 64; k++, i += 256) sum += (int)(i / by);
  out[GROUP * 256 + THREAD] = sum;
}

KERNEL waterfall_loop(float **rows, float *__restrict__ out) {
  float *row = rows[PICK(__builtin_amdgcn_readfirstlane(THREAD / 64), THREAD / 64)];
  auto buffer = __builtin_amdgcn_make_buffer_rsrc(row, 0, 1 << 20, 0);
  int sum = 0;
  for (int k = 0; k < 256; k++) sum += __builtin_amdgcn_raw_buffer_load_b32(buffer, THREAD * 4, k % 4 * 1024 + k / 4 * 4, 0);
  out[GROUP * 256 + THREAD] = sum;
}

KERNEL lost_scalar_load(const PICK(unsigned, unsigned short) *__restrict__ shape, unsigned *__restrict__ out) {
  unsigned sum = THREAD;
  for (int k = 0; k < 256; k++) sum *= shape[k * PICK(1, 2)];
  out[GROUP * 256 + THREAD] = sum;
}

KERNEL power(float *out, float exponent) {
  float base = out[THREAD], mantissa = __builtin_amdgcn_frexp_mantf(base);
  out[THREAD] = mantissa < 2 / 3.0f ? 2.0f : 1.0f;
  out[THREAD + 256] = base == 1 ? 1 : PICK(exponent, 3.0f);
}
