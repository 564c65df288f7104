// A stable rustc ships no `core` for amdgcn, so this kernel declares the little that it needs.
// RUN: build() { RUSTC_BOOTSTRAP=1 rustc -O --target=amdgcn-amd-amdhsa -Ctarget-cpu=gfx942 --crate-type=lib --emit=llvm-ir=- "$@" %s; }; build | grep alloca && if rustc -vV | grep "LLVM version: $(cat %root/llvm-version.txt)"; then build -Zllvm-plugins=%plugin | FileCheck %s; else (! build -Zllvm-plugins=%plugin) 2>&1 | grep 'plugin needs LLVM'; fi
// CHECK: define {{.*}} @lookup(
// CHECK-NOT: alloca
// CHECK: ret
#![feature(no_core, lang_items, intrinsics, rustc_attrs)]
#![allow(internal_features)]
#![no_core]

#[lang = "pointee_sized"]
trait PointeeSized {}
#[lang = "meta_sized"]
trait MetaSized: PointeeSized {}
#[lang = "sized"]
trait Sized: MetaSized {}
#[lang = "copy"]
trait Copy {}
impl Copy for f32 {}
impl Copy for usize {}
impl Copy for [f32; 4] {}
impl<T> Copy for *mut T {}

#[rustc_intrinsic]
unsafe fn offset<Pointer, Count>(pointer: Pointer, count: Count) -> Pointer;

#[no_mangle]
pub unsafe fn lookup(value: f32, row: usize, column: usize, read: usize) -> f32 {
    let mut grid = [[0.0f32; 4]; 4];
    let cells = &raw mut grid as *mut f32;
    *offset(offset(cells as *mut [f32; 4], row) as *mut f32, column) = value;
    *offset(cells, read)
}
