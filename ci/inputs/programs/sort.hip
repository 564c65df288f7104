// A sort through rocPRIM.
#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>

#include <vector>

int main() {
  std::vector<unsigned> keys(1 << 22);
  for (size_t at = 0; at < keys.size(); at++) keys[at] = at * 2654435761u;
  unsigned *in, *out;
  void *room = nullptr;
  size_t bytes = 4 * keys.size(), room_bytes;
  return hipMalloc(&in, bytes) || hipMalloc(&out, bytes) || hipMemcpy(in, keys.data(), bytes, hipMemcpyHostToDevice) ||
         rocprim::radix_sort_keys(room, room_bytes, in, out, keys.size()) || hipMalloc(&room, room_bytes) ||
         rocprim::radix_sort_keys(room, room_bytes, in, out, keys.size());
}
