//! Kernels that fill a part of each thread's bytes, in each kind of memory, from any address and for any length.

use super::builder::Builder;

/// The bytes of a thread. The first of them say what to fill.
pub const OWN: usize = 272;
const HEADER: usize = 16;

/// `@p<seed>` takes `OWN` bytes a thread to update, for 64 threads.
pub fn program(seed: u64) -> String {
    let mut code = Builder::new(seed);
    code.effect("%thread = call i32 @llvm.amdgcn.workitem.id.x()");
    effect!(
        code,
        "%global = getelementptr inbounds [{OWN} x i8], ptr addrspace(1) %data, i32 %thread"
    );
    effect!(
        code,
        "%local = getelementptr inbounds [{OWN} x i8], ptr addrspace(3) @tile{seed}, i32 %thread"
    );
    let array = code.alloca(format!("[{OWN} x i8]"), 16);
    let [start, length, byte] = [0, 1, 2].map(|at| {
        let at = value!(
            code,
            "getelementptr inbounds i8, ptr addrspace(1) %global, i32 {at}"
        );
        value!(code, "load i8, ptr addrspace(1) {at}")
    });
    let (space, base) = code.pick(&[(1, "%global"), (3, "%local"), (3, "%local"), (5, &array)]);
    let own = format!("ptr addrspace({space}) align 16 {base}");
    effect!(
        code,
        "call void @llvm.memmove.p{space}.p1.i32({own}, ptr addrspace(1) align 16 %global, i32 {OWN}, i1 false)"
    );

    let [align, unit] = [(); 2].map(|()| code.pick(&[1, 1, 2, 4, 8, 16]));
    let start = value!(code, "and i8 {start}, {}", 63 & -align);
    let start = value!(code, "add i8 {start}, {HEADER}");
    let mut at = value!(
        code,
        "getelementptr inbounds i8, ptr addrspace({space}) {base}, i8 {start}"
    );
    let (size, mask) = (
        code.pick(&["i32", "i64"]),
        code.pick(&[127, 127, 63, 15]) & -unit,
    );
    let length = value!(code, "and i8 {length}, {mask}");
    let length = value!(code, "zext i8 {length} to {size}");
    let (byte, mut filled) = (code.pick(&["0", "-86", &byte]).to_owned(), space);
    if code.chance(30) {
        // The assembly hides which memory the flat pointer leads to.
        let flat = value!(code, "addrspacecast ptr addrspace({space}) {at} to ptr");
        (at, filled) = (value!(code, r#"call ptr asm "", "=v,0"(ptr {flat})"#), 0);
    }
    effect!(
        code,
        "call void @llvm.memset.p{filled}.{size}(ptr addrspace({filled}) align {align} {at}, i8 {byte}, {size} {length}, i1 false)"
    );

    effect!(
        code,
        "call void @llvm.memmove.p1.p{space}.i32(ptr addrspace(1) align 16 %global, {own}, i32 {OWN}, i1 false)"
    );
    code.effect("ret void");
    code.finish(&format!(
        "@tile{seed} = internal addrspace(3) global [64 x [{OWN} x i8]] undef, align 16\n\
         define amdgpu_kernel void @p{seed}(ptr addrspace(1) %data)"
    ))
}
