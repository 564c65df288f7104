# shellcheck shell=bash
# Builds random configurations of the kernels in ci/inputs, with the plugin alone and without it.
# The caller has sourced common.sh, and sets `targets`.
# shellcheck disable=SC2154 # see above
plugin=$("$WAVEFIT" plugin-path)
RANDOM=1

# pick CHOICE...: sets `picked`. A subshell would not advance the seed.
pick() { local choices=("$@") && picked=${choices[RANDOM % $#]}; }
# draw NUMBER KERNEL 'MACRO CHOICE...'...: prints a line for `build`.
draw() {
  local line="$2 $1 ${targets[$1 % ${#targets[@]}]}" macro choices
  for macro in "${@:3}"; do
    read -ra choices <<<"$macro"
    pick "${choices[@]:1}"
    line+=" -D${choices[0]}=$picked"
  done
  echo "$line"
}

# build KERNEL NUMBER TARGET MACRO...
# shellcheck disable=SC2317 # xargs calls it
build() {
  local at=$work/${1#*/}/$2 clang=("$llvm/clang++" -x hip --cuda-device-only -nogpuinc -nogpulib -w -O3 -S)
  mkdir -p "$at"
  "${clang[@]}" --offload-arch="$3" "${@:4}" "$repository/ci/inputs/$1.hip" -o "$at/stock.s"
  "${clang[@]}" --offload-arch="$3" "${@:4}" "$repository/ci/inputs/$1.hip" -o "$at/wavefit.s" -fpass-plugin="$plugin"
  jq -sc --arg flags "${*:3}" '{flags: $flags, stock: .[0].kernels[0], wavefit: .[1].kernels[0]}' \
    <(measure "$at/stock.s") <(measure "$at/wavefit.s") >"$at/result"
}
export -f build measure
export WAVEFIT work llvm plugin repository

# build_all: takes the lines of `draw`, and leaves a result for each in $work/KERNEL/NUMBER.
build_all() { xargs -P "$(nproc)" -L 1 bash -c 'set -e; build "$@"' build; }

# never_worse KERNEL
never_worse() {
  local each
  for each in 'an estimate over 1.05 of the stock one:.stock.cycles and .wavefit.cycles > 1.05 * .stock.cycles' \
    'no estimate, where stock has one:.stock.cycles and .wavefit.cycles == null' \
    'more scratch than stock:.wavefit.scratch_bytes > .stock.scratch_bytes'; do
    goal "$1: builds with ${each%%:*}" "$(jq -s "map(select(${each#*:})) | length" "$work/$1"/*/result)" 0
    jq -r "select(${each#*:})"' | "          \(.flags): \(try (.wavefit.cycles / .stock.cycles * 100 | round / 100) catch "?"), scratch \(.stock.scratch_bytes) → \(.wavefit.scratch_bytes)"' \
      "$work/$1"/*/result
  done
}
