// In registers, a member beside an array could be hoisted, folded or merged. None of that may change what llc fuses.
// RUN: clang %hip --offload-arch=gfx942 -O3 -S %s -o - | grep -oE '^[a-z_]+:|v_(fma|mul|add|rsq|rcp)[a-z]*_f(32|64)' | sed 's/fmac/fma/' | sort > %t
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -S %s -o - | grep -oE '^[a-z_]+:|v_(fma|mul|add|rsq|rcp)[a-z]*_f(32|64)' | sed 's/fmac/fma/' | sort | diff - %t
// RUN: grep -q v_fma %t
#include "../short.h"

template <class Member> struct Record {
  float bins[8];
  Member member;
};

UNBOUNDED hoisted(const unsigned *in, float *out, int n, float gain) {
  Record<float> record = {{}, out[THREAD]};
  float sum = 0;
  for (int k = 0; k < n; k++) {
    if (unsigned bin = in[k * 256 + THREAD]; bin < 8) record.bins[bin] = gain;
    sum += record.member * gain;
  }
  out[THREAD] = sum, out[THREAD + 256] = record.bins[n & 7];
}

UNBOUNDED folded(const unsigned *in, float *out, int n, float gain) {
  Record<int> record = {{}, 1};
  for (int k = 0; k < n; k++)
    if (unsigned bin = in[k * 256 + THREAD]; bin < 8) record.bins[bin] = gain;
  out[THREAD] = out[THREAD + 512] * gain * record.member + out[THREAD + 999], out[THREAD + 256] = record.bins[n & 7];
}

UNBOUNDED root(const unsigned *in, double *out, int n, float gain) {
  Record<double> record = {{}, __builtin_sqrt(out[THREAD])};
  for (int k = 0; k < n; k++)
    if (unsigned bin = in[k * 256 + THREAD]; bin < 8) record.bins[bin] = gain;
  out[THREAD] = 1 / record.member, out[THREAD + 256] = record.bins[n & 7];
}
