// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o %t.s -Rpass-analysis=wavefit -Rpass-missed=wavefit-report -fno-caret-diagnostics 2>&1 | FileCheck %s
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o %t.s -foptimization-record-file=%t.yaml -foptimization-record-passes=wavefit-report
// RUN: cat %t*.yaml | FileCheck %s --check-prefix=YAML
// RUN: not %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o %t.s -mllvm -wavefit-deny 2>&1 | FileCheck %s --check-prefix=DENY
// RUN: clang %hip --offload-arch=gfx942 -O3 -g -S -emit-llvm %s -o %t.ll
// RUN: not %opt -passes='wavefit-report<deny>' %t.ll -o /dev/null 2>&1 | FileCheck %s --check-prefix=DENY
// RUN: %opt -passes=wavefit-report %t.ll | diff - <(opt -S %t.ll)
#define KERNEL extern "C" __attribute__((global)) void
#define LANE __builtin_amdgcn_workitem_id_x()

KERNEL promoted_by_llvm(float *io, int i) {
  float row[8];
  _Pragma("unroll") for (int k = 0; k < 8; k++) row[k] = io[LANE * 8 + k];
  // CHECK: remarks.hip:[[@LINE+1]]:{{.*}} remark: uniform run-time index into 'row' (32 bytes) in 'promoted_by_llvm' is served from registers
  io[LANE] = row[i];
}

KERNEL promoted_by_wavefit(float *io, int *ix) {
  float grid[4][4];
  __builtin_memcpy(grid, io + LANE * 16, sizeof grid);
  // CHECK: remarks.hip:[[@LINE+1]]:{{.*}} remark: divergent run-time index into 'grid' (64 bytes) in 'promoted_by_wavefit' is served from registers
  io[LANE] = grid[ix[LANE]][ix[LANE + 64]];
}

KERNEL too_large(float *io, int *ix) {
  float table[64];
  __builtin_memcpy(table, io + LANE * 64, sizeof table);
  table[3] = 0;
  // CHECK: remarks.hip:[[@LINE+3]]:{{.*}} remark: divergent run-time index into 'table' (256 bytes) in 'too_large' is served from memory
  // CHECK: remarks.hip:[[@LINE+2]]:{{.*}} warning: 'table' (256 bytes) in 'too_large' stays in memory: a run-time index can reach 64 elements
  // DENY: error: {{.*}}'table' (256 bytes) in 'too_large' stays in memory
  io[LANE] = table[ix[LANE]];
}

// YAML: --- !Failure
// YAML-NEXT: Pass: wavefit-report
// YAML-NEXT: Name: InMemory
// YAML: Variable: table
// YAML: Bytes: '256'
