#!/usr/bin/env bash
# Installs what building and running wavefit needs, or says what to install.
# usage: ci/setup.sh [--tests|--benchmarks]     each adds what those need
# WAVEFIT_LLVM_BIN names the bin directory of an LLVM installed elsewhere.
set -euo pipefail
major=$(tr -d '[:space:]' <"$(dirname "$0")/../llvm-version.txt")
missing=()

# need PACKAGE PROGRAM
need() { command -v "$2" >/dev/null || missing+=("$1"); }

need g++ c++
if [ -z "${WAVEFIT_LLVM_BIN:-}" ]; then
  root=/usr/lib/llvm-$major
  [ -e "$root/include/llvm/Plugins/PassPlugin.h" ] || missing+=("llvm-$major-dev")
  need "llvm-$major-tools" "$root/bin/FileCheck"
  need "clang-$major" "$root/bin/clang"
  need "clang-tools-$major" "$root/bin/clang-offload-bundler"
  need "lld-$major" "$root/bin/ld.lld"
fi
if [ "${1:-}" = --tests ]; then
  need shellcheck shellcheck
  need llvm-19 opt-19 # a host that the plugin must refuse
  need clang-19 clang-19 # a compiler that has no plugin
  need clang-tools-19 clang-offload-bundler-19
  need lld-19 ld.lld-19
  need cmake cmake
  need ninja-build ninja
  need ccache ccache
  need bsdutils script
  need chromium chromium # these two are for the HTML page
  need firefox-esr firefox-esr
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
fi

if [ "${1:-}" = --benchmarks ]; then
  need jq jq
  need time /usr/bin/time
  need unzip unzip
  python3 -m pip --version >/dev/null 2>&1 || missing+=(python3-pip)
fi

if [ ${#missing[@]} -gt 0 ]; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  if ! { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >&2; then
    echo "Install these Debian packages, or their equivalents: ${missing[*]}" >&2
    echo "For an LLVM $major installed elsewhere, set WAVEFIT_LLVM_BIN to its bin directory." >&2
    exit 2
  fi
fi

if ! command -v cargo >/dev/null; then
  echo "Install Rust, with rustfmt and clippy: https://rustup.rs" >&2
  exit 2
fi
