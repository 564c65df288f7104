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

# The wheel's tests use one core, so the others run beside them. They wait for its build, which writes the same files as theirs.
rm -rf target/wheels
ci/package/wheel.sh --debug 3.9.0 &
wheel=$!
until compgen -G 'target/wheels/*.whl' >/dev/null || ! kill -0 "$wheel" 2>/dev/null; do sleep 1; done
status=0
cargo test --locked || status=$?
wait "$wheel"
exit "$status"
