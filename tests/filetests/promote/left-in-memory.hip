// A small part of a large object, and a wide access at a run-time offset.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S %s -o - 2>%t | FileCheck %s && FileCheck %s --check-prefix=WARNING <%t
// RUN: %clang %hip --offload-arch=gfx950 -O3 -S %s -o - -Wno-pass-failed | FileCheck %s
// RUN: %clang %hip --offload-arch=gfx942 -O3 -g -S -emit-llvm %s -o - -Wno-pass-failed | FileCheck %s --check-prefix=DEBUG
#define KERNEL extern "C" __attribute__((global)) void
#define LANE __builtin_amdgcn_workitem_id_x()

struct Walk {
  unsigned top;
  float best[4];
  unsigned stack[96];
};

// WARNING: 'w.stack' (384 bytes) in 'small_field' stays in memory
// CHECK-LABEL: small_field:
// CHECK: ; ScratchSize: {{388|400}}
// A debugger finds `best[1]` in a register, and `stack` in memory.
// DEBUG-DAG: #dbg_value(float %{{.*}}, ![[W:[0-9]+]], !DIExpression(DW_OP_LLVM_fragment, 64, 32)
// DEBUG-DAG: #dbg_declare(ptr addrspace(5) %{{.*}}, ![[W]], !DIExpression(DW_OP_LLVM_fragment, 160, 3072)
KERNEL small_field(const unsigned *in, float *out, int steps) {
  Walk w = {};
  for (int s = 0; s < steps; s++) {
    unsigned v = in[s * 256 + LANE];
    w.stack[w.top++ % 96] = v;
    w.best[v & 3] += w.stack[(v >> 2) % 96];
  }
  out[LANE] = w.best[0] + w.best[1] + w.best[2] + w.best[3];
}

typedef unsigned char Bytes32 __attribute__((ext_vector_type(32)));
typedef unsigned char Bytes128 __attribute__((ext_vector_type(128)));

// CHECK-LABEL: window:
// CHECK: ; codeLenInByte = {{[0-9]{3}$}}
// CHECK: ; ScratchSize: 0
KERNEL window(const Bytes128 *in, Bytes32 *out) {
  unsigned char bytes[128] __attribute__((aligned(128)));
  *(Bytes128 *)bytes = in[LANE];
  Bytes32 part;
  __builtin_memcpy(&part, bytes + LANE % 96, 32);
  out[LANE] = part;
}

// CHECK-LABEL: patch:
// CHECK: ; codeLenInByte = {{1?[0-9]{3}$}}
// CHECK: ; ScratchSize: 0
KERNEL patch(Bytes128 *all, const Bytes32 *in) {
  unsigned char bytes[128] __attribute__((aligned(128)));
  *(Bytes128 *)bytes = all[LANE];
  Bytes32 part = in[LANE];
  __builtin_memcpy(bytes + LANE % 96, &part, 32);
  all[LANE] = *(Bytes128 *)bytes;
}
