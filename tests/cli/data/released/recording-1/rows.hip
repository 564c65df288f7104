// `wavefit record` wrote the two files beside this from it. They are version 1 of the format, and must never be written again.
extern "C" __attribute__((global)) void rows(const int *lengths, const float *values, float *sums) {
  int row = __builtin_amdgcn_workitem_id_x();
  float sum = 0;
  for (int at = 0; at < lengths[row]; at++) sum += values[at * 64 + row];
  sums[row] = sum;
}

#ifndef KERNEL_ONLY
int main() {
  int lengths[64];
  for (int &length : lengths) length = 7;
  void *buffers[3];
  for (void *&buffer : buffers) hipMalloc(&buffer, 4096);
  hipMemcpy(buffers[0], lengths, sizeof lengths, hipMemcpyHostToDevice);
  for (int call = 0; call < 3; call++) rows<<<1, 64>>>((int *)buffers[0], (float *)buffers[1], (float *)buffers[2]);
}
#endif
