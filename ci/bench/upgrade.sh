#!/usr/bin/env bash
# Builds darktable, silx and ggml with two versions of clang, and checks the newer against a baseline of the older.
# It has no goal: it counts what such an upgrade makes the check say.
# usage: ci/bench/upgrade.sh [OLD NEW]     (default: 21 22)
# Needs what ci/inputs/corpus.sh needs.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
export CORPUS_CACHE=${CORPUS_CACHE:-$work/downloads}

# build MAJOR: leaves that compiler's assembly in $work/project/kernels.
build() {
  local bin
  bin=$(clang_of "$1")
  WAVEFIT_LLVM_BIN=$bin "$repository/ci/inputs/corpus.sh" "$work/project/kernels" darktable silx ggml >&2
  # shellcheck disable=SC2016 # the inner shell expands these
  printf '%s\0' "$work"/project/kernels/*/*.bc |
    xargs -0 -P "$(nproc)" -n 1 bash -c '"$0" -O3 -mcpu=gfx942 "$1" -o "${1%.bc}.s" && rm "$1"' "$bin/llc"
}

build "${1:-21}"
(cd "$work/project" && "$WAVEFIT" init kernels >&2)
build "${2:-22}"
cd "$work/project"
"$WAVEFIT" check kernels -b wavefit-baseline.json -f json >check.json || [ $? = 1 ]
jq -r '(.kernels | map(select(.verdict == "fail"))) as $failed
  | "\($failed | length) of \(.outcomes | add) kernels fail, for these reasons:",
    ($failed | map([(.observations[], .remarks[]?) | select(.verdict == "fail") | .figure // .kind] | unique | join(" and "))
      | group_by(.)[] | "  \(length) \(.[0])")' check.json
