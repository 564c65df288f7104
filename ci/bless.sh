#!/usr/bin/env bash
# Accepts the present figures of examples/ as the project's own baseline. Review the diff.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo run --locked --bin wavefit -- \
  check examples --target gfx942,gfx950 --baseline ci/baseline.json --update
