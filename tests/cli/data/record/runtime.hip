// Uses much of the runtime, and exits with the line of the first thing that is not as it would be on a GPU.
#include "hip.h"
using Handle = void *;
struct KernelNode { dim3 block; void **extra; void *function; dim3 grid; void **arguments; unsigned lds; };
extern "C" {
int printf(const char *, ...), atoi(const char *), fork(), wait(int *);
int hipGetDevicePropertiesR0600(void *, int), hipDeviceGetAttribute(int *, int, int), hipGetLastError();
int hipMallocManaged(void *, unsigned long, unsigned), hipFree(void *), hipMemcpyToSymbol(const void *, const void *, unsigned long, unsigned long, int);
int hipOccupancyMaxActiveBlocksPerMultiprocessor(int *, const void *, int, unsigned long);
int hipStreamCreate(Handle *), hipStreamBeginCapture(Handle, int), hipStreamEndCapture(Handle, Handle *), hipLaunchHostFunc(Handle, void (*)(void *), void *);
int hipGraphInstantiate(Handle *, Handle, void *, void *, unsigned long), hipGraphLaunch(Handle, Handle);
int hipGraphAddKernelNode(Handle *, Handle, void *, unsigned long, KernelNode *);
int hipModuleLoad(Handle *, const char *), hipModuleGetFunction(Handle *, Handle, const char *);
int hipExtModuleLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned long, Handle, void **, void **, Handle, Handle, unsigned);
}
#define EXPECT(condition) if (!(condition)) return __LINE__
#define KERNEL extern "C" __global__ void
#define SUM(turns) float sum = 0; for (int k = 0; k < (turns); k++) sum += in[k * 64 + threadIdx.x]; out[threadIdx.x] = sum

struct Job { int unused[4]; const int *turns; float *out; };
__constant__ Job job;
KERNEL from_constant(const float *in) { float *out = job.out; SUM(*job.turns); }
KERNEL from_managed(const int *turns, const float *in, float *out) { SUM(*turns); }
KERNEL from_table(const int *const *table, const float *in, float *out) { SUM(*table[blockIdx.x]); }
KERNEL from_echo(const int *turns, const float *in, float *out) { SUM(*turns); }
KERNEL count_up(int *turns) { *turns += 1; }
KERNEL in_graph(float *out) { out[threadIdx.x] = 1; }
KERNEL in_child(float *out) { out[threadIdx.x] = 2; }
KERNEL stepping(const float *in, float *out, int step) { SUM(step); }

int main(int count, char **words) {
  char properties[1472];
  int units, blocks, *managed, *turns, thousand = 1000, copy, calls = 0;
  EXPECT(!hipGetDevicePropertiesR0600(properties, 0) && !hipDeviceGetAttribute(&units, 63, 0) && units == *(int *)(properties + 388));
  EXPECT(!hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, (void *)in_graph, 256, 20000));
  printf("%s, %s, %d units, %d blocks\n", properties, properties + 1160, units, blocks);
  float *in, *out;
  const int **table;
  hipMalloc((void **)&in, 1ul << 36), hipMalloc((void **)&out, 256), hipMalloc((void **)&turns, 4), hipMalloc((void **)&table, 8);
  EXPECT(!hipMemset(in, 0, 1ul << 36) && hipMemset(out, 0, 257) && hipGetLastError() == 1 && !hipGetLastError());
  if (count > 1) {
    for (int step = 1; step <= atoi(words[1]); step++) stepping<<<1, 64>>>(in, out, count > 2 ? 100 : step);
    return 0;
  }
  in_graph<<<1, 2000>>>(out);
  EXPECT(hipGetLastError() == 9);

  hipMemcpy(turns, &thousand, 4, hipMemcpyHostToDevice), hipMemcpy(table, &turns, 8, hipMemcpyHostToDevice);
  Job own = {{}, turns, out};
  EXPECT(!hipMemcpyToSymbol(&job, &own, sizeof own, 0, 1) && !hipMallocManaged(&managed, 4, 1));
  for (int turn = 0; turn < 2; turn++) {
    *managed = 500 + 1000 * turn;
    from_constant<<<1, 64>>>(in);
    from_managed<<<1, 64>>>(managed, in, out);
    from_table<<<1, 64>>>(table, in, out);
  }
  count_up<<<1, 1>>>(turns);
  hipMemcpy(&copy, turns, 4, hipMemcpyDeviceToHost), hipMemcpy(turns, &copy, 4, hipMemcpyHostToDevice);
  from_echo<<<1, 64>>>(turns, in, out);

  Handle stream, graph, instance, node, module, function;
  hipStreamCreate(&stream), hipStreamBeginCapture(stream, 0);
  in_graph<<<2, 64, 0, stream>>>(out);
  hipLaunchHostFunc(stream, [](void *calls) { ++*(int *)calls; }, &calls);
  void *arguments[] = {&out};
  KernelNode added = {64, nullptr, (void *)in_graph, 2, arguments, 0};
  EXPECT(!hipStreamEndCapture(stream, &graph) && !hipGraphAddKernelNode(&node, graph, nullptr, 0, &added) && calls == 0);
  hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0);
  for (int turn = 0; turn < 3; turn++) hipGraphLaunch(instance, stream);
  EXPECT(calls == 3);

  unsigned long size = 8;
  void *extra[] = {(void *)1, &out, (void *)2, &size, (void *)3};
  EXPECT(!hipModuleLoad(&module, "module.hsaco") && hipModuleGetFunction(&function, module, "absent") == 500);
  EXPECT(!hipModuleGetFunction(&function, module, "loaded"));
  EXPECT(!hipExtModuleLaunchKernel(function, 1000, 1, 1, 128, 1, 1, 512, nullptr, nullptr, extra, nullptr, nullptr, 0));
  if (!fork()) {
    in_child<<<1, 64>>>(out);
    __builtin_trap();
  }
  wait(nullptr);
  return hipFree(in);
}
