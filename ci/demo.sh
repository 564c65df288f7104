#!/usr/bin/env bash
# Sets the machine up, builds wavefit, and prints its report for examples/.
set -euo pipefail
cd "$(dirname "$0")/.."
ci/setup.sh
cargo run --release --locked --bin wavefit -- report examples
