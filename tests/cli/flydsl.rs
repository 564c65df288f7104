//! FlyDSL's cache. Its files are made here as FlyDSL makes them, around a code object of our own.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::json;

use crate::scene::{Scene, column};

const CACHED: &str = "cache/launch/0123456789abcdef0123456789abcdef.pkl";
const CONSTANT_LDS: &str = "dynamic_shared_memory_size %3";

/// The kernel `pick`, with an array of so many floats in scratch.
fn module(scene: &Scene, floats: u32, lds: &str) -> String {
    let ir = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         define amdgpu_kernel void @pick(ptr addrspace(1) %out, i32 %at) {{
           %table = alloca [{floats} x float], addrspace(5)
           %place = getelementptr float, ptr addrspace(5) %table, i32 %at
           %value = load volatile float, ptr addrspace(5) %place
           store float %value, ptr addrspace(1) %out
           ret void
         }}"
    );
    scene.write("pick.ll", ir).build("pick", "gfx942");
    let escaped = String::from_iter(scene.bytes("pick.hsaco").iter().map(|&byte| match byte {
        b'\\' => r"\\".into(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    }));
    format!(
        "module attributes {{gpu.container_module}} {{
           gpu.binary @kernels  [#gpu.object<#rocdl.target<chip = \"gfx942\">, bin = \"{escaped}\">]
           llvm.func @launch(%arg0: !llvm.ptr<1>, %arg1: i32) {{
             %0 = llvm.mlir.constant(77 : index) : i64
             %1 = llvm.mlir.constant(1 : index) : i64
             %2 = llvm.mlir.constant(128 : index) : i64
             %3 = llvm.mlir.constant(32768 : i32) : i32
             %4 = llvm.mlir.constant(5 : i32) : i32
             gpu.launch_func @kernels::@pick blocks in (%0, %1, %1) threads in (%2, %1, %1) : i64 {lds} args(%arg0 : !llvm.ptr<1>, %4 : i32)
             llvm.return
           }}
         }}"
    )
}

fn compressed(text: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn pickle(key: &str, value: &[u8]) -> Vec<u8> {
    let text = |text: &str| [&[0x8c, text.len() as u8], text.as_bytes(), b"\x94"].concat();
    let length = (value.len() as u32).to_le_bytes();
    let class = ["flydsl.compiler.jit_executor", "CompiledArtifact"].map(text);
    let parts: [&[u8]; 8] = [
        b"\x80\x04",
        &class.concat(),
        b"\x93)\x81}(",
        &text(key),
        b"B",
        &length,
        value,
        b"\x94ub.",
    ];
    parts.concat()
}

fn cached(scene: &Scene, floats: u32, lds: &str) -> Vec<u8> {
    let text = module(scene, floats, lds);
    pickle("ir_zlib", &compressed(text.as_bytes()))
}

#[test]
fn a_cached_kernel_comes_with_its_launch() {
    let scene = Scene::new();
    scene.write(CACHED, cached(&scene, 64, CONSTANT_LDS));
    scene.write("cache/launch/0123456789abcdef0123456789abcdef.lock", "");
    scene.write("cache/0123456789abcdef.pkl", b"\x80\x04K\x07.");
    let [kernel] = &scene.kernels("cache")[..] else {
        panic!("one kernel is cached")
    };
    let plain = &scene.kernels("pick.hsaco --block-size 128 --dynamic-lds 32768")[0];
    for figure in ["scratch_bytes", "lds_bytes", "occupancy", "instructions"] {
        assert_eq!(kernel[figure], plain[figure], "{figure}");
    }
    assert_eq!(kernel["launch"]["args"], json!({ "1": 5 }));
    let grid = |options: &str| {
        let run = scene.run(&format!("estimate {CACHED} -f json {options}"));
        run.exits(0).kernels()[0]["grid"].clone()
    };
    assert_eq!(grid(""), json!([77, 1, 1]));
    assert_eq!(grid("--grid 9"), json!([9, 1, 1]));

    let uncompressed = pickle("ir_text", module(&scene, 64, "").as_bytes());
    scene.write("older.pkl", uncompressed);
    assert_eq!(column(&scene.kernels("older.pkl"), "lds_bytes"), ["0"]);
}

#[test]
fn lds_that_is_no_constant_is_unknown() {
    let scene = Scene::new();
    let lds = "dynamic_shared_memory_size %arg1";
    scene.write(CACHED, cached(&scene, 64, lds));
    let run = scene.run("report cache -f json").exits(0);
    let run = run.complains("`smem`").never_says("Triton");
    assert_eq!(column(&run.kernels(), "occupancy"), ["null"]);
    let given = scene.kernels("cache --dynamic-lds 512");
    assert_eq!(column(&given, "lds_bytes"), ["512"]);
}

#[test]
fn a_baseline_outlives_the_names_of_the_files() {
    let scene = Scene::new();
    let fill = |cache: &str, hash: &str, floats: [u32; 2]| {
        for (launcher, floats) in ["first", "second"].into_iter().zip(floats) {
            let file = format!("{cache}/{launcher}/{}.pkl", hash.repeat(64));
            scene.write(&file, cached(&scene, floats, ""));
        }
    };
    fill("old", "a", [64, 128]);
    fill("same", "b", [64, 128]);
    fill("swapped", "c", [128, 64]);
    scene.run("check old -b base.json --update").exits(0);
    assert!(!scene.text("base.json").contains("aaaaaaaaaaaaaaaa"));
    scene.run("check same -b base.json").exits(0);
    let run = scene.run("check swapped -b base.json").exits(1);
    run.prints("1 hurt, 1 helped");
}

#[test]
fn a_damaged_file_is_named_and_never_passed_over() {
    let scene = Scene::new();
    let (whole, text) = (cached(&scene, 64, ""), module(&scene, 64, ""));
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 0x55;
    let plain = |from, to| pickle("ir_text", text.replace(from, to).as_bytes());
    let bomb = pickle("ir_zlib", &compressed(&vec![0; 17 << 20]));
    let mut cases = vec![
        (flipped, "damaged"),
        (vec![0; whole.len()], "damaged"),
        (bomb, "which is the limit"),
        (pickle("other", b""), "holds no MLIR"),
        (pickle("ir_text", b""), "holds no code object"),
        (plain("\\7FELF", "\\7GELF"), "its code object is damaged"),
        (plain("\\7FELF", "\\7FELL"), "the ELF file is damaged"),
        (plain("bin = ", "assembly = "), "is not a code object"),
    ];
    let lengths = [0, 1, 12, 30, 70, whole.len() / 2, whole.len() - 1];
    cases.extend(lengths.map(|length| (whole[..length].to_vec(), "cut short")));
    scene.write("cache/whole.pkl", &whole);
    for (bytes, why) in cases {
        let run = scene.write(CACHED, bytes).run("report cache");
        run.exits(2).complains(CACHED).complains(why);
    }
}
