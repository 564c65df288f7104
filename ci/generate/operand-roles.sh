#!/usr/bin/env bash
# Rewrites isa/src/roles.txt from the tables of the LLVM in llvm-version.txt.
set -euo pipefail
cd "$(dirname "$0")/../.."
config=${WAVEFIT_LLVM_BIN:-/usr/lib/llvm-$(tr -d '[:space:]' <llvm-version.txt)/bin}/llvm-config
mkdir -p target
read -ra flags <<<"$("$config" --cxxflags --ldflags --libs | tr '\n' ' ')"
c++ ci/generate/operand_roles.cpp "${flags[@]}" -w -o target/operand-roles
target/operand-roles >target/roles.txt
mv target/roles.txt isa/src/roles.txt
