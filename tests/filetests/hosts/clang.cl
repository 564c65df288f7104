// RUN: %clang -target amdgcn-amd-amdhsa -mcpu=gfx950 -nogpulib -O2 -S %s -o - | FileCheck %s
// RUN: clang -target amdgcn-amd-amdhsa -mcpu=gfx950 -nogpulib -O2 -S %s -o - | not FileCheck %s
// CHECK: .amdhsa_kernel lookup
// CHECK-NEXT: .amdhsa_group_segment_fixed_size 0
// CHECK-NEXT: .amdhsa_private_segment_fixed_size 0
typedef struct { float weight; int id; } Entry;

kernel void lookup(global Entry *io, int i, int j) {
  Entry entries[8];
  for (int k = 0; k < 8; k++) entries[k] = io[k];
  entries[i].id = 0;
  io[0] = entries[j];
}
