// RUN: for level in 1 2 3 s; do %clang %hip --offload-arch=gfx942 -O$level -S %s -o - | grep 'ScratchSize: 0' || exit; done
// RUN: clang %hip --offload-arch=gfx942 -O3 -S %s -o - | not grep 'ScratchSize: 0'
// At -O0, and on the host, the plugin changes nothing.
// RUN: diff <(%clang %hip -cuid=1 --offload-arch=gfx942 -O0 -S %s -o -) <(clang %hip -cuid=1 --offload-arch=gfx942 -O0 -S %s -o -)
// RUN: diff <(%clang -x c++ -O3 -S %s -o -) <(clang -x c++ -O3 -S %s -o -)
// Debug info stays valid, and changes no instruction.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S -emit-llvm %s -o - | opt -passes=verify -S 2>&1 | FileCheck %s --implicit-check-not=invalid
// RUN: code() { %clang %hip --offload-arch=gfx942 -O3 "$@" -S %s -o - | grep -E '^\s+[vsg][a-z]*_'; }; diff <(code) <(code -g)
// CHECK: DILocalVariable(name: "grid"

// Link-time optimisation: loaded at compile time, or in the linker, where an option can reach it too.
// RUN: link() { ld.lld -shared --lto-emit-asm --lto-O3 "$@" %t.bc -o %t.s && cat %t*.s; }; %clang %hip --offload-arch=gfx942 -O3 -fgpu-rdc -emit-llvm -c %s -o %t.bc && link | grep 'private_segment_fixed_size 0'
// RUN: link() { ld.lld -shared --lto-emit-asm --lto-O3 "$@" %t.bc -o %t.s && cat %t*.s; }; clang %hip --offload-arch=gfx942 -O3 -fgpu-rdc -emit-llvm -c %s -o %t.bc && link --load-pass-plugin=%plugin | grep 'private_segment_fixed_size 0'
// RUN: ld.lld -shared --load-pass-plugin=%plugin --lto-newpm-passes='lto<O3>,wavefit<max-elements=4>' %t.bc -o %t.so 2>&1 | cat
#ifdef __HIP__
#define KERNEL extern "C" __attribute__((global)) void
#else
#define KERNEL void
#endif

KERNEL lookup(float *io, int row, int column) {
  float grid[4][4];
  __builtin_memcpy(grid, io, sizeof grid);
  grid[column][row] = 1;
  io[0] = grid[row][column];
}
