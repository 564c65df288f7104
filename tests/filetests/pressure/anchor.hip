// A sum of many loads that is first needed after a branch. The optimiser sinks the sum, and holds the loads.
// RUN: clang %hip --offload-arch=gfx942 -O3 -S %s -o - | FileCheck %s --check-prefix=STOCK
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -S %s -o - | FileCheck %s
// RUN: %clang %hip --offload-arch=gfx950 -O3 -Werror -S %s -o - | FileCheck %s
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -Rpass=wavefit-anchor -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: clang %hip --offload-arch=gfx942 -O3 -S -emit-llvm %s -o - | %opt -passes=wavefit >%t.ll
// RUN: for gpu in gfx700 gfx90a gfx1100 gfx1201; do sed 's/"target-cpu"="[^"]*" "target-features"="[^"]*"//' %t.ll | llc -mcpu=$gpu -verify-machineinstrs -o %t.s || exit; done
// RUN: diff <(%opt -passes=wavefit <%t.ll) <(%opt -passes=no-op-module <%t.ll)
#define LANE __builtin_amdgcn_workitem_id_x()
#define KERNEL extern "C" __attribute__((global)) void

template <int Terms, typename T> __attribute__((device)) void masked_sum(const T *in, const T *mask, T *out) {
  __attribute__((shared)) T tile[Terms * 64];
  _Pragma("nounroll") for (int k = 0; k < Terms; k++) tile[k * 64 + LANE] = in[k * 64 + LANE];
  __builtin_amdgcn_s_barrier();
  T sum = 0;
  _Pragma("unroll") for (int k = 0; k < Terms; k++) sum = sum * sum + tile[k * 64 + (LANE ^ 1)];
  if (mask) out[LANE + 64] = mask[LANE];
  out[LANE] = sum;
}

// STOCK-LABEL: {{^}}spills:
// STOCK: ScratchSize: {{[1-9]}}
// CHECK-LABEL: {{^}}spills:
// CHECK: ScratchSize: 0
// REMARK: anchor.hip:17:{{.*}} a computation stays beside its inputs, which frees 159 VGPRs sooner
KERNEL spills(const float *in, const float *mask, float *out) { masked_sum<160>(in, mask, out); }

// STOCK-LABEL: {{^}}loses_waves:
// STOCK: Occupancy: {{[4-6]}}
// CHECK-LABEL: {{^}}loses_waves:
// CHECK: Occupancy: 8
KERNEL loses_waves(const _Float16 *in, const _Float16 *mask, _Float16 *out) { masked_sum<80>(in, mask, out); }

// With registers to spare, the code is stock's.
// CHECK-LABEL: {{^}}roomy:
// CHECK-NOT: ASMSTART
// CHECK: Occupancy: 8
KERNEL roomy(const float *in, const float *mask, float *out) { masked_sum<24>(in, mask, out); }
