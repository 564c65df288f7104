// Each load is behind a condition of its own, and the sum waits at the end. An anchor on each step
// would give more waves, and make the loads wait for each other.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -fno-slp-vectorize -S %s -o %t.s && clang %hip --offload-arch=gfx942 -O3 -fno-slp-vectorize -S %s -o %t.stock.s
// RUN: FileCheck %s < %t.stock.s && cmp <(grep -v hip_cuid %t.s) <(grep -v hip_cuid %t.stock.s)
// RUN: clang %hip --offload-arch=gfx942 -O3 -fno-slp-vectorize -S -emit-llvm %s -o - | %opt -passes='wavefit-anchor<always>' | FileCheck %s --check-prefix=ASKED
// CHECK: ; Occupancy: {{[4-7]}}
// ASKED: asm sideeffect
typedef float float4 __attribute__((ext_vector_type(4)));
extern "C" __attribute__((global)) void resample(const float4 *in, float4 *out, int width, int size) {
  int x = __builtin_amdgcn_workitem_id_x();
  float4 pixels[18], sum = 0;
  _Pragma("unroll") for (int k = 0; k < 18; k++) {
    pixels[k] = 0;
    if (x + k * width < size) pixels[k] = in[x + k * width];
    sum += pixels[k];
  }
  if (x < width) out[x] = sum;
}
