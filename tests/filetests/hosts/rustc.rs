// A stable rustc ships no `core` for amdgcn, so this kernel declares the little that it needs.
// RUN: build() { RUSTC_BOOTSTRAP=1 rustc -O --target=amdgcn-amd-amdhsa -Ctarget-cpu=gfx942 --crate-type=lib --emit=llvm-ir=- "$@" %s; }; build | grep alloca && if rustc -vV | grep "LLVM version: $(cat %root/llvm-version.txt)"; then build -Zllvm-plugins=%plugin | FileCheck %s; else (! build -Zllvm-plugins=%plugin) 2>&1 | grep 'plugin needs LLVM'; fi
// CHECK: define {{.*}} @lookup(
// CHECK-NOT: alloca
// CHECK: ret
#![feature(no_core, lang_items)]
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
impl Copy for bool {}
impl<T> Copy for &T {}

#[no_mangle]
pub fn lookup(mut a: [f32; 8], mut b: [f32; 8], first: bool, value: f32) -> f32 {
    let chosen = if first { &mut a } else { &mut b };
    *chosen = [value; 8];
    let ([x, ..], [.., y]) = (a, b);
    if first { y } else { x }
}
