// A product of a banded matrix through rocSPARSE. It prints the bytes that the product must move.
#include <hip/hip_runtime_api.h>
#include <rocsparse/rocsparse.h>

#include <cstdio>
#include <vector>

template <class T> T *upload(const std::vector<T> &from) {
  T *to;
  hipMalloc((void **)&to, from.size() * sizeof(T));
  hipMemcpy(to, from.data(), from.size() * sizeof(T), hipMemcpyHostToDevice);
  return to;
}

int main() {
  const int rows = 1 << 18;
  std::vector<int> start{0}, column;
  for (int row = 0; row < rows; row++) {
    for (int k = 0; k < 16 + row % 17; k++) column.push_back((row + k) % rows);
    start.push_back(column.size());
  }
  std::vector<float> values(column.size(), 1), vector(rows, 1);
  rocsparse_handle handle;
  rocsparse_mat_descr matrix;
  if (rocsparse_create_handle(&handle) || rocsparse_create_mat_descr(&matrix)) return 1;
  float one = 1, zero = 0, *entries = upload(values), *x = upload(vector), *y = upload(vector);
  int *starts = upload(start), *columns = upload(column);
  for (int turn = 0; turn < 5; turn++)
    if (rocsparse_scsrmv(handle, rocsparse_operation_none, rows, rows, column.size(), &one, matrix, entries, starts, columns, nullptr, x, &zero, y))
      return 1;
  printf("%zu\n", 8 * column.size() + 12 * rows);
}
