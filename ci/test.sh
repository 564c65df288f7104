#!/usr/bin/env bash
# Sets the machine up, then runs the lints and every test.
set -euo pipefail
cd "$(dirname "$0")/.."
ci/setup.sh --tests
# llvm-sys looks for llvm-config on PATH.
PATH=${WAVEFIT_LLVM_BIN:+$WAVEFIT_LLVM_BIN:}$PATH

cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
cargo clippy --locked -p wavefit --no-default-features -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
shellcheck .ci/run ci/*.sh ci/*/*.sh
linters=target/linters/bin
[ -x $linters/mypy ] || { python3 -m venv target/linters && $linters/pip install -q ruff mypy; }
$linters/ruff check --cache-dir target/ruff
$linters/ruff format --check --cache-dir target/ruff
$linters/mypy --strict --cache-dir target/mypy ci/*/*.py python/wavefit
cargo test --locked
ci/package/wheel.sh --debug 3.9.0
