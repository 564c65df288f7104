// A wave is given up only to end scratch traffic inside a loop, or for a raised size gate.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning:
// RUN: FileCheck %s < %t.s
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -mllvm -wavefit-max-elements=33 -S %s -o /dev/null
#define KERNEL(name) extern "C" __attribute__((global)) void name(const int *ix, double *out, int n)
#define LANE __builtin_amdgcn_workitem_id_x()
#define UNROLL _Pragma("unroll")

// WARN: warning: 'bins' (256 bytes) in 'straight' stays in memory: {{.*}} an occupancy of 8 allows 64; no loop uses it
// CHECK-LABEL: {{^}}straight:
// CHECK: Occupancy: 8
KERNEL(straight) {
  double bins[32] = {};
  UNROLL for (int k = 0; k < 3; k++) bins[ix[k * 64 + LANE]] += out[k];
  out[LANE] = bins[ix[LANE + 999]];
}

// CHECK-LABEL: {{^}}looped:
// CHECK: ScratchSize: 0
// CHECK: Occupancy: {{[67]}}
KERNEL(looped) {
  struct { float low[30], high[30]; } bins = {};
  for (int k = 0; k < n; k++) bins.low[ix[k * 64 + LANE] % 30u] += out[k], bins.high[ix[k + LANE] % 30u] += 1;
  out[LANE] = bins.low[ix[LANE + 999] % 30u] + bins.high[ix[LANE] % 30u];
}

// LDS allows only four waves, so the registers are there for the taking.
// CHECK-LABEL: {{^}}held_down_by_lds:
// CHECK: ScratchSize: 0
KERNEL(held_down_by_lds) {
  __attribute__((shared)) double tile[6000];
  tile[LANE] = out[LANE];
  double bins[32] = {};
  UNROLL for (int k = 0; k < 3; k++) bins[ix[k * 64 + LANE]] += tile[ix[k]];
  out[LANE] = bins[ix[LANE + 999]];
}
