#!/usr/bin/env bash
# Builds the wheel in target/wheels, installs it in a fresh environment, and tests it on a PATH with
# no LLVM and no cargo. Only FlyDSL's test is told where LLVM is, for the linker.
# usage: ci/package/wheel.sh [--debug] [TRITON_VERSION...]
set -euo pipefail
cd "$(dirname "$0")/../.."
profile=release
[ "${1:-}" != --debug ] || { profile=dev && shift; }
[ $# -gt 0 ] || set -- 3.7.1 3.8.0 3.9.0
ci/setup.sh --tests
# llvm-sys looks for llvm-config on PATH.
PATH=${WAVEFIT_LLVM_BIN:+$WAVEFIT_LLVM_BIN:}$PATH
[ -x target/maturin/bin/maturin ] || { python3 -m venv target/maturin && target/maturin/bin/pip install -q maturin; }
rm -rf target/wheels
target/maturin/bin/maturin build --locked --profile "$profile" --out target/wheels

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work"
for version; do
  "$work/bin/pip" install -q --no-compile target/wheels/*.whl pytest numpy flydsl==0.5.0 "triton==$version"
  env -u WAVEFIT_LLVM_BIN LLVM_BIN_FOR_FLYDSL="${WAVEFIT_LLVM_BIN:-}" PATH="$work/bin" PYTHONDONTWRITEBYTECODE=1 \
    pytest -q -p no:cacheprovider python/tests
done
