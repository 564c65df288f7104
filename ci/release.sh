#!/usr/bin/env bash
# Builds the release archive, tries it away from the checkout, and prints its path.
# usage: ci/release.sh [DIRECTORY]     (default: target/dist)
set -euo pipefail
out=$(realpath -m "${1:-$(dirname "$0")/../target/dist}")
cd "$(dirname "$0")/.."
ci/setup.sh
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cargo install --locked --no-track --path driver --root "$stage/new" >&2
read -r _ version < <("$stage/new/bin/wavefit" --version)
name=wavefit-$version-llvm$(tr -d '[:space:]' <llvm-version.txt)-$(uname -m)-linux
root=$stage/$name
mv "$stage/new" "$root"

completions() {
  mkdir -p "$root/share/$(dirname "$2")"
  "$root/bin/wavefit" completions "$1" >"$root/share/$2"
}
completions bash bash-completion/completions/wavefit
completions zsh zsh/site-functions/_wavefit
completions fish fish/vendor_completions.d/wavefit.fish
mkdir -p "$root/share/doc/wavefit"
cp -r LICENSE ./*.md docs examples "$root/share/doc/wavefit"

(cd "$root" && XDG_CACHE_HOME=$stage/cache bin/wavefit report share/doc/wavefit/examples >/dev/null)
mkdir -p "$out"
tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$stage/archive" "$name"
mv "$stage/archive" "$out/$name.tar.gz"
echo "$out/$name.tar.gz"
