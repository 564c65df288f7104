// A divergent index into 32 doubles costs more selects than a scratch access does, so in a loop they stay in memory.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: diff <(%clang %hip --offload-arch=gfx942 -O3 -w -S %s -o - | grep -v hip_cuid) <(clang %hip --offload-arch=gfx942 -O3 -S %s -o - | grep -v hip_cuid)
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -mllvm -wavefit-max-elements=33 -S %s -o /dev/null
// CHECK: warning: 'held' (256 bytes) in 'stack' stays in memory: as often as it is indexed, registers would cost an estimated 2.{{.}} times what scratch does
// CHECK: warning: 'entries' (256 bytes) in 'table' stays in memory: as often as it is indexed
#include "../short.h"

UNBOUNDED stack(const int *ONLY in, double *ONLY out, int n) {
  double held[32], sum = 0;
  for (int i = 0, top = 0; i < n; i++) {
    int v = in[i * 256 + ID];
    if ((v & 16) && top < 32) held[top++] = v;
    else if (top > 0) sum += held[--top];
  }
  out[ID] = sum;
}

UNBOUNDED table(const double *ONLY in, double *ONLY out, int n) {
  double entries[32], sum = 0;
  for (int k = 0; k < 32; k++) entries[k] = in[k * 256 + ID];
  unsigned random = ID;
  for (int i = 0; i < n; i++) random = random * 1664525 + 1013904223, sum += entries[(random >> 8) % 32];
  out[ID] = sum;
}
