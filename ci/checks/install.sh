#!/usr/bin/env bash
# Installs the last commit with `cargo install --git`, using the oldest Rust that wavefit supports,
# and runs the command away from the checkout. Needs micromamba, for that Rust.
set -euo pipefail
cd "$(dirname "$0")/../.."
ci/setup.sh
# shellcheck source=ci/lib/compilers.sh
source ci/lib/compilers.sh
oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
grep -q "Rust $oldest or later" README.md
rust=$(conda "rust$oldest" "rust=$oldest")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git clone -q . "$work/repository"
cp -r examples "$work"
cd "$work"
# Only the two programs, since conda-forge's linker does not know this machine's libraries.
mkdir rust && ln -s "$rust"/{cargo,rustc} rust
PATH=$work/rust:${WAVEFIT_LLVM_BIN:+$WAVEFIT_LLVM_BIN:}$PATH
rustc --version | grep -F "rustc $oldest."
cargo install --locked --debug --git "file://$work/repository" --root installed wavefit
rm -rf repository

export XDG_CACHE_HOME=$work/cache
installed/bin/wavefit report examples | grep 'with scratch'
installed/bin/wavefit explain examples/explain.hip --kernel nearest | grep '^remedy'
installed/bin/wavefit tune examples/pressure.hip --kernel eager_loads --aim waves -o tuning.json | grep '7 → 8'
