#!/usr/bin/env bash
# Builds ggml with its own CMake files and the real HIP headers, with clang 19 and clang 22. Holds
# `report -p` to the library that comes out, and times a second run and `wavefit cc`.
# usage: ci/checks/hip-project.sh [MAJOR...]
# SOURCES is a pattern for the GPU sources to keep. All of them ('*') take hours.
# Needs micromamba. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
shopt -s extglob
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
PATH=$(conda cmake cmake ninja actionlint):$PATH
sources=${SOURCES:-@(argsort|binbcast|getrows|norm|rope|softmax|ssm-scan|wkv)}

# shellcheck source=ci/lib/ggml.sh
source "$repository/ci/lib/ggml.sh"
mkdir -p "$rocm"/lib/cmake/{hip,hip-lang,hipblas,rocblas}
# package NAME TARGET
package() {
  echo "set($1_VERSION 6.2.0)
if(NOT TARGET $2)
  add_library($2 INTERFACE IMPORTED)
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)" >"$rocm/lib/cmake/$1/$1-config.cmake"
}
package hip hip::host && package hip-lang hip-lang::device && package hipblas roc::hipblas && package rocblas roc::rocblas

cp -r "$ggml" "$work/ggml"
rm "$work"/ggml/src/ggml-cuda/template-instances/*.cu
for file in "$work"/ggml/src/ggml-cuda/*.cu; do
  # shellcheck disable=SC2053 # it is a pattern
  [[ $(basename "$file" .cu) == $sources ]] || rm "$file"
done
echo 'cmake_minimum_required(VERSION 3.21)
project(user C CXX)
add_subdirectory(ggml)' >"$work/CMakeLists.txt"

# build NAME CLANG [CMAKE_OPTION...]: times the GPU library alone.
build() {
  local name=$1 clang=$2
  shift 2
  ROCM_PATH=$rocm cmake -S "$work" -B "$work/$name" -G Ninja -DGGML_HIP=ON -DGGML_CPU=OFF -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_HIP_COMPILER="$clang" -DCMAKE_HIP_COMPILER_ROCM_ROOT="$rocm" \
    -DCMAKE_HIP_PLATFORM=amd -DCMAKE_HIP_COMPILER_WORKS=1 -DCMAKE_HIP_ARCHITECTURES=gfx942 \
    -DCMAKE_HIP_FLAGS="--rocm-path=$rocm --rocm-device-lib-path=$rocm/lib/amdgcn/bitcode -no-hip-rt -w \
-D__HIP_PLATFORM_AMD__ -D__AMDGCN_WAVEFRONT_SIZE=64" "$@" >"$work/cmake.log" 2>&1 || { cat "$work/cmake.log"; exit 2; }
  cmake --build "$work/$name" --target ggml-base >/dev/null
  ONCE=1 timed "$name" cmake --build "$work/$name" --target ggml-hip
}

# The library has no source names, and knows its code's size exactly.
figures() { jq -c '[.kernels[] | del(.file, .variant, .code_bytes)] | sort | .[]' "$@"; }

[ $# -gt 0 ] || set -- 19 22
for major; do
  clang=$(clang_of "$major")/clang++
  "$WAVEFIT" plugin-path --compiler "$clang" >/dev/null
  build "plain$major" "$clang"
  before=$(find "$work/plain$major" -printf '%p %T@\n' | sort | md5sum)
  for run in first second; do
    XDG_CACHE_HOME=$work/cache ONCE=1 timed "$run$major" "$WAVEFIT" report -p "$work/plain$major" --stock -f json
  done
  [ "$before" = "$(find "$work/plain$major" -printf '%p %T@\n' | sort | md5sum)" ] || goal "changes to the build directory" 1 0
  "$WAVEFIT" report "$(find "$work/plain$major" -name libggml-hip.so)" -f json | figures >"$work/library"
  differing=$(figures "$work/first$major.out" | diff - "$work/library" | grep -c '^[<>]' || true)
  goal "clang $major: of $(wc -l <"$work/library") kernels, those that differ from the library's" "$differing" 0
  cmp "$work/first$major.out" "$work/second$major.out"
  goal "clang $major: a second run's share of the time" "$(ratio wall "second$major" "first$major")" 0.1

  build "launched$major" "$clang" -DCMAKE_HIP_COMPILER_LAUNCHER="$WAVEFIT;cc"
  goal "clang $major: warnings that the passes did not run" "$(grep -c "without wavefit's" "$work/launched$major.out" || true)" 0
  goal "clang $major: CPU time with the launcher" "$(ratio cpu "launched$major" "plain$major")" 1.25
done
exit "$missed"
