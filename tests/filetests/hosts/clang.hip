// RUN: for level in 1 2 3 s; do %clang %hip --offload-arch=gfx942 -O$level -S %s -o - | grep 'ScratchSize: 0' || exit; done
// RUN: clang %hip --offload-arch=gfx942 -O3 -S %s -o - | not grep 'ScratchSize: 0'
// At -O0, and on the host, the plugin changes nothing.
// RUN: diff <(%clang %hip -cuid=1 --offload-arch=gfx942 -O0 -S %s -o -) <(clang %hip -cuid=1 --offload-arch=gfx942 -O0 -S %s -o -)
// RUN: diff <(%clang -x c++ -O3 -S %s -o -) <(clang -x c++ -O3 -S %s -o -)
// Debug info stays valid, and changes no instruction.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S -emit-llvm %s -o - | opt -passes=verify -S 2>&1 | FileCheck %s --implicit-check-not=invalid
// RUN: code() { %clang %hip --offload-arch=gfx942 -O3 "$@" -S %s -o - | grep -E '^\s+[vsg][a-z]*_'; }; diff <(code) <(code -g)
// CHECK: DILocalVariable(name: "grid"

// Link-time optimisation, with the plugin in the compiler or in the linker.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -fgpu-rdc -emit-llvm -c %s -o %t.bc
// RUN: ld.lld -shared %t.bc -o %t.so && llvm-readelf --notes %t.so | grep 'private_segment_fixed_size: 0'
// RUN: clang %hip --offload-arch=gfx942 -O3 -fgpu-rdc -emit-llvm -c %s -o %t.bc
// RUN: ld.lld -shared --load-pass-plugin=%plugin %t.bc -o %t.so && llvm-readelf --notes %t.so | grep 'private_segment_fixed_size: 0'
// RUN: ld.lld -shared --load-pass-plugin=%plugin --lto-newpm-passes='wavefit-gate<max-elements=4>,lto<O3>' %t.bc -o %t.so 2>&1 | grep 'over the size gate of 4'
// A gate given to the compiler still holds in the linker.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -fgpu-rdc -mllvm -wavefit-max-elements=4 -emit-llvm -c %s -o %t.bc
// RUN: ld.lld -shared --load-pass-plugin=%plugin %t.bc -o %t.so 2>&1 | grep 'over the size gate of 4'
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
