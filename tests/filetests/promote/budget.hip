// Four arrays of 32 floats don't fit in the 128 VGPRs of a 1,024-thread launch. The coldest gives way.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: FileCheck %s --check-prefix=ISA < %t.s
#define LANE __builtin_amdgcn_workitem_id_x()
struct Pair { float x, y; };

__attribute__((device, always_inline)) void work(Pair *io, const int *ix, int n) {
  Pair cold[16], a[16], b[16], c[16];
  __builtin_memcpy(cold, io + LANE * 64, sizeof cold);
  __builtin_memset(a, 0, sizeof a), __builtin_memset(b, 0, sizeof b), __builtin_memset(c, 0, sizeof c);
  for (int k = 0; k < n; k++) {
    int i = ix[k * 64 + LANE];
    a[i].x += 1, a[i].y += 2, b[i].x += 3, b[i].y += 4, c[i].x += 5, c[i].y += 6;
  }
  int j = ix[LANE];
  io[LANE] = {cold[j].x + a[j].x + b[j].x + c[j].x, cold[j].y + a[j].y + b[j].y + c[j].y};
}

// CHECK: warning: 'cold' (128 bytes) in 'unbounded' stays in memory: it is over the register budget: {{.*}} allow 128
extern "C" __attribute__((global)) void unbounded(Pair *io, const int *ix, int n) { work(io, ix, n); }

// No loop uses the cold array, so it may not cost the fourth wave.
// CHECK: warning: 'cold' (128 bytes) in 'four_waves' stays in memory: {{.*}} an occupancy of 4 allows 128
extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256)))
void four_waves(Pair *io, const int *ix, int n) { work(io, ix, n); }

// ISA-LABEL: {{^}}bounded:
// ISA: ScratchSize: 0
extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256), amdgpu_waves_per_eu(1, 3)))
void bounded(Pair *io, const int *ix, int n) { work(io, ix, n); }
