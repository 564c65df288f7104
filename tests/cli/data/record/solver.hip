// A closure, a sparse product and a loop that waits to converge. Each argument turns on one more habit of real programs.
#include "hip.h"
extern "C" {
int printf(const char *, ...), strcmp(const char *, const char *), atoi(const char *), raise(int);
void *malloc(unsigned long);
int hipCreateTextureObject(void *, void *, void *, void *);
}

const int ROWS = 1 << 18, WIDTH = 12;

template <class Body> __global__ void for_each(int count, Body body) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

// Rows have 1 to 23 entries, next to the diagonal.
extern "C" __global__ void product(int rows, const int *start, const int *column, const float *value, const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int at = start[row]; at < start[row + 1]; at++) sum += value[at] * x[column[at]];
  y[row] = sum;
}

extern "C" __global__ void test(const float *x, const float *y, int *is_done) { *is_done = x[0] == y[0]; }

template <class T> T *upload(const T *from, long count) {
  void *to;
  hipMalloc(&to, count * sizeof(T));
  if (from) hipMemcpy(to, from, count * sizeof(T), hipMemcpyHostToDevice);
  return (T *)to;
}

int main(int count, char **words) {
  auto says = [&](const char *word) { return count > 1 && !strcmp(words[1], word); };
  int block = says("block") ? atoi(words[2]) : 256, entries = 0;
  int *start = (int *)malloc(4 * (ROWS + 1)), *column = (int *)malloc(8 * WIDTH * ROWS);
  for (unsigned row = 0, seed = 1; row < ROWS; row++) {
    start[row] = entries, seed = seed * 1664525 + 1013904223;
    for (unsigned k = 0; k <= (seed >> 16) % (2 * WIDTH - 1); k++) column[entries++] = (row + k) % ROWS;
  }
  start[ROWS] = entries;
  printf("%d entries\n", entries);
  int *starts = upload(start, ROWS + 1), *columns = upload(column, entries), *is_done = upload<int>(nullptr, 1);
  float *values = upload((float *)column, entries), *x = upload<float>(nullptr, ROWS), *y = upload<float>(nullptr, ROWS);
  if (says("device")) for_each<<<ROWS / block, block>>>(ROWS, [=] __device__(int i) { starts[i] = WIDTH * i; });

  struct { float *data; void *on_host; int stride; } view = {x, start, 1};
  for (int turn = 0, has_converged = 0; !has_converged && (says("converge") || turn < 10); turn++) {
    product<<<ROWS / block, block>>>(ROWS, starts, columns, values, x, y);
    for_each<<<ROWS / block, block>>>(ROWS, [=] __device__(int i) { view.data[i * view.stride] += 0.5f * y[i]; });
    test<<<1, 1>>>(x, y, is_done);
    hipMemcpy(&has_converged, is_done, 4, hipMemcpyDeviceToHost);
    if (says("crash") && turn == 2) raise(11);
    if (says("texture") && turn == 2) hipCreateTextureObject(nullptr, nullptr, nullptr, nullptr);
  }
  return says("fail") ? 3 : 0;
}
