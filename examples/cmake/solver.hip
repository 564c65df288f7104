// Chemistry on a mesh: at each step every cell mixes with its neighbours, and then its species react.
#include "hip.h"

const int CELLS = 1 << 18, SPECIES = 12, STEPS = 200, BLOCK = 256;

// The mesh is a sparse matrix, in compressed rows.
__global__ void mix(const int *start, const int *neighbour, const float *heat, float *mixed) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int at = start[cell]; at < start[cell + 1]; at++) sum += heat[neighbour[at]];
  mixed[cell] = sum / (start[cell + 1] - start[cell]);
}

__global__ void react(const float *rates, const float *mixed, float *amounts, float *heat, int substeps) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  float rate[SPECIES][SPECIES], amount[SPECIES];
#pragma unroll
  for (int i = 0; i < SPECIES; i++) {
    amount[i] = amounts[i * CELLS + cell];
    for (int j = 0; j < SPECIES; j++) rate[i][j] = rates[i * SPECIES + j] * mixed[cell];
  }
  for (int substep = 0; substep < substeps; substep++)
#pragma unroll
    for (int i = 0; i < SPECIES; i++)
      for (int j = 0; j < SPECIES; j++) amount[i] += rate[i][j] * amount[j];
  for (int i = 0; i < SPECIES; i++) amounts[i * CELLS + cell] = amount[i];
  heat[cell] = amount[0];
}

template <class T> T *on_gpu(long count, const T *from = nullptr) {
  void *to;
  if (hipMalloc(&to, count * sizeof(T)) || (from ? hipMemcpy(to, from, count * sizeof(T), hipMemcpyHostToDevice) : hipMemset(to, 0, count * sizeof(T))))
    __builtin_trap();
  return (T *)to;
}

int main() {
  static int start[CELLS + 1], neighbour[8 * CELLS];
  for (int cell = 0; cell < CELLS; cell++) {
    start[cell + 1] = start[cell] + 4 + cell % 5;
    for (int at = start[cell]; at < start[cell + 1]; at++) neighbour[at] = (cell + at - start[cell]) % CELLS;
  }
  int *starts = on_gpu(CELLS + 1, start), *neighbours = on_gpu(start[CELLS], neighbour);
  float *heat = on_gpu<float>(CELLS), *mixed = on_gpu<float>(CELLS);
  float *rates = on_gpu<float>(SPECIES * SPECIES), *amounts = on_gpu<float>(SPECIES * CELLS);
  for (int step = 0; step < STEPS; step++) {
    mix<<<CELLS / BLOCK, BLOCK>>>(starts, neighbours, heat, mixed);
    react<<<CELLS / BLOCK, BLOCK>>>(rates, mixed, amounts, heat, 20);
  }
}
