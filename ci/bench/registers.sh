#!/usr/bin/env bash
# Times `wavefit registers` against compiling the same kernel, and on ten times the instructions.
# Exits with 1 if a goal is missed. WAVEFIT names an executable to use instead of building one.
set -euo pipefail
export LC_ALL=C
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

# kernel SHAPE STEPS: 24 values stay live through that many steps of straight code, branches or loops.
kernel() {
  local guard
  echo 'extern "C" __attribute__((global)) void kernel(volatile float *io, const int *limits) {
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  float held[24];
  _Pragma("unroll") for (int k = 0; k < 24; k++) held[k] = io[lane + k];'
  for ((step = 0; step < $2; step++)); do
    case $1 in
      straight) guard= ;;
      branches) guard="if (io[lane] > $step)" ;;
      loops) guard="_Pragma(\"nounroll\") for (int turn = 0; turn < limits[$step]; turn++)" ;;
    esac
    echo "  $guard io[lane] = held[$((step % 24))] = held[$((step % 24))] * io[lane] + held[$(((step + 7) % 24))];"
  done
  echo '}'
}

instructions() { "$WAVEFIT" report --format json "$work/$1.s" | jq '.kernels[0].instructions'; }

for shape in straight branches loops; do
  # The compiler is very slow on many blocks.
  [ "$shape" = straight ] && fewer=500 || fewer=20
  small=$shape$fewer large=$shape$((fewer * 10))
  for steps in "$fewer" $((fewer * 10)); do
    name=$shape$steps
    kernel "$shape" "$steps" >"$work/$name.hip"
    ONCE=1 timed "build-$name" "$llvm/clang" -x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output \
      --offload-arch=gfx942 -O3 -gline-tables-only -S "$work/$name.hip" -o "$work/$name.s"
    "$llvm/clang" --target=amdgcn-amd-amdhsa -mcpu=gfx942 "$work/$name.s" -o "$work/$name.hsaco"
    for form in s hsaco; do
      timed "$name.$form" "$WAVEFIT" registers --format json "$work/$name.$form"
    done
  done
  # Ten times the steps are not exactly ten times the instructions.
  scale=$(awk "BEGIN { print 10 * $(instructions "$small") / $(instructions "$large") }")
  for form in s hsaco; do
    goal "$shape, .$form: analysing over compiling" "$(ratio cpu "$large.$form" "build-$large")" 0.1
    goal "$shape, .$form: ten times the instructions" \
      "$(awk "BEGIN { print $(ratio cpu "$large.$form" "$small.$form") * $scale }")" 12
  done
done
exit "$missed"
