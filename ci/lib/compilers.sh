# shellcheck shell=bash
# Installs other compilers from conda-forge, once. WAVEFIT_COMPILERS names the place.
compilers=${WAVEFIT_COMPILERS:-$(dirname "${BASH_SOURCE[0]}")/../../target/compilers}
compilers=$(realpath -m "$compilers")

# conda NAME PACKAGE...: prints the bin directory of an environment that has the packages.
conda() {
  local prefix=$compilers/$1
  shift
  [ -d "$prefix" ] || micromamba create -qy -p "$prefix" -c conda-forge "$@" >&2
  echo "$prefix/bin"
}

# debian PACKAGE: prints the directory that it is unpacked in.
debian() {
  mkdir -p "$compilers"
  [ -d "$compilers/$1" ] ||
    (cd "$compilers" && apt-get -qq download "$1" && dpkg -x "$1"_*.deb "$1" && rm "$1"_*.deb) >&2
  echo "$compilers/$1"
}

# clang_of MAJOR: prints the bin directory of that clang, with LLVM's headers where there are any.
clang_of() {
  case $1 in
    "$(tr -d '[:space:]' <"$(dirname "${BASH_SOURCE[0]}")/../../llvm-version.txt")") echo "${WAVEFIT_LLVM_BIN:-/usr/lib/llvm-$1/bin}" ;;
    23) conda clang23 clang=23 ;;
    *) conda "llvm$1" "llvmdev=$1" "clang=$1" "clangxx=$1" "clang-tools=$1" "lld=$1" ;;
  esac
}

# old_clang MAJOR: prints the path of a script that runs Debian's clang of that version, which is not installed.
old_clang() {
  local root=$compilers/debian-clang$1 package
  if [ ! -x "$root/clang++" ]; then
    mkdir -p "$root"
    for package in "clang-$1" "libclang-common-$1-dev" "libclang-cpp$1" "libllvm$1"; do
      cp -a "$(debian "$package")/usr" "$root"
    done
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
      "$(echo "$root"/usr/lib/*-linux-gnu):$root/usr/lib/llvm-$1/lib" "$root/usr/lib/llvm-$1/bin/clang++" >"$root/clang++"
    chmod +x "$root/clang++"
  fi
  echo "$root/clang++"
}

# aiter_files: prints the directory that amd-aiter is installed in, with the Triton that it is tried with.
aiter_files() {
  [ -d "$compilers/aiter" ] ||
    python3 -m pip install -q --no-deps --target "$compilers/aiter" amd-aiter==0.1.7.post2.dev18 triton==3.7.1 packaging >&2
  echo "$compilers/aiter"
}
