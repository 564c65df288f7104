#!/usr/bin/env bash
# Records other projects' code, with no GPU: rocSPARSE, rocPRIM and ggml, each linked to a real HIP runtime, and aiter's
# Triton kernels through their own wrappers. usage: ci/checks/record.sh [sparse|sort|ggml|aiter]...
# Needs Debian 12 and micromamba. WAVEFIT names an executable to use instead of building one.
# shellcheck disable=SC2317 # the parts are called by name
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
# shellcheck source=ci/lib/ggml.sh
source "$repository/ci/lib/ggml.sh"
programs=$repository/ci/inputs/programs
runtime=$(dirname "$(conda hip hip-runtime-amd=6.3.3)")/lib
hip=("$llvm/clang++" -O2 -w -std=c++17 --offload-arch=gfx942 "--rocm-path=$rocm" "--rocm-device-lib-path=$rocm/lib/amdgcn/bitcode"
  -D__HIP_PLATFORM_AMD__ -D__AMDGCN_WAVEFRONT_SIZE=64 -no-hip-rt)
linking=(-fuse-ld=lld "$runtime/libamdhip64.so.6" "-Wl,-rpath,$runtime,--allow-shlib-undefined")

# recorded NAME CODE KERNELS [OPTION]: records $work/NAME, and estimates the kernels in CODE. So many are launched.
recorded() {
  "$WAVEFIT" record -o "$work/$1.json" "${@:4}" -- "$work/$1" >"$work/$1.printed"
  "$WAVEFIT" estimate "$2" --launches "$work/$1.json" -f json |
    jq '.kernels |= map(select(.share)) | .cut_short = input.cut_short' - "$work/$1.json" >"$work/$1.estimate"
  jq -r '.kernels[] | "        \(.calls) calls, \(.share * 100 | round)%, \(.basis): \(.readable_name[:100])"' "$work/$1.estimate"
  at_least "$1: launched kernels with an estimate" "$(jq '.kernels | length' "$work/$1.estimate")" "$3"
  goal "$1: kernels that are not matched or not timed, and early ends" \
    "$(jq '(.application | (.unmatched | length) + .untimed_kernels) + (.cut_short | length)' "$work/$1.estimate")" 0
}

sparse() {
  local root=$work/debian package library
  for package in librocsparse0 librocsparse-dev libamdhip64-5 libamdhip64-dev; do
    mkdir -p "$root" && cp -rs "$(debian "$package")/usr" "$root"
  done
  library=$(echo "$root"/usr/lib/*/librocsparse.so.0.1)
  c++ -w -D__HIP_PLATFORM_AMD__ "-I$root/usr/include" "$programs/sparse.cpp" -o "$work/sparse" \
    "$library" "${library%/*}/libamdhip64.so.5" "-Wl,-rpath,${library%/*},--allow-shlib-undefined" 2>/dev/null
  recorded sparse "$library" 1 --gpu=MI250X
  goal "sparse: how far its traffic is from arithmetic" "$(jq --argjson bytes "$(cat "$work/sparse.printed")" \
    '.kernels[0] | if .basis == "stated" then .roofline.bytes / $bytes - 1 | fabs else "assumed" end' "$work/sparse.estimate")" 0.15
}

sort_keys() {
  "${hip[@]}" "-I$(debian librocprim-dev)/usr/include" -Wno-missing-template-arg-list-after-template-kw \
    -x hip "$programs/sort.hip" -x none -o "$work/sort" "${linking[@]}"
  recorded sort "$work/sort" 3
}

# Only the operations of the graph are built. The rest stay unresolved.
ggml() {
  local flags=("-I$ggml/include" "-I$ggml/src" -DGGML_USE_HIP -DGGML_HIP_NO_VMM -DGGML_SCHED_MAX_COPIES=1 -D_GNU_SOURCE
    '-DGGML_VERSION=""' '-DGGML_COMMIT=""')
  (cd "$work" && "$llvm/clang" -w -c "${flags[@]}" "$ggml"/src/ggml{,-alloc,-quants}.c "$ggml"/src/ggml-{backend,threading}.cpp "$programs/graph.cpp" &&
    "${hip[@]}" "${flags[@]}" -Xarch_host -fno-pie -c -x hip "$ggml"/src/ggml-cuda/{ggml-cuda,binbcast,getrows,norm,softmax}.cu &&
    "$llvm/clang++" ./*.o -no-pie -o ggml "${linking[@]}" -Wl,--unresolved-symbols=ignore-all)
  recorded ggml "$work/ggml" 4
}

aiter() {
  local python
  python=$(conda torch pytorch-cpu python=3.11 pip)/python
  cp -r "$repository/python/wavefit" "$work/"
  mkdir "$work/wavefit-0.dist-info"
  mkdir "$work/command" && ln -s "$WAVEFIT" "$work/command/wavefit"
  echo "command/wavefit,," >"$work/wavefit-0.dist-info/RECORD"
  PYTHONPATH=$work:$(aiter_files) TRITON_CACHE_DIR=$work/cache "$python" "$programs/wrappers.py" "$work" >"$work/aiter.out"
  hold_lines "$work/aiter.out"
}

[ $# -gt 0 ] || set -- sparse sort ggml aiter
for part; do "${part/sort/sort_keys}"; done
exit "$missed"
