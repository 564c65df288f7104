#!/usr/bin/env bash
# Prints an amdgcn module of a given shape and size, for the stress tests and the scaling benchmark.
# usage: ci/inputs/synthetic.sh functions|arrays|accesses|branches|blocks|calls|flat|gep-chain|phi-cycle SIZE
set -euo pipefail
shape=${1:?shape} size=${2:?size}

begin() {
  echo "define amdgpu_kernel void @kernel$1(ptr addrspace(1) %io, ptr %flat, i1 %again) {"
  echo 'entry:'
  echo '  %lane = call i32 @llvm.amdgcn.workitem.id.x()'
}
end() { printf '  ret void\n}\n'; }
array() { echo "  %array$1 = alloca [8 x {float, i32}], align 4, addrspace(5)"; }
fill() { echo "  call void @llvm.memcpy.p5.p1.i32(ptr addrspace(5) %array$1, ptr addrspace(1) %io, i32 64, i1 false)"; }
# access ARRAY N: swaps an element, chosen at run time, with one in memory
access() {
  echo "  %lane$2 = add i32 %lane, $2
  %slot$2 = getelementptr i32, ptr addrspace(1) %io, i32 %lane$2
  %index$2 = load i32, ptr addrspace(1) %slot$2
  %at$2 = getelementptr inbounds {float, i32}, ptr addrspace(5) %array$1, i32 %index$2, i32 1
  %old$2 = load i32, ptr addrspace(5) %at$2
  store i32 %index$2, ptr addrspace(5) %at$2
  store i32 %old$2, ptr addrspace(1) %slot$2"
}
each() { for ((n = 1; n <= size; n++)); do "$1" "$n"; done; }

one_function() { begin "$1"; array 0; fill 0; access 0 "$1"; end; }
one_array() { fill "$1"; access "$1" "$1"; }
one_access() { access 0 "$1"; }
one_branch() {
  echo "  %flag$1 = load volatile i1, ptr addrspace(1) %io
  br i1 %flag$1, label %then$1, label %join$1
then$1:"
  access 0 "$1"
  printf '  br label %%join%d\njoin%d:\n' "$1" "$1"
}
# Ten blocks share each array. A block stores and loads at run-time indices, and may leave early.
block_array() { (($1 % 10 != 1)) || array $(($1 / 10)); }
one_block() {
  local array=$((($1 - 1) / 10))
  printf 'block%d:\n' "$1"
  (($1 % 10 != 1)) || fill "$array"
  echo "  %to$1 = add i32 %lane, $1
  %slot$1 = getelementptr i32, ptr addrspace(1) %io, i32 %to$1
  %from$1 = load i32, ptr addrspace(1) %slot$1
  %masked$1 = and i32 %to$1, 7
  %write$1 = getelementptr {float, i32}, ptr addrspace(5) %array$array, i32 %masked$1, i32 1
  store i32 %from$1, ptr addrspace(5) %write$1
  %read$1 = getelementptr inbounds {float, i32}, ptr addrspace(5) %array$array, i32 %from$1, i32 1
  %x$1 = load i32, ptr addrspace(5) %read$1
  store i32 %x$1, ptr addrspace(1) %slot$1
  %done$1 = icmp eq i32 %count, $1
  br i1 %done$1, label %exit, label %block$(($1 + 1))"
}
one_call() {
  echo "  %old$1 = call i32 @swap(ptr addrspace(5) %array0, i32 %lane)"
  echo "  store volatile i32 %old$1, ptr addrspace(1) %io"
}
one_flat() {
  echo "  %flat$1 = getelementptr i8, ptr %flat, i64 $(($1 * 8 - 64))"
  echo "  store i32 %lane, ptr %flat$1"
}
one_gep() { echo "  %p$1 = getelementptr i32, ptr addrspace(5) %p$(($1 - 1)), i32 %step"; }
one_phi() { echo "  %p$1 = phi ptr addrspace(5) [ %array0, %entry ], [ %p$(($1 + 1)), %loop ]"; }
read_through() { printf '  %%x = load i32, ptr addrspace(5) %s\n  store i32 %%x, ptr addrspace(1) %%io\n' "$1"; }

echo 'target triple = "amdgcn-amd-amdhsa"'
case $shape in
functions) each one_function ;;
arrays) begin ''; each array; each one_array; end ;;
accesses) begin ''; array 0; fill 0; each one_access; end ;;
branches) begin ''; array 0; fill 0; each one_branch; end ;;
blocks)
  begin ''; each block_array
  printf '  %%count = load i32, ptr addrspace(1) %%io\n  br label %%block1\n'
  each one_block
  printf 'block%d:\n  br label %%exit\nexit:\n' $((size + 1)); end
  ;;
calls)
  echo 'define internal i32 @swap(ptr addrspace(5) %array, i32 %index) noinline {
  %at = getelementptr inbounds {float, i32}, ptr addrspace(5) %array, i32 %index, i32 1
  %old = load i32, ptr addrspace(5) %at
  store i32 %index, ptr addrspace(5) %at
  ret i32 %old
}'
  begin ''; array 0; fill 0; each one_call; end
  ;;
flat) begin ''; each one_flat; end ;;
gep-chain)
  begin ''; array 0; fill 0
  echo '  %step = load i32, ptr addrspace(1) %io'
  echo '  %p0 = getelementptr i32, ptr addrspace(5) %array0, i32 %lane'
  each one_gep; read_through "%p$size"; end
  ;;
phi-cycle)
  begin ''; array 0; fill 0
  printf '  br label %%loop\nloop:\n'
  each one_phi
  echo "  %p$((size + 1)) = getelementptr inbounds i32, ptr addrspace(5) %p1, i32 1"
  read_through %p1
  printf '  br i1 %%again, label %%loop, label %%exit\nexit:\n'; end
  ;;
*) echo "unknown shape: $shape" >&2; exit 2 ;;
esac
