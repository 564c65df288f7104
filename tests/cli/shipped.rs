//! Assembly, code objects and host binaries, whoever built them.

use crate::kernels::{HIP_PRELUDE, module};
use crate::scene::{Scene, column, without};

#[test]
fn assembly_and_code_object_agree_on_every_generation() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/arrays.hip", "a.hip");
    for processor in [
        "gfx803", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200",
    ] {
        let device = "-x hip --offload-device-only -nogpuinc -nogpulib -O3 -S";
        scene.llvm(&format!(
            "clang {device} --offload-arch={processor} a.hip -o a.s"
        ));
        scene.assemble("a", processor);
        let (assembly, object) = (scene.kernels("a.s"), scene.kernels("a.hsaco"));
        assert_eq!(assembly[2]["readable_name"], "histogram");
        assert!(
            assembly[2]["scratch_stores"].as_u64() > Some(15),
            "{processor}: {}",
            assembly[2]
        );
        // llc's comment is an estimate, and is off for the aligned loops of gfx10 and later.
        let ignored = [
            "file",
            if processor.len() > 6 {
                "code_bytes"
            } else {
                ""
            },
        ];
        assert_eq!(
            without(assembly, &ignored),
            without(object, &ignored),
            "{processor}"
        );
    }
}

#[test]
fn padding_is_not_counted() {
    let scene = Scene::new();
    scene
        .copy("tests/cli/data/matmul.gfx950.amdgcn", "a.s")
        .assemble("a", "gfx950");
    assert!(
        scene
            .llvm("llvm-objdump -d a.hsaco")
            .matches("s_nop 0")
            .count()
            > 300
    );
    let kernels = without(scene.kernels("a.s a.hsaco"), &["file"]);
    assert_eq!(kernels[0], kernels[1]);
    assert_eq!(
        (
            &kernels[0]["instructions"],
            &kernels[0]["matrix_instructions"]
        ),
        (&211.into(), &6.into())
    );
}

#[test]
fn assembly_from_newer_compilers_is_read_whatever_its_name() {
    let scene = Scene::new();
    scene
        .copy("tests/cli/data/softmax.gfx942.amdgcn", "triton.ll")
        .copy("tests/cli/data/dyn64.gfx942.s", "flydsl");
    let kernels = scene.kernels("triton.ll flydsl");
    assert_eq!(column(&kernels, "target"), ["gfx942"; 2]);
    assert_eq!(column(&kernels, "scratch_bytes"), ["0", "260"]);
    assert_eq!(column(&kernels, "occupancy"), ["null", "8"]);
}

#[test]
fn code_object_versions_4_to_6() {
    let scene = Scene::new();
    for (version, dynamic_stack) in [(400, "null"), (500, "false"), (600, "false")] {
        let flag = format!(
            "!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}"
        );
        scene
            .write("a.ll", module(&[("k", 64)]) + &flag)
            .build("a", "gfx942");
        let kernels = scene.kernels("a.hsaco");
        assert_eq!(column(&kernels, "dynamic_stack"), [dynamic_stack]);
        assert_eq!(kernels[0]["scratch_loads"], 1);
        assert!(scene.kernels("a.hsaco --resources-only")[0]["instructions"].is_null());
    }
}

#[test]
fn hand_written_code_lacks_sizes_spill_counts_and_a_target() {
    let scene = Scene::new();
    scene
        .write("a.ll", module(&[("first", 4), ("second", 8)]))
        .build("a", "gfx950");
    let complete = scene.kernels("a.hsaco");
    let assembly = scene.text("a.s");
    let omitted = ["\t.size\t", "spill_count", "amdhsa.target"];
    let lines = assembly
        .lines()
        .filter(|line| !omitted.iter().any(|text| line.contains(text)));
    scene
        .write("a.s", lines.collect::<Vec<_>>().join("\n") + "\n")
        .assemble("a", "gfx950");
    let bare = scene.kernels("a.hsaco");
    assert_eq!(column(&bare, "vgpr_spills"), ["null"; 2]);
    let spills = ["vgpr_spills", "sgpr_spills"];
    assert_eq!(without(bare, &spills), without(complete, &spills));
}

/// Builds `lib.so` and `lib.a` from two units for two targets. `PLANT` makes `second` spill.
pub fn build_library(scene: &Scene, flags: &str) {
    build_units(scene, flags);
    scene.llvm("ld.lld -shared one.o two.o -o lib.so");
    scene.llvm("llvm-ar rc lib.a one.o two.o");
}

fn build_units(scene: &Scene, flags: &str) {
    let local = "static __global__ void local(int *p) { *p = 1; }\n";
    let one = "__global__ void first(float *p) { *p *= 2; }\nvoid *one = (void *)local;";
    let two = r#"__global__ void second(float *p) {
  float x = *p;
#ifdef PLANT
  typedef float wide __attribute__((ext_vector_type(32)));
  volatile wide *all = (wide *)p + __builtin_amdgcn_workitem_id_x();
  wide a = all[0], b = all[1], c = all[2], d = all[3], e = all[4];
  all[0] = e, all[1] = d, all[2] = c, all[3] = b, all[4] = a;
#endif
  p[1] = x;
}
void *two = (void *)local;"#;
    for (unit, source) in [("one", one), ("two", two)] {
        scene.write(
            &format!("{unit}.hip"),
            format!("{HIP_PRELUDE}{local}{source}"),
        );
        let targets = "--offload-arch=gfx942 --offload-arch=gfx950:xnack-";
        scene.llvm(&format!(
            "clang -x hip -nogpuinc -nogpulib -O2 -fPIC {targets} {flags} -c {unit}.hip"
        ));
    }
}

#[test]
fn a_planted_spill_fails_a_library_by_name() {
    for flags in ["", "--offload-compress"] {
        let scene = Scene::new();
        build_library(&scene, flags);
        assert_eq!(
            scene
                .bytes("lib.so")
                .windows(4)
                .any(|bytes| bytes == b"CCOB"),
            !flags.is_empty()
        );
        let variants = column(&scene.kernels("lib.so --kernel local"), "variant");
        assert_eq!(variants, ["null", "xnack-", "#2", "xnack- #2"]);
        assert_eq!(scene.kernels("lib.a")[7]["file"], "lib.a(two.o)");
        assert_eq!(
            scene.kernels(".").len(),
            16,
            "the library and the archive, without their objects"
        );
        scene.run("check lib.so -b base.json --update").exits(0);
        scene
            .run("check lib.so -b base.json")
            .exits(0)
            .prints("8 unchanged");

        build_library(&scene, &format!("{flags} -DPLANT"));
        let run = scene
            .run("check lib.so -b base.json")
            .exits(1)
            .prints("2 hurt")
            .prints("vgpr_spills 0 → ");
        run.prints("FAIL second on gfx942")
            .prints("FAIL second [xnack-] on gfx950")
            .never_says("first");
    }
}

#[test]
fn code_that_is_still_bitcode_is_not_taken_for_no_code() {
    let scene = Scene::new();
    build_units(&scene, "-fgpu-rdc");
    scene
        .run("report one.o")
        .exits(2)
        .complains("still bitcode");
}
