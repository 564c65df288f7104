// Small private arrays, indexed at run time. This needs no HIP headers, so ROCm need not be installed.
#define __global__ __attribute__((global))
#define THREADS 65536 // in blocks of 256
#define ID (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())

struct Hit {
  float distance;
  int id;
};

// An array of structs, kept sorted. Stock LLVM leaves it in scratch.
__global__ void nearest_eight(const float *distances, Hit *out, int count) {
  Hit best[8];
  for (int k = 0; k < 8; k++) best[k] = {1e30f, -1};
  for (int id = 0; id < count; id++) {
    float distance = distances[id * THREADS + ID];
    if (distance >= best[7].distance) continue;
    int at = 7;
    for (; at > 0 && best[at - 1].distance > distance; at--) best[at] = best[at - 1];
    best[at] = {distance, id};
  }
  for (int k = 0; k < 8; k++) out[k * THREADS + ID] = best[k];
}

// Two run-time indices. Stock LLVM leaves this in scratch too.
__global__ void matrix_entry(const float *in, const int *row, const int *column, float *out) {
  float matrix[4][4];
#pragma unroll
  for (int k = 0; k < 16; k++) matrix[k / 4][k % 4] = in[ID * 16 + k];
  out[ID] = matrix[row[ID] & 3][column[ID] & 3];
}

// 64 elements are over the size gate of 32, so this array stays in memory, with a warning.
__global__ void histogram(const int *values, int *out, int count) {
  int bins[64] = {};
  for (int k = 0; k < count; k++) bins[values[k * THREADS + ID] & 63]++;
  for (int k = 0; k < 64; k++) out[k * THREADS + ID] = bins[k];
}
