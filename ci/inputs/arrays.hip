// A small array that a loop indexes at run time, in the ways that people do. -D gives:
//   TYPE, COUNT   its elements
//   USE     0: a table   1: a histogram   2: a stack   3: writes only   4: swaps   5: a sorted list   6: a rare update
//   INDEX   0: from memory   1: random   2: the same in every lane   3: by the lane's number
//   WORK    multiplications a turn, besides
//   BOUND   the most threads of a block
#define UNROLL _Pragma("unroll")
#define DEVICE __attribute__((device))
using u8 = unsigned char;
using u16 = unsigned short;
using half = _Float16;
using i64 = long;
using float2 = float __attribute__((ext_vector_type(2)));
using float4 = float __attribute__((ext_vector_type(4)));

template <class First, class Second> struct Pair {
  First first;
  Second second;
  Pair() = default;
  DEVICE Pair(int value) : first(value), second(value >> 1) {}
  DEVICE void operator+=(Pair other) { first += other.first, second += other.second; }
};
using hit = Pair<float, int>;
using complex = Pair<double, double>;

template <class T> DEVICE float key(T value) { return value; }
DEVICE float key(float2 value) { return value.x; }
DEVICE float key(float4 value) { return value.x; }
template <class First, class Second> DEVICE float key(Pair<First, Second> value) { return value.first; }

extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, BOUND))) void
arrays(TYPE *__restrict out, const TYPE *__restrict start, const unsigned *__restrict in, int turns) {
  unsigned id = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x(), random = id;
  TYPE array[COUNT], sum = 0;
  UNROLL for (int k = 0; k < COUNT; k++) array[k] = USE == 1 ? TYPE(0) : start[k * 256 + id];
  float other = id;
  int top = 0;
  for (int turn = 0; turn < turns; turn++) {
    random = random * 1664525 + 1013904223;
    unsigned number = INDEX == 0 ? in[turn * 256 + id] : INDEX == 1 ? random >> 8 : INDEX == 2 ? turn * 7 : id + turn;
    unsigned at = number % COUNT;
    TYPE value = int(number);
    if (USE == 0) sum += array[at];
    if (USE == 1) array[at] += value;
    if (USE == 2 && (number & 16) && top < COUNT) array[top++] = value;
    else if (USE == 2 && top > 0) sum += array[--top];
    if (USE == 3) array[at] = value;
    if (USE == 4) value = array[at], array[at] = array[number / 64 % COUNT], array[number / 64 % COUNT] = value;
    if (USE == 5) {
      for (; at > 0 && key(array[at - 1]) > key(value); at--) array[at] = array[at - 1];
      array[at] = value;
    }
    if (USE == 6 && turn % 16 == 0) array[at] += value;
    UNROLL for (int k = 0; k < WORK; k++) other = other * other + 0.25f;
  }
  if (USE != 0 && USE != 2) UNROLL for (int k = 0; k < COUNT; k++) out[(k + 1) * 65536 + id] = array[k];
  if (WORK) sum += TYPE(int(other));
  out[id] = sum;
}
