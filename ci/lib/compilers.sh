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
