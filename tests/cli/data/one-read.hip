// Kernels that fill an array and read one element, named TYPE_COUNT_divergent and TYPE_COUNT_uniform.
#define LANE __builtin_amdgcn_workitem_id_x()
typedef _Float16 half;
typedef unsigned char byte;

#define KERNEL(type, count, kind, index)                                                     \
  extern "C" __attribute__((global)) void type##_##count##_##kind(                           \
      const type *in, const int *ix, type *out, int chosen) {                                \
    type a[count];                                                                           \
    const type *row = in + LANE * count;                                                     \
    _Pragma("unroll") for (int k = 0; k < count; k++) a[k] = row[k];                         \
    out[LANE] = a[index];                                                                    \
  }
#define BOTH(type, count) KERNEL(type, count, divergent, ix[LANE]) KERNEL(type, count, uniform, chosen)
#define SIZES(type) BOTH(type, 3) BOTH(type, 4) BOTH(type, 5) BOTH(type, 8) BOTH(type, 16)

SIZES(float) BOTH(float, 32)
SIZES(half) BOTH(half, 32)
SIZES(byte) BOTH(byte, 32) BOTH(byte, 128)
SIZES(double)

// Loads that cannot be merged into wide ones.
extern "C" __attribute__((global)) void strided(const float *in, const int *ix, float *out) {
  float a[8];
  _Pragma("unroll") for (int k = 0; k < 8; k++) a[k] = in[k * 64 + LANE];
  out[LANE] = a[ix[LANE]];
}
