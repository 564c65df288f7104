//! `compile`.

use crate::kernels::module;
use crate::project::project;
use crate::scene::{Scene, column, without};
use serde_json::Value;

#[test]
fn the_extension_picks_the_form_and_all_forms_hold_the_same_kernel() {
    let scene = Scene::new();
    scene.copy("examples/doubles.ll", "in.ll");
    for extension in ["ll", "bc", "s", "o", "hsaco"] {
        scene
            .run(&format!("compile in.ll -o out.{extension}"))
            .exits(0);
    }
    assert!(!scene.text("out.ll").contains("alloca"));
    assert!(scene.bytes("out.bc").starts_with(b"BC"));
    let assembly = without(scene.kernels("out.s"), &["file"]);
    assert_eq!(
        (&assembly[0]["target"], &assembly[0]["scratch_bytes"]),
        (&"gfx942".into(), &0.into())
    );
    assert_eq!(without(scene.kernels("out.o"), &["file"]), assembly);
    assert_eq!(without(scene.kernels("out.hsaco"), &["file"]), assembly);
    scene
        .run("compile in.ll -o out.txt")
        .exits(2)
        .complains(".hsaco");
    scene
        .run("compile in.ll -o ./in.ll")
        .exits(2)
        .complains("overwrite the input");
}

#[test]
fn a_kernel_that_came_out_worse_is_built_as_stock() {
    let scene = Scene::new();
    scene.write("a.ll", module(&[("fine", 32), ("spoilt", 8)]));
    scene.write("worse.ll", module(&[("fine", 4), ("spoilt", 64)]));
    // Stands in for passes that do harm, unless they are told to skip the kernel.
    scene.intercept(
        "opt",
        r#"case "$*" in
             *-wavefit-skip=fine*) exit 1 ;;
             *-wavefit-skip=spoilt*) ;;
             *-passes=wavefit*) "$real" "$@"; exec "$real" worse.ll -o "${@: -1}" ;;
           esac"#,
    );
    scene
        .run("compile a.ll -o a.s")
        .exits(0)
        .complains("spoilt is built as stock")
        .complains("scratch_bytes 0 → ");
    let (built, reported) = (scene.kernels("a.s"), scene.kernels("a.ll -t gfx942"));
    assert_eq!(
        built[1]["instructions"],
        reported[1]["stock"]["instructions"]
    );
    assert_eq!(built[1]["scratch_bytes"], 0);
    assert!(built[0]["instructions"].as_u64() < reported[0]["stock"]["instructions"].as_u64());
    assert_eq!(
        column(&reported, "instructions"),
        column(&built, "instructions")
    );
}

/// Sixteen pairs stay in registers, though a loop that only writes them is faster with scratch.
const WORSE_AND_BETTER: &str = r#"
#include "launch.h"
#define KERNEL extern "C" __attribute__((global)) void
#define ID (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())
struct Hit { float t; int id; };
KERNEL worse(Hit *out, int n) {
  Hit hits[16] = {};
  unsigned random = ID;
  for (int i = 0; i < n; i++) random = random * 1664525 + 1013904223, hits[random >> 28] = {float(i), i};
  out[ID] = hits[ID % 16];
}
KERNEL better(Hit *out, const Hit *in, int at) {
  Hit hits[12];
  for (int i = 0; i < 12; i++) hits[i] = in[i * 256 + ID];
  out[ID] = hits[unsigned(at + ID) % 12];
}
"#;

#[test]
fn compile_cc_and_report_give_one_result() {
    let scene = project();
    scene.write("a.hip", WORSE_AND_BETTER);
    let figures = |kernels: Vec<Value>| {
        ["name", "scratch_bytes", "vgpr", "instructions"].map(|it| column(&kernels, it))
    };
    scene
        .run("compile a.hip -t gfx942 -o a.hsaco")
        .exits(0)
        .complains("worse is built as stock");
    let wanted = figures(scene.kernels("a.hsaco"));
    assert_eq!(wanted[1], ["144", "0"]);
    assert_eq!(figures(scene.kernels("a.hip -t gfx942")), wanted);

    let flags = "-O3 --offload-arch=gfx942 --offload-arch=gfx90a -fPIC";
    for compiler in [
        "clang++",
        "static-clang++",
        "ccache clang++",
        "distcc clang++",
    ] {
        scene.script("bin/distcc", r#"exec "$@""#);
        let built = scene.sh(&format!("wavefit cc {compiler} {flags} -c a.hip -o a.o"));
        built
            .exits(0)
            .complains("for gfx942, worse is built as stock");
        assert_eq!(
            figures(scene.kernels("a.o -t gfx942")),
            wanted,
            "with {compiler}"
        );
    }
    // The passes run again in the link, and must keep out of the kernel there too.
    let link = format!("wavefit cc clang++ {flags} -fgpu-rdc --hip-link -shared a.o -o a.so");
    scene
        .sh(&format!(
            "wavefit cc clang++ {flags} -fgpu-rdc -c a.hip -o a.o && {link}"
        ))
        .exits(0);
    assert_eq!(figures(scene.kernels("a.so -t gfx942"))[1], wanted[1]);
}

#[test]
fn cc_compiles_a_file_once_if_the_passes_leave_it_alone() {
    let scene = project();
    scene.write(
        "a.hip",
        "#include \"launch.h\"\n__attribute__((global)) void k(int *p) { *p = 1; }",
    );
    // Standard input cannot be compiled a second time, so an attempt shows.
    let command = "wavefit cc clang++ -O3 --offload-arch=gfx942 -I. -x hip -c - -o a.o <a.hip";
    let built = scene.sh(command);
    built.exits(0).never_says("not compared");
    scene.write("a.hip", WORSE_AND_BETTER);
    scene
        .sh(command)
        .exits(0)
        .complains("was not compared with its stock build");
}

#[test]
fn a_lowered_gate_is_not_undone() {
    let scene = Scene::new();
    scene.write("a.ll", module(&[("k", 16)]));
    scene
        .run("compile a.ll -o a.s --max-elements 4")
        .exits(0)
        .complains("warning:")
        .never_says("as stock");
    assert_eq!(scene.kernels("a.s")[0]["scratch_loads"], 1);
}

#[test]
fn a_raised_gate_may_cost_occupancy() {
    let scene = Scene::new();
    scene.write(
        "a.cl",
        r#"kernel void count(global int *io, int n) {
             int bins[64];
             _Pragma("nounroll") for (int k = 0; k < 64; k++) bins[k] = io[k * n];
             for (int k = 0; k < n; k++) bins[io[k + __builtin_amdgcn_workitem_id_x()] & 63]++;
             io[0] = bins[n & 63];
           }"#,
    );
    scene.run("compile a.cl -o stock.s --stock").exits(0);
    scene
        .run("compile a.cl -o a.s --max-elements 64")
        .exits(0)
        .never_says("as stock");
    let (stock, built) = (&scene.kernels("stock.s")[0], &scene.kernels("a.s")[0]);
    assert_eq!(built["scratch_bytes"], 0);
    assert!(built["occupancy"].as_u64() < stock["occupancy"].as_u64());
}

#[test]
fn a_denied_finding_writes_nothing() {
    let scene = Scene::new();
    scene
        .write("a.ll", module(&[("k", 64)]))
        .write("a.s", "earlier");
    scene
        .run("compile a.ll -o a.s --deny")
        .exits(1)
        .complains("denied");
    assert_eq!(scene.text("a.s"), "earlier");
}

#[test]
fn what_crashes_stock_llvm_is_still_delivered() {
    let scene = Scene::new();
    scene.copy("tests/filetests/promote/llvm-crashes.ll", "a.ll");
    for options in ["", "--no-opt"] {
        scene
            .run(&format!("compile a.ll -o a.hsaco {options}"))
            .exits(0)
            .complains("stock LLVM crashes");
        assert!(
            scene
                .kernels("a.hsaco")
                .iter()
                .all(|kernel| kernel["scratch_bytes"] == 0)
        );
    }
    scene
        .run("report a.ll -t gfx942")
        .exits(2)
        .complains("only with the passes")
        .prints("pointer_pair");
}
