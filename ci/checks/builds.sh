#!/usr/bin/env bash
# Tunes a CMake project, builds it in every way, and holds the linked library to what `tune` promised.
# usage: ci/checks/builds.sh [MAJOR...]     (default: 19 to 22)
# A build may fall short only if it warns, and with the default LLVM never. Needs micromamba.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
"$repository/ci/setup.sh" --tests
default=$(tr -d '[:space:]' <"$repository/llvm-version.txt")
# The plugins that ci/checks/versions.sh builds.
export XDG_CACHE_HOME=$repository/target/versions CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}
export CMAKE_TOOLCHAIN_FILE=$work/toolchain.cmake CMAKE_GENERATOR=Ninja CCACHE_DIR=$work/ccache
cd "$work"
cp -r "$repository"/tests/cli/data/project/* "$repository"/examples/cmake/rocm .
cat launch.h "$repository/tests/cli/data/pressure.hip" | grep -v pragma.once >kernels.hip
cat launch.h "$repository/tests/cli/data/explain.hip" | grep -v pragma.once >arrays.hip

# configure DIRECTORY FLAGS [CMAKE_OPTION...]
configure() {
  rm -rf "$1"
  cmake -B "$1" -DCMAKE_HIP_COMPILER="$clang" -DCMAKE_HIP_ARCHITECTURES="$targets" -DCMAKE_SHARED_LINKER_FLAGS=--hip-link \
    -DCMAKE_HIP_FLAGS="-nogpuinc -nogpulib -no-hip-rt -Wno-unused-command-line-argument $2" "${@:3}" >log 2>&1 || { cat log; exit 2; }
}

# holds WHAT: builds, and compares. Only a code object knows its size exactly.
holds() {
  cmake --build build >log 2>&1 || { cat log; exit 2; }
  local differing allowed=0
  differing=$("$WAVEFIT" report build/libkernels.so -f json | jq --slurpfile tuned promised.json '.kernels as $built
    | [$tuned[0].kernels[] | . as $kernel | [$built[] | select(.name == $kernel.name and .target == $kernel.target)][0] as $own
      | select(.after | del(.code_bytes) | to_entries | any(.value != $own[.key]))] | length')
  if [ "$major" != "$default" ] && grep -qE 'tuning.*was not (used|applied)' log; then
    allowed=$differing
  fi
  goal "clang $major, $1: of $(jq '.kernels | length' promised.json) kernels, those unlike the promise" "$differing" "$allowed"
}

[ $# -gt 0 ] || set -- 19 20 21 22
for major; do
  clang=$(clang_of "$major")/clang++
  "$WAVEFIT" plugin-path --compiler "$clang" >/dev/null
  for way in plain --offload-new-driver -fgpu-rdc -foffload-lto -g two-targets ccache; do
    mode='' targets=gfx942 cache=''
    case $way in
      -*) mode=$way ;;
      two-targets) targets='gfx90a:xnack-;gfx950' ;;
      ccache) cache=ccache ;;
    esac
    configure stock "$mode"
    if ! cmake --build stock >log 2>&1; then
      echo "        clang $major cannot build $way by itself: $(grep -m1 error: log | cut -c 1-150)"
      [ "$major" != "$default" ] || exit 2
      continue
    fi
    rm -f tuning.json
    if [ "$major $way" = "20 -fgpu-rdc" ]; then
      at_least "clang 20, $way: refusals to tune" "$("$WAVEFIT" tune -p stock -o tuning.json 2>&1 | grep -c 'links other code')" 1
      continue
    fi
    "$WAVEFIT" tune -p stock -o tuning.json --aim waves --max-cost 10 -f json >promised.json 2>log || { cat log; exit 2; }
    at_least "clang $major, $way: kernels with settings" "$(jq '[.entries[] | select(.settings != [])] | length' tuning.json)" 2

    # The second round of a cache is all hits.
    for _ in 1 $cache; do
      configure build "$mode $("$WAVEFIT" flags --compiler "$clang" --tuning tuning.json)" -DCMAKE_HIP_COMPILER_LAUNCHER="$cache"
      holds "$way, flags"
      configure build "$mode" -DCMAKE_HIP_COMPILER_LAUNCHER="$WAVEFIT;cc;--tuning;$work/tuning.json${cache:+;$cache}" \
        -DLINK_LAUNCHER="$WAVEFIT cc --tuning $work/tuning.json"
      holds "$way, cc"
    done
  done
done
exit "$missed"
