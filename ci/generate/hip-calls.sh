#!/usr/bin/env bash
# Rewrites recorder/calls.txt: the names of HIP's functions, from the runtimes of ROCm 5 and 6 and the headers of ROCm 7.
# usage: ci/generate/hip-calls.sh     Needs Debian 12, micromamba and pip.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/../.."
# shellcheck source=ci/lib/compilers.sh
source ci/lib/compilers.sh
[ -d "$compilers/triton-3.9" ] || pip install -q --no-deps --target "$compilers/triton-3.9" triton==3.9.0
{
  nm -D --defined-only "$(debian libamdhip64-5)"/usr/lib/*/libamdhip64.so.5 "$(conda hip hip-runtime-amd=6.3.3)/../lib/libamdhip64.so.6" |
    awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }'
  grep -ohP '^hipError_t \Khip\w+' "$compilers/triton-3.9/triton/backends/amd/include/hip/hip_runtime_api.h"
} | grep hip | grep -v ^hiprtc | sort -u >recorder/calls.txt
