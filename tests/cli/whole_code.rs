//! All of a kernel's code is read, in whatever form it comes.

use serde_json::Value;

use crate::dry_run::{build, estimates, scene};
use crate::scene::Scene;

fn instructions(scene: &Scene, arguments: &str) -> Value {
    let kernel = estimates(scene, &format!("{arguments} --block 64")).remove(0);
    assert!(kernel["no_estimate"].is_null(), "{arguments}: {kernel}");
    kernel["executed"]["instructions"].clone()
}

#[test]
fn labels_and_repetitions_of_hand_written_code_are_followed() {
    let scene = Scene::new();
    let text = scene
        .copy("tests/cli/data/verdicts/labels.s", "k.s")
        .text("k.s");
    let sum = "  v_add_f32 v1, v1, v0\n";
    let numbered = text
        .replace("label_loop:", "1:")
        .replace("label_loop", "1b");
    let repeated = text.replace(sum, &format!(".rept 3\n{sum}.endr\n"));
    for (text, sums) in [(&text, 16.0), (&numbered, 16.0), (&repeated, 48.0)] {
        scene.write("k.s", text).assemble("k", "gfx942");
        for file in ["k.s", "k.hsaco"] {
            assert_eq!(instructions(&scene, file)["vector"], sums, "{file}");
            assert_eq!(
                scene.run(&format!("registers {file} -f json")).kernels()[0]["peak_vgpr"],
                2
            );
        }
    }
    scene.write(
        "k.s",
        text.replace(sum, &format!(".irp r,1,2\n{sum}.endr\n")),
    );
    scene
        .run("estimate k.s")
        .prints("only an assembler can work out its `.irp`");
}

#[test]
fn assembly_and_code_object_agree_on_every_target_and_wave_size() {
    let scene = scene(&[]);
    scene.write("all.hip", "#include \"turns.hip\"\n#include \"totals.hip\"");
    let flags = "-x hip --cuda-device-only -nogpuinc -nogpulib -O3 -S all.hip -o all.s";
    let of_cdna = ["gfx908", "gfx90a", "gfx942", "gfx950"].map(|target| (target, ""));
    let of_rdna = ["gfx1030", "gfx1100", "gfx1201"]
        .map(|target| [(target, ""), (target, "-mwavefrontsize64")]);
    for &(target, size) in of_cdna.iter().chain(of_rdna.as_flattened()) {
        scene.llvm(&format!("clang {flags} --offload-arch={target} {size}"));
        scene.llvm(&format!(
            "clang --target=amdgcn-amd-amdhsa -nogpulib -mcpu={target} {size} all.s -o all.co"
        ));
        let [text, object] = ["all.s", "all.co"].map(|file| estimates(&scene, file));
        for (text, object) in text.iter().zip(&object) {
            // The assembler may pad a loop.
            let ratio = object["cycles"].as_f64().unwrap() / text["cycles"].as_f64().unwrap();
            assert!(
                (ratio - 1.0).abs() < 0.002,
                "{target} {size}: {text}, {object}"
            );
        }
    }
}

#[test]
fn a_stripped_file_keeps_its_calls() {
    let scene = scene(&[]);
    let source = "#include \"short.h\"\n\
                  __attribute__((device, noinline)) int paths(int n) { return n < 2 ? 1 : paths(n - 1) ^ 3 * paths(n - 2); }\n\
                  KERNEL k(int *out, int n) { out[ID] = paths(n); }";
    scene.write("k.hip", source);
    build(&scene, "k.hip -o k.co");
    scene.llvm("llvm-strip k.co -o stripped.co");
    assert_eq!(
        instructions(&scene, "stripped.co --arg 1=8"),
        instructions(&scene, "k.co --arg 1=8")
    );

    scene.write("k.hip", source.replace("3 *", "5 *"));
    build(&scene, "k.hip -o new.co");
    scene.llvm("llvm-strip new.co");
    let digest =
        |file: &str| scene.kernels(&format!("{file} --slowdowns --arg 1=8"))[0]["digest"].clone();
    assert_ne!(digest("stripped.co"), digest("new.co"));
}

#[test]
fn the_header_before_preloaded_arguments_is_skipped() {
    let scene = scene(&[]);
    build(
        &scene,
        "turns.hip -S -mllvm -amdgpu-kernarg-preload-count=3 -o k.s",
    );
    let text = scene.text("k.s");
    let (before, rest) = text.split_once("\nlate:").unwrap();
    let (header, after) = rest.split_once(".p2align\t8\n").unwrap();
    assert!(header.contains("s_branch"), "{header}");
    let wanted = instructions(&scene, "k.s -k late --arg 1=50");
    assert_eq!(wanted["memory"], 50.0);
    // As clang 19 writes it.
    scene
        .write(
            "k.s",
            format!("{before}\nlate:\ns_trap 2\n.fill 63, 4, 0xbf800000\n{after}"),
        )
        .assemble("k", "gfx942");
    for file in ["k.s", "k.hsaco"] {
        assert_eq!(
            instructions(&scene, &format!("{file} -k late --arg 1=50")),
            wanted,
            "{file}"
        );
    }
}

#[test]
fn an_index_into_a_buffer_counts_records() {
    let scene = Scene::new();
    let module = "target triple = \"amdgcn-amd-amdhsa\"\n\
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {\n\
          %records = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 256, i64 48, i32 0)\n\
          %lane = call i32 @llvm.amdgcn.workitem.id.x()\n\
          call void @llvm.amdgcn.struct.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %records, i32 %lane, i32 0, i32 0, i32 0)\n\
          ret void\n}";
    scene.write("k.ll", module).build("k", "gfx942");
    assert_eq!(
        estimates(&scene, "k.s --block 64 --grid 1")[0]["roofline"]["bytes"]
            .as_f64()
            .map(f64::round),
        Some(48.0 * 32.0)
    );
}
