// Unrolled filters whose outputs share their inputs, in the forms that people write them.
// -D gives TAPS (the filter's side), TY (rows of output a thread), PIXEL (a type), and one each of:
//   FROM     0: a tile in LDS            1: global memory
//   WEIGHTS  0: constant memory          1: literals, which are symmetric     2: LDS
//   STRIPS   how often a thread moves down the image, in a loop that stays a loop
#define UNROLL _Pragma("unroll")
constexpr int BX = 64, BY = 2, TX = 2, PITCH = 4096 + 32;
constexpr int ROWS = BY * TY + TAPS - 1, COLUMNS = BX * TX + TAPS - 1;

__attribute__((constant)) float table[TAPS * TAPS];

__attribute__((device)) constexpr float bell(int at) { return at < TAPS / 2 ? at + 1.5f : TAPS - at + 0.5f; }

__attribute__((device)) void wait_for_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" __attribute__((global)) void filter(float *__restrict out, const PIXEL *__restrict in, int height) {
  __attribute__((shared)) PIXEL tile[ROWS][COLUMNS];
  __attribute__((shared)) float copied[TAPS * TAPS];
  int x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  int left = __builtin_amdgcn_workgroup_id_x() * BX * TX, top = __builtin_amdgcn_workgroup_id_y() * BY * TY * STRIPS;
  if (WEIGHTS == 2) {
    for (int tap = y * BX + x; tap < TAPS * TAPS; tap += BX * BY) copied[tap] = table[tap];
    wait_for_block();
  }
#pragma nounroll
  for (int strip = 0; strip < STRIPS; strip++, top += BY * TY) {
    if (FROM == 0) {
      wait_for_block();
      for (int r = y; r < ROWS; r += BY)
        for (int c = x; c < COLUMNS; c += BX) tile[r][c] = in[(top + r) * PITCH + left + c];
      wait_for_block();
    }
    const PIXEL *corner = in + (top + y * TY) * PITCH + left + x;
    float sums[TY][TX] = {};
    UNROLL for (int tap = 0; tap < TAPS * TAPS; tap++)
      UNROLL for (int k = 0; k < TY * TX; k++) {
        int row = k / TX + tap / TAPS, column = k % TX * BX + tap % TAPS;
        float weight = WEIGHTS == 0 ? table[tap] : WEIGHTS == 1 ? bell(tap / TAPS) * bell(tap % TAPS) : copied[tap];
        sums[k / TX][k % TX] += weight * (FROM == 0 ? tile[y * TY + row][x + column] : corner[row * PITCH + column]);
      }
    UNROLL for (int k = 0; k < TY * TX; k++)
      if (int row = top + y * TY + k / TX; row < height) out[row * PITCH + left + x + k % TX * BX] = sums[k / TX][k % TX];
  }
}
