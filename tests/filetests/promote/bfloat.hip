// llc cannot select a bitcast of `bfloat`s with -global-isel, so promotion goes through `i16`s.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -mllvm -global-isel -S %s -o - | FileCheck %s
// CHECK-LABEL: {{^}}k:
// CHECK: ; ScratchSize: 0
typedef __bf16 b2 __attribute__((ext_vector_type(2)));
__attribute__((device,noinline)) void fill(b2(&a)[5],const b2*in,int i){ for(int k=0;k<5;k++) a[k]=in[k*i]; a[(unsigned)i%5]=in[77]; }
extern "C" __attribute__((global)) void k(const b2*in,b2*o,int*ix){ int t=__builtin_amdgcn_workitem_id_x(); b2 a[5]; fill(a,in,ix[t]); o[t]=a[(unsigned)ix[t+1]%5]; }
