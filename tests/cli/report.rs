//! `report` on what wavefit compiles itself.

use std::fs::File;

use crate::kernels::{HIP_PRELUDE, TRIPLE, lookup, module};
use crate::scene::{Run, Scene, column, without};

#[test]
fn the_size_gate_keeps_up_to_32_floats_in_registers() {
    let scene = Scene::new();
    scene.write(
        "a.ll",
        module(&[("n4", 4), ("n8", 8), ("n16", 16), ("n32", 32), ("n64", 64)]),
    );
    let kernels = scene.kernels("a.ll");
    assert_eq!(
        column(&kernels, "target"),
        [["gfx942"; 5], ["gfx950"; 5]].concat()
    );
    assert_eq!(
        column(&kernels, "scratch_stores"),
        ["0", "0", "0", "0", "16"].repeat(2)
    );
    assert_eq!(
        column(&kernels, "scratch_loads"),
        ["0", "0", "0", "0", "1"].repeat(2)
    );
    assert_eq!(column(&kernels, "lds_bytes"), ["0"; 10]);
}

#[test]
fn the_gate_moves_both_ways_and_stock_stays_put() {
    let scene = Scene::new();
    scene.write(
        "a.ll",
        module(&[("small", 8), ("medium", 16), ("large", 64)]),
    );
    let lowered = scene.kernels("a.ll -t gfx942 --max-elements 8");
    assert_eq!(column(&lowered, "scratch_loads"), ["0", "1", "1"]);
    assert_eq!(lowered[1]["lds_bytes"], 0);
    assert_eq!(lowered[1]["stock"]["scratch_bytes"], 0);
    let raised = scene.kernels("a.ll -t gfx942 --max-elements 64");
    assert_eq!(raised[2]["scratch_bytes"], 0);
    assert_eq!(raised[2]["stock"]["scratch_loads"], 1);
}

#[test]
fn stock_figures_are_those_of_plain_opt_and_llc() {
    let scene = Scene::new();
    scene.copy("examples/doubles.ll", "a.ll");
    scene.llvm("opt -O2 -mcpu=gfx942 a.ll -o a.bc");
    let assembly = scene.llvm("llc -mcpu=gfx942 a.bc -o -");
    let (stock, both) = (
        &scene.kernels("a.ll -t gfx942 --stock")[0],
        &scene.kernels("a.ll -t gfx942")[0],
    );
    for (field, comment) in [
        ("vgpr", "TotalNumVgprs:"),
        ("agpr", "NumAgprs:"),
        ("sgpr", "TotalNumSgprs:"),
        ("scratch_bytes", "ScratchSize:"),
        ("occupancy", "Occupancy:"),
        ("code_bytes", "codeLenInByte ="),
    ] {
        assert!(
            assembly.contains(&format!("; {comment} {}\n", stock[field])),
            "{field}"
        );
        assert_eq!(both["stock"][field], stock[field]);
    }
    assert!(stock["stock"].is_null());
    assert_ne!(stock["scratch_bytes"], 0);
    assert_eq!(both["scratch_bytes"], 0);
}

#[test]
fn only_an_array_left_in_memory_is_a_warning() {
    let scene = Scene::new();
    scene
        .copy("tests/cli/data/dyn8.gfx942.ll", "dyn8.ll")
        .copy("tests/cli/data/dyn64.gfx942.ll", "dyn64.ll");
    scene
        .run("report dyn8.ll --deny -t gfx942")
        .exits(0)
        .prints("note:")
        .never_says("warning");
    scene
        .run("report dyn64.ll -t gfx942")
        .exits(0)
        .prints("warning:");
    scene
        .run("report dyn64.ll --deny -t gfx942")
        .exits(1)
        .complains("denied");
}

#[test]
fn findings_name_the_source_and_reach_the_calling_kernel() {
    let scene = Scene::new();
    let source = "__attribute__((device, noinline)) int pick(const int *in) {
  int table[SIZE];
  for (int k = 0; k < SIZE; k++) table[k] = in[k] * 3;
  return table[in[99]];
}
template <int N> __global__ void caller(int *io) { *io = pick(io); }
template __global__ void caller<3>(int *);
__global__ void bystander(int *io) { *io = 1; }";
    scene.write(
        "a.hip",
        format!("{source}\n").replace("__global__", "__attribute__((global))"),
    );
    let kernels = scene.kernels("a.hip -t gfx942 -- -DSIZE=80");
    assert_eq!(
        column(&kernels, "readable_name"),
        ["caller<3>", "bystander"]
    );
    let findings = kernels[0]["findings"].as_array().unwrap();
    let warning = findings
        .iter()
        .find(|finding| finding["severity"] == "warning")
        .unwrap();
    assert_eq!(
        (&warning["variable"], &warning["bytes"]),
        (&"table".into(), &320.into())
    );
    assert_eq!(warning["location"]["file"], "a.hip");
    assert_eq!(kernels[1]["findings"].as_array().unwrap().len(), 0);
}

#[test]
fn a_source_has_the_figures_that_clang_gives_it() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/arrays.hip", "a.hip");
    scene.llvm("clang -x hip --offload-device-only -nogpuinc -nogpulib --offload-arch=gfx950 -O3 -S a.hip -o a.s");
    assert_eq!(
        without(scene.kernels("a.hip -t gfx950 --stock"), &["file"]),
        without(scene.kernels("a.s"), &["file"])
    );
}

#[test]
fn ir_is_built_for_the_target_it_names_unless_told_otherwise() {
    let scene = Scene::new();
    scene.write(
        "a.hip",
        format!("{HIP_PRELUDE}__global__ void k(int *p) {{ *p = 1; }}"),
    );
    scene.llvm("clang -x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib --offload-arch=gfx90a -O3 -c -emit-llvm a.hip -o a.bc");
    assert_eq!(column(&scene.kernels("a.bc"), "target"), ["gfx90a"]);
    // Only gfx12 has this instruction, so the function's own `target-cpu` was overridden.
    scene
        .run("compile a.bc -t gfx1200 -o -")
        .exits(0)
        .prints("s_wait_kmcnt");
}

#[test]
fn no_opt_skips_the_optimiser() {
    let scene = Scene::new();
    scene.write("a.ll", module(&[("k", 4)]));
    scene
        .run("report a.ll -t gfx942 -v")
        .exits(0)
        .complains(" -O2 ");
    scene
        .run("report a.ll -t gfx942 -v --no-opt")
        .exits(0)
        .never_says(" -O2 ");
}

#[test]
fn standard_input_and_pipes_are_read() {
    let scene = Scene::new();
    scene.write("a.ll", lookup("without_a_triple", 4));
    let stdin = File::open(scene.path("a.ll")).unwrap();
    Run::of(scene.command("report - -t gfx942").stdin(stdin))
        .exits(0)
        .prints("<stdin>")
        .prints("without_a_triple");
    scene
        .shell("\"$WAVEFIT\" report <(cat a.ll) -t gfx942")
        .exits(0)
        .prints("without_a_triple");
}

#[test]
fn verbose_commands_can_be_replayed() {
    let scene = Scene::new();
    scene.write("a.ll", module(&[("k", 8)]));
    let run = scene
        .run("compile a.ll -o a.s --max-elements 16 --verbose")
        .exits(0);
    let commands: Vec<&str> = run
        .stderr
        .lines()
        .filter(|line| !line.starts_with("note:"))
        .collect();
    let replay = format!(
        "set -e; rm .tmp/*/*/*.s .tmp/*/*/*.bc\n{}\nmd5sum .tmp/*/*/*.s | grep $(md5sum < a.s | cut -c-32)",
        commands.join("\n")
    );
    scene.shell(&replay).exits(0);
}

#[test]
fn flat_accesses_and_their_folded_offsets_are_counted() {
    let scene = Scene::new();
    let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %pointers) {
  %p = load volatile ptr, ptr addrspace(1) %pointers
  %q = getelementptr inbounds i8, ptr %p, i64 64
  %x = load volatile i32, ptr %q
  store volatile i32 %x, ptr %p
  ret void
}";
    scene.write("a.ll", format!("{TRIPLE}{kernel}"));
    let kernel = &scene.kernels("a.ll -t gfx942 --stock")[0];
    assert_eq!(
        (&kernel["flat_accesses"], &kernel["folded_flat_offsets"]),
        (&2.into(), &1.into())
    );
}

#[test]
fn flags_for_clang_can_name_the_targets() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/arrays.hip", "a.cu");
    let kernels = scene.kernels("a.cu --stock -k histogram -- --offload-arch=gfx90a,gfx1100");
    assert_eq!(column(&kernels, "target"), ["gfx90a", "gfx1100"]);
}

#[test]
fn a_missing_device_library_is_pointed_out_where_it_matters() {
    let scene = Scene::new();
    scene
        .write(
            "a.cl",
            "kernel void k(global int *p) { p[get_global_id(0)] = 1; }",
        )
        .copy("examples/palette.cl", "b.cl");
    let report = |file| {
        scene
            .run(&format!(
                "report {file} --stock -t gfx942 -- --rocm-path=nowhere"
            ))
            .exits(0)
    };
    report("a.cl")
        .complains("no ROCm device library")
        .prints("lower bound");
    report("b.cl").never_says("ROCm");
}
