// A small graph on ggml's HIP backend: tokens are looked up, normalised, weighed, and turned into chances.
#include <ggml-alloc.h>
#include <ggml-cuda.h>

#include <vector>

int main() {
  ggml_backend_t backend = ggml_backend_cuda_init(0);
  ggml_context *context = ggml_init({64 * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true});
  ggml_tensor *table = ggml_new_tensor_2d(context, GGML_TYPE_F32, 1024, 4096);
  ggml_tensor *weights = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1024);
  ggml_tensor *tokens = ggml_new_tensor_1d(context, GGML_TYPE_I32, 512);
  ggml_tensor *normal = ggml_norm(context, ggml_get_rows(context, table, tokens), 1e-5f);
  ggml_cgraph *graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, ggml_soft_max(context, ggml_mul(context, normal, weights)));
  ggml_backend_alloc_ctx_tensors(context, backend);
  std::vector<int> chosen(512);
  for (int at = 0; at < 512; at++) chosen[at] = at * 7;
  ggml_backend_tensor_set(tokens, chosen.data(), 0, ggml_nbytes(tokens));
  for (int turn = 0; turn < 3; turn++)
    if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) return 1;
}
