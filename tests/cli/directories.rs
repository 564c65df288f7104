//! Triton caches, compiler dumps and build directories.

use std::os::unix::fs::symlink;

use crate::kernels::module;
use crate::scene::{Scene, column};

/// One entry of a Triton cache, with IR that is too new to parse.
fn cache_entry(scene: &Scene, root: &str, hash: char, block: u32, shared: u32) {
    let stem = format!("{root}/{}/matmul", hash.to_string().repeat(52));
    scene.write(&format!("{stem}.hsaco"), scene.bytes("k.hsaco"));
    scene.write(&format!("{stem}.amdgcn"), scene.bytes("k.s"));
    scene.write(
        &format!("{stem}.llir"),
        "define amdgpu_kernel void @matmul() {\n  new syntax\n}",
    );
    scene.write(
        &format!("{stem}.ttir"),
        format!("%a = tt.load %p : tensor<{block}x64x!tt.ptr<f16>> loc(#loc1)"),
    );
    let options = format!(
        r#"{{"hash": "{hash}", "num_warps": 4, "warp_size": 64, "num_stages": 2, "shared": {shared}}}"#
    );
    scene.write(&format!("{stem}.json"), options);
}

#[test]
fn a_triton_cache_counts_each_configuration_once_with_its_dynamic_lds() {
    let scene = Scene::new();
    scene
        .write("k.ll", module(&[("matmul", 4)]))
        .build("k", "gfx942");
    cache_entry(&scene, "first", 'A', 64, 16384);
    cache_entry(&scene, "first", 'B', 128, 32768);
    let kernels = scene.kernels("first");
    assert!(
        column(&kernels, "file")
            .iter()
            .all(|file| file.ends_with(".hsaco"))
    );
    assert_eq!(column(&kernels, "lds_bytes"), ["16384", "32768"]);
    assert_eq!(column(&kernels, "occupancy"), ["4", "2"]);
    assert_eq!(kernels[1]["variant"], "warps=4 stages=2 128x64xf16");
    scene.run("check first -b base.json --update").exits(0);
    let baseline = scene.text("base.json");

    cache_entry(&scene, "rehashed", 'Z', 64, 16384);
    cache_entry(&scene, "rehashed", 'Y', 128, 32768);
    scene
        .run("check rehashed -b base.json")
        .exits(0)
        .prints("2 unchanged");
    scene.run("check rehashed -b base.json --update").exits(0);
    assert_eq!(scene.text("base.json"), baseline);

    cache_entry(&scene, "swapped", 'C', 64, 32768);
    cache_entry(&scene, "swapped", 'D', 128, 16384);
    scene
        .run("check swapped -b base.json")
        .exits(1)
        .prints("FAIL matmul [warps=4 stages=2 64x64xf16]");

    scene.write(
        &format!("swapped/{}/matmul.json", "C".repeat(52)),
        r#"{"hash": "C", "num_wa"#,
    );
    scene
        .run("report swapped")
        .exits(2)
        .complains("matmul.json");
}

#[test]
fn a_dump_of_stages_counts_its_final_assembly() {
    let scene = Scene::new();
    scene.write("dump/dyn64/00_origin.mlir", "module {}");
    scene.copy("tests/cli/data/dyn64.gfx942.ll", "dump/dyn64/14_llvm_ir.ll");
    scene.copy("tests/cli/data/dyn64.gfx942.s", "dump/dyn64/15_final_isa.s");
    assert_eq!(
        column(&scene.kernels("dump"), "file"),
        ["dump/dyn64/15_final_isa.s"]
    );
}

#[test]
fn a_namesake_in_another_file_is_not_another_form() {
    let scene = Scene::new();
    scene
        .write("a.ll", module(&[("k", 4)]))
        .build("a", "gfx942")
        .write("b.ll", module(&[("k", 64)]));
    assert_eq!(
        column(&scene.kernels(". -t gfx942"), "file"),
        ["./a.hsaco", "./b.ll"]
    );
}

#[test]
fn a_build_directory_may_hold_anything_else() {
    let scene = Scene::new();
    scene
        .write("host.c", "int main() {}")
        .write("notes.md", "# Notes\n\t.amdgcn_target \"gfx942\"\n");
    scene.llvm("clang -c host.c -save-temps");
    scene.run("report .").exits(2).complains("no kernel found");
    scene
        .write("k.ll", module(&[("k", 4)]))
        .build("k", "gfx942");
    for (link, target) in [
        ("link.hsaco", "k.hsaco"),
        ("loop", "."),
        ("dangling", "nothing"),
    ] {
        symlink(target, scene.path(link)).unwrap();
    }
    scene.write("report.json", scene.run("report . -f json").exits(0).stdout);
    assert_eq!(column(&scene.kernels("."), "file"), ["./k.hsaco"]);
}
