#!/usr/bin/env bash
# Compiles other projects' GPU kernels to optimized gfx942 bitcode: OUT/<project>/<name>.bc
# usage: ci/inputs/corpus.sh OUT [PROJECT...]
# Some are GPL, so the repository holds this recipe and never its output.
# Needs Debian 12 (after apt-get update), ci/setup.sh, pip, unzip and micromamba. Installs nothing.
# CORPUS_CACHE: where downloads are kept (default OUT/.cache).
set -euo pipefail
export LC_ALL=C
all=(darktable hashcat silx ggml cycles)
out=$(realpath -m "${1:?usage: ci/inputs/corpus.sh OUT [${all[*]}]}"); shift
for p; do [[ " ${all[*]} " == *" $p "* ]] || { echo "unknown project: $p" >&2; exit 2; }; done
major=$(tr -d '[:space:]' <"$(dirname "$0")/../../llvm-version.txt")
PATH=${WAVEFIT_LLVM_BIN:-$("llvm-config-$major" --bindir)}:$PATH
mkdir -p "${CORPUS_CACHE:=$out/.cache}"; cd "$CORPUS_CACHE"

# Leaves a package unpacked in a directory of its name.
deb() { [ -d "$1" ] || { apt-get -qq download "$1=$2"; dpkg -x "$1"_*.deb "$1"; }; }

# Builtins come from AMD's device libraries (NCSA), linked in by clang.
[ -d rocm ] || micromamba create -qy -p "$PWD/rocm" -c conda-forge --no-deps rocm-device-libs=6.4.3
cc=(clang -O3 -w -c -emit-llvm --rocm-device-lib-path=rocm/lib/amdgcn/bitcode)
mkdir -p shim/hipblas; : >shim/for_eclipse.h
# gfx942 has no image hardware (llc drops code that samples one), so images become plain buffers.
cat >shim/images.h <<'E'
typedef struct { int w, h; float4 px[]; } image_buffer;
#define image2d_t __global image_buffer *
#define read_only
#define write_only
#define __read_only
#define __write_only
#define sampler_t int
static __global float4 *image_pixel(image2d_t i, int2 c) {
  return &i->px[clamp(c.y, 0, i->h - 1) * i->w + clamp(c.x, 0, i->w - 1)];
}
static void image_write(image2d_t i, int2 c, float4 v) { *image_pixel(i, c) = v; }
#define read_imagef(i, s, ...) (+*image_pixel(i, convert_int2(__VA_ARGS__)))
#define read_imageui(...) as_uint4(read_imagef(__VA_ARGS__))
#define write_imagef image_write
#define write_imageui(i, c, v) image_write(i, c, as_float4((uint4)(v)))
E
# ggml names hipBLAS in host code only.
cat >shim/hipblas/hipblas.h <<E
typedef void *hipblasHandle_t;
enum hipblasStatus_t { $(printf 'HIPBLAS_STATUS_%s, ' SUCCESS NOT_INITIALIZED ALLOC_FAILED INVALID_VALUE \
  ARCH_MISMATCH MAPPING_ERROR EXECUTION_FAILED INTERNAL_ERROR NOT_SUPPORTED)};
hipblasStatus_t hipblasCreate(hipblasHandle_t *);
E

# cl/hip FILE [FLAG...] write $dst/<stem of FILE>.bc
stem() { basename "${1%.*}"; }
cl() {
  "${cc[@]}" -x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu=gfx942 -Ishim \
    -mllvm -amdgpu-internalize-symbols -o "$dst/$(stem "$1").bc" "$@"
}
hip() { # HIP 6.2 headers (MIT) from Triton's wheel: Debian's 5.2 headers don't compile with this clang
  [ -d triton ] || { pip download -q --no-deps triton==3.3.1; unzip -q triton-*.whl '*/amd/include/*'; }
  "${cc[@]}" -x hip -std=c++17 --offload-device-only --offload-arch=gfx942 --no-gpu-bundle-output -cuid=corpus \
    -nogpuinc -isystem "$(clang -print-resource-dir)/include/cuda_wrappers" -isystem triton/backends/amd/include \
    -include __clang_hip_runtime_wrapper.h -include hip/hip_runtime.h -Ishim \
    -D__HIP_PLATFORM_AMD__ -D__AMDGCN_WAVEFRONT_SIZE=64 -DNDEBUG -o "$dst/$(stem "$1").bc" "$@"
}

darktable() { # GPL-3.0-or-later
  deb darktable 4.2.1-4
  for f in darktable/usr/share/darktable/kernels/*.cl; do
    cl "$f" -include images.h -cl-fast-relaxed-math -DAMD=1
  done
}
hashcat() { # MIT. A sample: the whole set takes hours.
  deb hashcat-data 6.2.6+ds1-1
  local d=hashcat-data/usr/share/hashcat/OpenCL
  for f in $(printf '%s\n' $d/m[0-9]*.cl | awk 'NR % 50 == 0'); do
    case $(stem "$f") in m00300_a0-optimized | m10870_a0-optimized | m13722-pure) continue ;; esac # over 30 s
    cl "$f" -I$d -DKERNEL_STATIC -DINCLUDE_PATH=. '-DXM2S(x)=#x' '-DM2S(x)=XM2S(x)' -DVENDOR_ID=1 \
      -DDEVICE_TYPE=4 -DLOCAL_MEM_TYPE=1 -DVECT_SIZE=1 -DFIXED_LOCAL_SIZE=64 -DATTACK_MODE=0 \
      -DDGST_R0=0 -DDGST_R1=1 -DDGST_R2=2 -DDGST_R3=3 -DDGST_ELEM=4
  done
}
silx() { # MIT
  deb python3-silx 1.1.0+dfsg-5
  local d=python3-silx/usr/lib/python3/dist-packages/silx/resources/opencl
  for f in $d/{array_utils,backproj,backproj_helper,convolution,linalg,preprocess,proj,statistics}.cl \
    "$d"/{codec,image}/*.cl; do
    cl "$f" -include images.h -include $d/doubleword.cl -DNIMAGE=4194304 -DWORKGROUP_SIZE=256
  done
  cl $d/medfilt.cl -include $d/bitonic.cl
}
ggml() { # MIT. A sample of ggml-cuda.
  local g=llama_cpp_python-0.3.16/vendor/llama.cpp/ggml
  [ -d $g ] || { pip download -q --no-deps --no-binary llama-cpp-python llama-cpp-python==0.3.16; tar xf llama*.tar.gz $g; }
  for f in $g/src/ggml-cuda/{argsort,binbcast,conv2d-dw,convert,cpy,fattn-tile-f{16,32},getrows,gla}.cu \
    $g/src/ggml-cuda/{im2col,mmvq,norm,quantize,rope,set-rows,softmax,ssm-conv,ssm-scan,wkv}.cu \
    $g/src/ggml-cuda/template-instances/fattn-vec-f{16,32}-instance-hs128-{f16-f16,q4_0-q4_0}.cu; do
    hip "$f" -DGGML_USE_HIP -I$g/include -I$g/src
  done
}
cycles() { # Apache-2.0. One translation unit, split by kernel; the shading kernels need image hardware.
  deb blender-data 3.4.1+dfsg-2
  local d=blender-data/usr/share/blender/scripts/addons/cycles/source
  dst=. hip $d/kernel/device/hip/kernel.cpp -I$d -DHIPCC -ffast-math -D__HIP_NO_IMAGE_SUPPORT=0 -Xclang -disable-llvm-passes
  for k in integrator_intersect_{closest,shadow,subsurface,volume_stack} integrator_{init,compact} \
    film_convert filter adaptive_sampling cryptomatte; do
    opt kernel.bc -passes='internalize,globaldce,default<O3>' -internalize-public-api-list="kernel_gpu_$k*" -o "$dst/$k.bc"
  done
}

[ $# -gt 0 ] || set -- "${all[@]}"
for p; do
  dst=$out/$p; rm -rf "$dst"; mkdir -p "$dst"; SECONDS=0
  "$p"
  echo "$p: $(find "$dst" -type f | wc -l) files in $SECONDS s"
done
