// A compare-and-swap must compare the very value that its new one was made from, in a callee (1) and in assembly (2).
// RUN: for how in 1 2; do %clang %hip --offload-arch=gfx942 -O3 -DHOW=$how -S -emit-llvm %s -o - | FileCheck %s || exit; done
// CHECK-LABEL: define {{.*}} @k(
// CHECK-NOT: "=s,0,i"
#include "../short.h"

#if HOW == 2
DEVICE inline unsigned swap(unsigned *cell, unsigned old, unsigned next) {
  unsigned seen;
  asm volatile("global_atomic_cmpswap %0, %1, %2, off sc0\n s_waitcnt vmcnt(0)" : "=v"(seen) : "v"(cell), "v"(next | (unsigned long)old << 32) : "memory");
  return seen;
}
#else
DEVICE __attribute__((noinline)) unsigned swap(unsigned *cell, unsigned old, unsigned next) { return __sync_val_compare_and_swap(cell, old, next); }
#endif

UNBOUNDED k(unsigned *cells, const unsigned *in, unsigned *won) {
  unsigned *cell = cells + (THREAD & 3), old = cell[0], x[160], hash = old * 3 + cell[4] + cell[8] + cell[12] + cell[16];
  const unsigned *mine = in + THREAD;
  _Pragma("unroll") for (int i = 0; i < 160; i++) x[i] = mine[i * 64], hash = hash * 33 + x[i];
  _Pragma("unroll") for (int i = 0; i < 160; i++) hash = hash * 31 ^ x[i];
  won[THREAD] = swap(cell, old, hash);
}
