#!/usr/bin/env bash
# Times the recording of a million launches, and the reading of long traces. usage: ci/bench/launches.sh
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
cd "$work"
"$llvm/clang++" -x hip -O2 --offload-arch=gfx942 -nogpuinc -nogpulib -no-hip-rt "-I$repository/examples/cmake" \
  "$repository/tests/cli/data/record/runtime.hip" -o program -fuse-ld=lld -Wl,--unresolved-symbols=ignore-all

timed equal "$WAVEFIT" record -o launches.json -- ./program 1000000 same
timed different "$WAVEFIT" record -o launches.json -- ./program 1000000
for name in equal different; do
  goal "seconds to record a million $name launches" "$(figure wall "$name")" 5
  goal "MB for that" "$(figure megabytes "$name")" 200
done

# trace FORMAT ROWS: 200 kernels, with grids that keep changing.
trace() {
  awk -v format="$1" -v rows="$2" 'BEGIN {
    if (format == "csv") print "\"Kind\",Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size," \
      "Scratch_Size,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z"
    else printf "{\"traceEvents\": [{}"
    for (row = 0; row < rows; row++) {
      name = row % 200 ? "void step<" row % 200 ", float>(float*, float const*, int)" : "stepping"
      groups = 1 + row % 997
      if (format == "csv") printf "\"KERNEL_DISPATCH\",\"Agent 4\",1,%d,\"%s\",%d,155%09d0001,155%09d5007,0,0,64,1,1,%d,1,1\n", row, name, row, row, row, 64 * groups
      else for (event = 0; event < 2; event++)
        printf ",\n{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"ts\": %d.5, \"dur\": 5.006, \"args\": {\"correlation\": %d, \"grid\": [%d, 1, 1], \"block\": [64, 1, 1]}}",
          event ? "kernel" : "cuda_runtime", event ? name : "hipLaunchKernel", row, row, groups
    }
    if (format != "csv") print "]}"
  }' >"trace.$1"
}
for format in csv json; do
  for rows in 1000000 10000000; do
    trace "$format" "$rows"
    ONCE=1 timed "$format$rows" "$WAVEFIT" report program --resources-only --launches "trace.$format"
  done
  goal "$format: seconds for a million rows" "$(figure wall "${format}1000000")" 5
  goal "$format: MB for that" "$(figure megabytes "${format}1000000")" 300
  goal "$format: the time for ten times as many" "$(ratio cpu "${format}10000000" "${format}1000000")" 12
done
exit "$missed"
