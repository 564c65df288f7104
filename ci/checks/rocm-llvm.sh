#!/usr/bin/env bash
# Tries the plugin and the launcher's IR on AMD's own libLLVM. That is not ROCm's clang: upstream's
# clang of the same major version stands in for it. See docs/compilers.md.
# Needs micromamba. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
cd "$repository"
# The plugins that ci/checks/versions.sh builds.
export XDG_CACHE_HOME=$repository/target/versions CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}

for pair in 6.4.4.555.43:19 7.1.1.562.45:20 7.2.2.562.46:22; do
  version=${pair%:*} bin=$(clang_of "${pair#*:}")
  directory=$compilers/rocm-llvm-python-$version
  if [ ! -f "$directory/librocmllvm.so" ]; then
    pip download -q --no-deps -d "$work/$version" "rocm-llvm-python==$version"
    unzip -qj "$work/$version"/*.whl '*/librocmllvm.so' -d "$directory"
  fi
  plugin=$("$WAVEFIT" plugin-path --compiler "$bin/clang")
  "$WAVEFIT" cc "$bin/clang" -x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output \
    --offload-arch=gfx942 -O3 -emit-llvm -c tests/filetests/promote/idioms.hip -o "$work/idioms.bc"
  echo "ROCm ${version%.*.*}"
  python3 ci/checks/rocm_llvm.py "$directory/librocmllvm.so" "$plugin" "$bin/opt" "$work/idioms.bc" || missed=1
done
exit "$missed"
