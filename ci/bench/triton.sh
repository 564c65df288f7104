#!/usr/bin/env bash
# Ranks Triton configurations that AMD tuned on real GPUs among their neighbours. Exits with 1 if it misses a goal.
# usage: ci/bench/triton.sh [COUNT [SEED]]     (default: 24 choices, seed 1). It takes some minutes.
# It installs the wheel in target/wheels, which ci/package/wheel.sh builds, and keeps what it fetches in target/triton-bench.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=ci/lib/compilers.sh
source ci/lib/compilers.sh
# shellcheck source=ci/lib/goals.sh
source ci/lib/goals.sh
home=$PWD/target/triton-bench
pip=("$home/bin/pip" -q --disable-pip-version-check)
if [ ! -d "$home/aiter" ]; then
  rm -rf "$home"
  python3 -m venv "$home"
  "${pip[@]}" install triton==3.7.1 nanobind scikit-build-core
  "${pip[@]}" download --no-deps --no-build-isolation -d "$home" rocm-origami==0.0.3
  tar -xf "$home"/rocm_origami-*.tar.gz -C "$home" --one-top-level=origami-source --strip-components=1
  # Origami needs HIP's headers but no GPU. Its own build clones from GitHub, so it is compiled here.
  hip=$(debian libamdhip64-dev)/usr runtime=$(conda hip-runtime hip-runtime-amd)/../lib
  read -r python site < <("$home/bin/python" -c 'import sysconfig as s; print(s.get_path("include"), s.get_path("purelib"))')
  mapfile -t sources < <(find "$home"/origami-source/{src,python/src} -name '*.cpp')
  c++ -std=c++17 -w -shared -fPIC -D__HIP_PLATFORM_AMD__ -I{"$hip","$home/origami-source","$site"/nanobind{,/ext/robin_map}}/include \
    -I"$python" "${sources[@]}" "$site/nanobind/src/nb_combined.cpp" -L"$runtime" -Wl,-rpath,"$runtime" -lamdhip64 -o "$site/origami.so"
  "${pip[@]}" download --no-deps -d "$home" amd-aiter==0.1.7.post2.dev18
  unzip -q "$home"/amd_aiter-*.whl 'aiter/ops/triton/*' -d "$home"
fi
"${pip[@]}" install --force-reinstall --no-deps target/wheels/*.whl
TRITON_CACHE_DIR=$home/cache "$home/bin/python" ci/bench/triton_choices.py "$home/aiter/ops/triton" "${1:-24}" "${2:-1}" >"$home/lines"
hold_lines "$home/lines"
exit "$missed"
