// More ways to write a small array, in the forms that -O3 leaves them in.
// RUN: %clang %hip --offload-arch=gfx942 -O3 -Werror -S %s -o - | grep -E '^; (ScratchSize|LDSByteSize)' > %t
// RUN: grep -q . %t && not grep -vE ': 0( |$)' %t
#define KERNEL(name) extern "C" __attribute__((global)) void name(const float *in, const int *ix, float *out, int n)
#define LANE __builtin_amdgcn_workitem_id_x()
#define FILL(a, count) _Pragma("unroll") for (int k = 0; k < count; k++) a[k] = in[LANE * count + k];

KERNEL(difference) {
  float a[16]; FILL(a, 16)
  float *p = a + (ix[LANE] & 7), *q = a + 15;
  while (p < q && *p > *q) *p > 1 ? p++ : q--;
  out[LANE] = q - p - 1 + n;
}
// The loop vectoriser computes the trip count from the array's address.
KERNEL(range_fill) {
  int a[16] = {};
  for (int *p = a + (ix[LANE] & 7), *end = a + 8 + (ix[LANE + 64] & 7); p < end; p++) *p = -1;
  out[LANE] = a[n & 15];
}
KERNEL(backwards) {
  float a[16], sum = 0; FILL(a, 16)
  for (float *p = a + (ix[LANE] & 15); p >= a; p--) sum = sum * sum + *p;
  out[LANE] = sum;
}
KERNEL(make_room) {
  float a[16]; FILL(a, 16)
  int i = ix[LANE] & 7;
  __builtin_memmove(a + i + 1, a + i, (15 - i) * 4);
  out[LANE] = a[n & 15];
}
KERNEL(padded_message) {
  char block[32] = {};
  __builtin_memcpy(block, in + LANE, ix[LANE] & 31);
  block[ix[LANE] & 31] = 0x80;
  __builtin_memcpy(out + LANE * 8, block, 32);
}
KERNEL(digits) {
  char text[12], *p = text + 12, *to = (char *)out + LANE * 12;
  unsigned x = ix[LANE];
  do *--p = '0' + x % 10; while (x /= 10);
  while (p != text + 12) *to++ = *p++;
}
KERNEL(array_or_null) {
  float a[8]; FILL(a, 8)
  float *p = ix[LANE] ? a : nullptr;
  for (int k = 0; k < n; k++) if (p) p[ix[k] & 7] += 1;
  out[LANE] = a[n & 7];
}
KERNEL(row_pointers) {
  float a[8], b[8], c[8] = {}; FILL(a, 8) in += 4096; FILL(b, 8)
  float *rows[3] = {a, b, c};
  rows[n][ix[LANE] & 7] = 2;
  out[LANE] = rows[ix[LANE + 64]][n & 7];
}
KERNEL(rolled_loops) {
  float m[4][8];
  _Pragma("nounroll") for (int i = 0; i < 4; i++)
    _Pragma("nounroll") for (int j = 0; j < 8; j++) m[i][j] = in[(i * 8 + j) * n + LANE];
  out[LANE] = m[ix[LANE]][ix[LANE + 64]];
}
KERNEL(written_doubles) {
  double a[16]; FILL(a, 16)
  for (int k = 0; k < n; k++) a[ix[k * 64 + LANE] & 15] += 1;
  out[LANE] = a[ix[LANE] & 15];
}

__attribute__((device, noinline)) float not_a_kernel(const float *in, int i) {
  float a[32]; FILL(a, 32)
  a[i & 31] += 1;
  return a[(i >> 5) & 31];
}
KERNEL(calls) { out[LANE] = not_a_kernel(in, ix[LANE]); }

struct Settings { float before[400], weights[16], after[100]; };
extern "C" __attribute__((global)) void large_argument(Settings settings, const int *ix, float *out) {
  settings.weights[0] += 1;
  out[LANE] = settings.weights[ix[LANE] & 15] + settings.before[7];
}
