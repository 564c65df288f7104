// The size gate, on an array that is filled at run time and read once.
// RUN: for cpu in gfx942 gfx950; do clang %hip --offload-arch=$cpu -O3 -Xclang -disable-llvm-passes -emit-llvm -c %s -o - | opt -O2 -o %t.bc && %opt -passes=wavefit %t.bc | %llc | FileCheck %s --check-prefixes=CHECK,DEFAULT || exit; done
// RUN: %opt -passes='wavefit<max-elements=64>' %t.bc | %llc | FileCheck %s --check-prefixes=CHECK,RAISED
// RUN: %opt -passes='wavefit-promote<max-elements=64>' %t.bc | llc | FileCheck %s --check-prefixes=CHECK,RAISED
// A lowered gate binds whether or not LLVM has made its own vectors first.
// RUN: %opt -passes='wavefit<max-elements=8>' %t.bc | %llc | FileCheck %s --check-prefixes=CHECK,LOWERED
// RUN: %clang %hip --offload-arch=gfx942 -O3 -mllvm -wavefit-max-elements=8 -S %s -o - | FileCheck %s --check-prefixes=CHECK,LOWERED
#define LANE __builtin_amdgcn_workitem_id_x()
#define ONE_READ(name, type, count)                                                          \
  extern "C" __attribute__((global)) void name(const type *in, const int *ix, type *out) {   \
    type a[count];                                                                           \
    _Pragma("unroll") for (int k = 0; k < count; k++) a[k] = in[LANE * count + k];           \
    out[LANE] = a[ix[LANE]];                                                                 \
  }

// CHECK-LABEL: {{^}}floats4:
// CHECK: ScratchSize: 0
ONE_READ(floats4, float, 4)

// CHECK-LABEL: {{^}}floats8:
// CHECK: ScratchSize: 0
ONE_READ(floats8, float, 8)

// CHECK-LABEL: {{^}}floats16:
// DEFAULT: ScratchSize: 0
// LOWERED: scratch_load_dword
// CHECK: LDSByteSize: 0
ONE_READ(floats16, float, 16)

// CHECK-LABEL: {{^}}floats32:
// DEFAULT: ScratchSize: 0
// LOWERED: scratch_load_dword
// CHECK: LDSByteSize: 0
ONE_READ(floats32, float, 32)

// CHECK-LABEL: {{^}}floats33:
// DEFAULT: scratch_load_dword
// RAISED: ScratchSize: 0
ONE_READ(floats33, float, 33)

// CHECK-LABEL: {{^}}floats64:
// DEFAULT-COUNT-16: scratch_store_dwordx4
// DEFAULT-NOT: scratch_store
// DEFAULT: scratch_load_dword
// DEFAULT-NOT: scratch_load
// RAISED: ScratchSize: 0
ONE_READ(floats64, float, 64)

// CHECK-LABEL: {{^}}doubles32:
// DEFAULT: ScratchSize: 0
ONE_READ(doubles32, double, 32)

// Narrow elements count by the register.
// CHECK-LABEL: {{^}}halves64:
// DEFAULT: ScratchSize: 0
ONE_READ(halves64, _Float16, 64)

// CHECK-LABEL: {{^}}bytes32:
// CHECK: ScratchSize: 0
ONE_READ(bytes32, char, 32)

// CHECK-LABEL: {{^}}bytes132:
// DEFAULT: scratch_load_ubyte
ONE_READ(bytes132, char, 132)
