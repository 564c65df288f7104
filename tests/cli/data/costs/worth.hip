#define KERNEL extern "C" __attribute__((global)) __attribute__((amdgpu_flat_work_group_size(1, 256))) void
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

KERNEL stream(const float *in, float *out) {
  for (unsigned k = 0; k < 8; k++) out[GROUP * 2048 + k * 256 + THREAD] = 3 * in[GROUP * 2048 + k * 256 + THREAD];
}

KERNEL scalar_modulo(const float *__restrict__ table, float *__restrict__ out, const unsigned long *__restrict__ sizes) {
  float sum = THREAD;
#pragma nounroll
  for (unsigned long k = 0; k < 256; k++) sum = sum * sum + (int)((k + (7ul << 40)) % sizes[k % 4]);
  out[GROUP * 256 + THREAD] = sum;
}

KERNEL misaligned(float *out) {
  typedef float Two __attribute__((ext_vector_type(2)));
  __attribute__((shared, aligned(16))) float row[1024];
  for (unsigned k = 0; k < 4; k++) row[k * 256 + THREAD] = k;
  __builtin_amdgcn_s_barrier();
  Two sum = {};
#pragma nounroll
  for (unsigned k = 0; k < 256; k++) {
    Two two;
    asm volatile("ds_read_b64 %0, %1\ns_waitcnt lgkmcnt(0)" : "=v"(two) : "v"((__attribute__((address_space(3))) float *)row + THREAD + k));
    sum += two;
  }
  out[GROUP * 256 + THREAD] = sum.x * sum.y;
}
