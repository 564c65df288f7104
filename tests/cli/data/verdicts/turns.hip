// With --block 256 --arg 1=1000, the busiest wave of each kernel runs its atomic 1,000 times.
#include "short.h"
#define MARK __atomic_fetch_add(out + ID, 1, __ATOMIC_RELAXED)

KERNEL squares(int *out, int n) { ROLLED for (int i = 0; i * i < n * n; i++) MARK; }
KERNEL seventh(int *out, int n) { ROLLED for (int i = 0; i < n * 7; i++) if (i % 7 == 3) MARK; }
KERNEL hundredth(int *out, int n) { ROLLED for (int i = 0; i < n * 100; i++) if (i % 100 == 0) MARK; }
KERNEL late(int *out, int n) { ROLLED for (int i = 0; i < n * 10; i++) if (i >= n * 9) MARK; }
KERNEL in_floats(int *out, int n) { ROLLED for (float t = 0; t < n; t += 1) MARK; }
KERNEL through_lds(int *out, int n) { SHARED int turns; if (THREAD == 255) turns = n; SYNC(); ROLLED for (int i = 0; i < turns; i++) MARK; }
KERNEL in_doubles(int *out, int n) { ROLLED for (double t = 0; t < n * 0.001 - 0.0005; t += 0.001) MARK; }
