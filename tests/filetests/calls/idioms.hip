// Small objects that are passed to functions which stay calls.
// RUN: for cpu in gfx942 gfx950; do %clang %hip --offload-arch=$cpu -O3 -g -Werror -S %s -o - | FileCheck %s || exit; done
// RUN: clang %hip --offload-arch=gfx942 -O3 -emit-llvm -c %s -o %t.bc && %opt -passes=wavefit %t.bc | %llc | FileCheck %s
// RUN: %opt -passes='lto<O2>' %t.bc | %llc | FileCheck %s
// Without the module pass, each kernel keeps its scratch.
// RUN: %opt -passes='function(wavefit)' %t.bc | llc | FileCheck %s --check-prefix=STOCK
// STOCK-NOT: .private_segment_fixed_size: 0
#define KERNEL extern "C" __attribute__((global)) void
#define CALLED __attribute__((device, noinline))
#define LANE __builtin_amdgcn_workitem_id_x()

CALLED static void minmax(const float *in, float *two) {
  two[0] = in[0] < in[1] ? in[0] : in[1];
  two[1] = in[0] < in[1] ? in[1] : in[0];
}

// CHECK-LABEL: {{^}}out_param:
// CHECK: minmax
// CHECK: s_swappc
// CHECK: ; ScratchSize: 0
KERNEL out_param(const float *in, float *out) {
  float two[2];
  minmax(in + 2 * LANE, two);
  out[LANE] = two[1] - two[0];
}

// Other files can see this one.
CALLED int count(int *bins, unsigned key) { return bins[key & 7]++; }

// CHECK-LABEL: {{^}}indexed:
// CHECK: s_swappc
// CHECK: ; ScratchSize: 0
KERNEL indexed(const unsigned *in, int *out, int steps) {
  int bins[8] = {};
  for (int s = 0; s < steps; s++)
    out[s * 256 + LANE] = count(bins, in[s * 256 + LANE]);
}

struct Hit {
  double distance;
  char kind;
  short face;
};

CALLED static bool nearer(Hit *best, const double *in) {
  if (!best || *in >= best->distance)
    return false;
  best->distance = *in;
  best->kind++;
  return true;
}

// CHECK-LABEL: {{^}}sometimes_written:
// CHECK: s_swappc
// CHECK: ; ScratchSize: 0
KERNEL sometimes_written(const double *in, double *out) {
  Hit best = {1e9, 0, 7};
  bool found = nearer(&best, in + LANE) + nearer(&best, in + 64 + LANE);
  out[LANE] = found ? best.distance + best.kind + best.face : 0;
}

CALLED static void add(float *to, const float *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] += from[i];
}

// CHECK-LABEL: {{^}}overlapping:
// CHECK: s_swappc
// CHECK: ; ScratchSize: 0
KERNEL overlapping(const float *in, float *out, int n) {
  float sums[6];
  for (int i = 0; i < 6; i++)
    sums[i] = in[i * 256 + LANE];
  add(sums + 1, sums, n);
  out[LANE] = sums[5];
}
