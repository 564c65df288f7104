#!/usr/bin/env bash
# Builds the release archive, tries it away from the checkout, and prints its path.
# usage: ci/package/release.sh [DIRECTORY]     (default: target/dist)
# Needs micromamba, for the other versions of LLVM.
set -euo pipefail
out=$(realpath -m "${1:-$(dirname "$0")/../../target/dist}")
cd "$(dirname "$0")/../.."
ci/setup.sh
# shellcheck source=ci/lib/compilers.sh
source ci/lib/compilers.sh
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cargo install --locked --no-track --path driver --root "$stage/new" >&2
read -r _ version < <("$stage/new/bin/wavefit" --version)
default=$(tr -d '[:space:]' <llvm-version.txt)
name=wavefit-$version-llvm$default-$(uname -m)-linux
root=$stage/$name
mv "$stage/new" "$root"

# The executable carries the default plugin. It finds the others here, which is checked.
mapfile -t majors < <(sed -n 's/^llvm\([0-9]*\) = .*/\1/p' passes/Cargo.toml)
for major in "${majors[@]}"; do
  [ "$major" != "$default" ] || continue
  clang=$(clang_of "$major")/clang shipped=$root/lib/wavefit/llvm$major/libwavefit.so
  built=$(XDG_CACHE_HOME=$stage/build CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target} \
    "$root/bin/wavefit" plugin-path --compiler "$clang")
  install -D -m 644 "$built" "$shipped"
  [ "$(XDG_CACHE_HOME=$stage/cache "$root/bin/wavefit" plugin-path --compiler "$clang")" -ef "$shipped" ]
  "$clang" -fpass-plugin="$shipped" -x hip --cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx942 \
    -O3 -Werror -S tests/filetests/promote/idioms.hip -o "$stage/idioms.s"
done

completions() {
  mkdir -p "$root/share/$(dirname "$2")"
  "$root/bin/wavefit" completions "$1" >"$root/share/$2"
}
completions bash bash-completion/completions/wavefit
completions zsh zsh/site-functions/_wavefit
completions fish fish/vendor_completions.d/wavefit.fish
mkdir -p "$root/share/doc/wavefit"
cp -r --parents LICENSE ./*.md docs examples {ci,isa,passes,tests/oracle}/README.md "$root/share/doc/wavefit"

(cd "$root" && XDG_CACHE_HOME=$stage/cache bin/wavefit report share/doc/wavefit/examples >/dev/null)
mkdir -p "$out"
tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$stage/archive" "$name"
mv "$stage/archive" "$out/$name.tar.gz"
echo "$out/$name.tar.gz"
