#!/usr/bin/env bash
# Fails if a program written against the last release's library might no longer compile.
# usage: ci/checks/semver.sh [COMMIT]
set -euo pipefail
cd "$(dirname "$0")/../.."
released=${1:-a84d132}
PATH=$PWD/target/semver/bin:$PATH
command -v cargo-semver-checks >/dev/null || cargo install --locked --debug --root target/semver cargo-semver-checks
# Both have the same version, for which the tool would allow anything. `helpers` shows what the docs hide.
cargo semver-checks --package wavefit --baseline-rev "$released" --release-type minor \
  --only-explicit-features --current-features helpers
