// A kernel whose spills the passes can neither end nor halve is built exactly as stock builds it.
// RUN: clang %hip --offload-arch=gfx942 -O3 -I%root -S %s -o - | grep -v hip_cuid > %t.s && FileCheck %s < %t.s
// RUN: %clang %hip --offload-arch=gfx942 -O3 -I%root -S %s -o - | grep -v hip_cuid | cmp - %t.s
// CHECK: ScratchSize: {{[1-9]}}
#define REAL double
#define OWN 6
#define BATCH 1
#define CUTOFF 2
#define TABLE 0
#define WAVES 8
#include "ci/inputs/forces.hip"
