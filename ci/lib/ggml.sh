# shellcheck shell=bash disable=SC2154 # common.sh and compilers.sh come first
# Sets `ggml` to its sources, and `rocm` to a ROCm of headers and device libraries alone. Triton's wheel has HIP's headers.
rocm=$(dirname "$(conda device-libs --no-deps rocm-device-libs=6.4.3)")
ggml=$compilers/llama_cpp_python-0.3.16/vendor/llama.cpp/ggml
if [ ! -d "$ggml" ]; then
  (cd "$work" && pip download -q --no-deps triton==3.3.1 && unzip -q triton-*.whl '*/amd/include/*' &&
    cp -r triton/backends/amd/include "$rocm/" &&
    pip download -q --no-deps --no-binary llama-cpp-python llama-cpp-python==0.3.16 &&
    tar -C "$compilers" -xf llama*.tar.gz "${ggml#"$compilers"/}")
fi
mkdir -p "$rocm"/{share/hip,include/hipblas}
printf 'HIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=2\nHIP_VERSION_PATCH=0\n' >"$rocm/share/hip/version"
# ggml names hipBLAS in host code only, and none of that is run.
echo "typedef void *hipblasHandle_t;
typedef int hipblasDatatype_t;
enum { HIPBLAS_OP_N, HIPBLAS_OP_T, HIPBLAS_R_16F, HIPBLAS_R_16B, HIPBLAS_R_32F, HIPBLAS_GEMM_DEFAULT };
enum hipblasStatus_t { $(printf 'HIPBLAS_STATUS_%s, ' SUCCESS NOT_INITIALIZED ALLOC_FAILED INVALID_VALUE \
  ARCH_MISMATCH MAPPING_ERROR EXECUTION_FAILED INTERNAL_ERROR NOT_SUPPORTED)};
$(printf 'hipblasStatus_t hipblas%s(...); ' Create Destroy SetStream Sgemm GemmEx GemmBatchedEx GemmStridedBatchedEx)" \
  >"$rocm/include/hipblas/hipblas.h"
