// Filters whose outputs share their inputs. Stock holds those until it spills.
// RUN: for t in gfx90a gfx942 gfx950; do %clang %hip --offload-arch=$t -w -O3 -DBX=32 -DBY=4 -DTX=2 -DTY=4 -DPAD=0 -S %root/ci/inputs/measured/convolution.hip -o - | FileCheck %s || exit; done
// RUN: clang %hip --offload-arch=gfx942 -w -O3 -DBX=32 -DBY=4 -DTX=2 -DTY=4 -DPAD=0 -S %root/ci/inputs/measured/convolution.hip -o - | FileCheck %s --check-prefix=STOCK
// With literal weights it is the products that are shared, and here the values come from global memory.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -DTAPS=11 -DTY=4 -DPIXEL=float -DFROM=0 -DWEIGHTS=1 -DSTRIPS=1 -S %root/ci/inputs/filter.hip -o - | FileCheck %s
// RUN: %clang %hip --offload-arch=gfx942 -O3 -DTAPS=9 -DTY=4 -DPIXEL=_Float16 -DFROM=1 -DWEIGHTS=0 -DSTRIPS=1 -S %root/ci/inputs/filter.hip -o - | FileCheck %s
// In a loop, llc must not hoist the weights again.
// RUN: %clang %hip --offload-arch=gfx950 -O3 -DTAPS=9 -DTY=4 -DPIXEL=float -DFROM=1 -DWEIGHTS=2 -DSTRIPS=4 -S %root/ci/inputs/filter.hip -o - | FileCheck %s
// CHECK: ; ScratchSize: 0
// STOCK: ; ScratchSize: {{[1-9]}}
