#!/usr/bin/env bash
# Builds the plugin for each version of LLVM, and tries it with that version's tools.
# usage: ci/checks/versions.sh [MAJOR...]     (default: 19 to 23; clang 23 has no passes)
# PROGRAMS is the number of oracle programs for each version, half of each family.
# Needs micromamba. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
cd "$repository"
# The tests expect the user's cache to hold no plugin but the default one.
export XDG_CACHE_HOME=$repository/target/versions CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}

all=(19 20 21 22 23)
[ $# -gt 0 ] || set -- "${all[@]}"
programs=${PROGRAMS:-2000}
idioms=tests/filetests/promote/idioms.hip
hip=(-x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output --offload-arch=gfx942 -O3 -S)

# expect WHAT COMMAND...
expect() {
  local what=$1
  shift
  if "$@" >"$work/log" 2>&1; then
    echo "ok      $what"
  else
    echo "MISSED  $what" && tail -n 40 "$work/log" && missed=1
  fi
}

# without_scratch COUNT COMPILER...: the command makes that many kernels with no scratch or LDS.
# shellcheck disable=SC2317,SC2329 # `expect` calls these
without_scratch() {
  local count=$1
  shift
  "$@" "${hip[@]}" -o "$work/out.s" &&
    "$WAVEFIT" report "$work/out.s" --format json |
    jq -e --argjson count "$count" '.kernels | map(select(.scratch_bytes + .lds_bytes == 0).name) |
      ., length == $count'
}

# refuses HOST...: the plugin says why, and the host exits by itself.
# shellcheck disable=SC2317,SC2329
refuses() {
  local status=0
  "$@" >"$work/refusal" 2>&1 || status=$?
  cat "$work/refusal"
  grep -q 'the wavefit plugin needs LLVM' "$work/refusal" && [ "$status" = 1 ]
}

# remedy_holds KERNEL: explain's first remedy ends the scratch, and does so in a real build too.
# shellcheck disable=SC2317,SC2329
remedy_holds() {
  local kernel=$1 remedy change flags=()
  remedy=$(jq -e --arg name "$kernel" '.kernels[] | select(.name == $name).remedies[0] |
    select(.after.scratch_bytes == 0)' "$work/explained.json") || return
  change=$(jq -r '.changes[0].hip' <<<"$remedy")
  cp examples/explain.hip "$work/remedied.hip"
  if [ "$(jq '.changes[0].sites | length' <<<"$remedy")" = 0 ]; then
    # shellcheck disable=SC2034 # the remedy is for a shell, and runs `wavefit plugin-path`
    wavefit() { "$WAVEFIT" "$@"; }
    eval "flags=($change)"
  else
    # The example has no HIP headers, which define __launch_bounds__ as this attribute.
    sed -i "s/KERNEL $kernel/KERNEL $(jq -r '.changes[0].opencl' <<<"$remedy") $kernel/" "$work/remedied.hip"
  fi
  "$bin/clang" "${flags[@]}" "${hip[@]}" "$work/remedied.hip" -o "$work/out.s" &&
    "$WAVEFIT" report "$work/out.s" --format json |
    jq -e --arg name "$kernel" '.kernels[] | select(.name == $name).scratch_bytes == 0'
}

try_passes() {
  local other host
  expect "$major: 16 idioms, -fpass-plugin" without_scratch 16 "$bin/clang" -fpass-plugin="$plugin" $idioms
  expect "$major: 16 idioms, wavefit cc" without_scratch 16 "$WAVEFIT" cc "$bin/clang" $idioms
  expect "$major: 16 idioms, with debug info" without_scratch 16 "$bin/clang" -g -fpass-plugin="$plugin" $idioms
  # One float over the gate, in an array that LLVM would promote itself.
  cat >"$work/gate.hip" <<'SOURCE'
extern "C" __attribute__((global)) void pick(const float *in, const int *at, float *out) {
  float a[8];
  int lane = __builtin_amdgcn_workitem_id_x();
  for (int k = 0; k < 8; k++) a[k] = in[lane * 8 + k];
  out[lane] = a[at[lane]];
}
SOURCE
  expect "$major: a lowered gate binds, -mllvm" without_scratch 0 "$bin/clang" -fpass-plugin="$plugin" \
    -fplugin="$plugin" -mllvm -wavefit-max-elements=7 "$work/gate.hip"
  expect "$major: a lowered gate binds, wavefit cc" without_scratch 0 \
    "$WAVEFIT" cc --max-elements=7 "$bin/clang" "$work/gate.hip"

  for other in "${all[@]}"; do
    [ "$other" != "$major" ] || continue
    host=$(clang_of "$other")
    expect "$major: clang $other refuses it" refuses "$host/clang" -fpass-plugin="$plugin" "${hip[@]}" $idioms -o "$work/out.s"
    [ ! -x "$host/opt" ] ||
      expect "$major: opt $other refuses it" refuses "$host/opt" -load-pass-plugin="$plugin" -passes=wavefit -disable-output /dev/null
  done

  expect "$major: $programs oracle programs" env WAVEFIT_LLVM_BIN="$bin" WAVEFIT_ORACLE_PLUGIN="$plugin" \
    WAVEFIT_ORACLE_SEEDS="0..$((programs / 2))" "$oracle" --nocapture --test-threads=1 programs_keep_their_meaning
  grep 'programs agree' "$work/log" || true
}

oracle=$(cargo test --locked --test oracle --no-run --message-format=json |
  jq -r 'select(.target.name == "oracle").executable')
for major in "$@"; do
  bin=$(clang_of "$major")
  # Without the passes, nothing helps `nearest`.
  kernels=(recurrence)
  if [ "$major" != 23 ]; then
    plugin=$("$WAVEFIT" plugin-path --compiler "$bin/clang")
    kernels+=(nearest)
    try_passes
  fi
  "$WAVEFIT" explain examples/explain.hip --compiler "$bin/clang" --target gfx942 --format json >"$work/explained.json"
  for kernel in "${kernels[@]}"; do
    expect "$major: explain's remedy for $kernel" remedy_holds "$kernel"
  done
done
exit "$missed"
