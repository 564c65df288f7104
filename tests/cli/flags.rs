//! A source's figures are those that clang itself gives it, whatever the flags.

use rayon::prelude::*;

use crate::scene::{Scene, column, without};

const FLAG_SETS: [&str; 22] = [
    "",
    "-O0",
    "-O1",
    "-O2 -g",
    "-Os",
    "-Oz",
    "-O3 -ffast-math",
    "-Xarch_host -O0",
    "-Xarch_device -O1",
    "-mllvm -disable-machine-licm",
    "-mllvm -amdgpu-kernarg-preload-count=16",
    "-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false",
    "-mllvm --lsr-drop-solution=1 -mllvm -enable-post-misched=0",
    "-mllvm -amdgpu-sched-strategy=max-ilp",
    "-Xclang -mllvm -Xclang -amdgpu-use-amdgpu-trackers",
    "--gpu-max-threads-per-block=256",
    "-fno-unroll-loops -fno-slp-vectorize",
    "-mcode-object-version=4",
    "-munsafe-fp-atomics -fgpu-flush-denormals-to-zero -ffp-contract=off",
    "-Xclang -target-feature -Xclang +enable-flat-scratch -fno-offload-uniform-block",
    "-fPIC -fvisibility=hidden -ffunction-sections -std=c++20 -fno-omit-frame-pointer",
    "-MD -MF deps.d -DNDEBUG -fno-gpu-rdc -mno-amdgpu-ieee -fno-honor-nans",
];

#[test]
fn stock_figures_equal_clangs_own() {
    FLAG_SETS.par_iter().for_each(|flags| {
        let scene = Scene::new();
        scene.copy("tests/cli/data/explain.hip", "a.hip");
        let device = "--offload-device-only --offload-arch=gfx942 -nogpuinc -nogpulib";
        scene.llvm(&format!("clang {device} -O3 {flags} -S a.hip -o a.s"));
        let expected = without(scene.kernels("a.s"), &["file"]);
        let stock = scene.kernels(&format!("a.hip --stock -t gfx942 -- {flags}"));
        assert_eq!(without(stock, &["file"]), expected, "{flags}");

        // That was one step. `compile` takes two, to have room for the passes between them.
        scene
            .run(&format!("compile a.hip --stock -o b.s -- {flags}"))
            .exits(0);
        assert_eq!(
            without(scene.kernels("b.s"), &["file"]),
            expected,
            "{flags}"
        );
    });
}

#[test]
fn the_passes_and_explain_get_the_back_ends_flags_too() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/explain.hip", "a.hip");
    scene
        .run("compile a.hip -o a.s -- -mllvm -amdgpu-kernarg-preload-count=2")
        .exits(0);
    assert!(scene.text("a.s").contains("kernarg_preload_length 4"));
    let explain = "explain a.hip -k recurrence --time-limit 0 -- -mllvm -disable-machine-licm";
    scene.run(explain).exits(0).prints("uses 400 B");
}

#[test]
fn each_target_in_one_assembly_file_keeps_its_own_kernels() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/explain.hip", "a.hip");
    let targets =
        "--offload-arch=gfx90a:xnack+ --offload-arch=gfx90a:xnack- --offload-arch=gfx1100";
    scene.llvm(&format!(
        "clang --offload-device-only {targets} -nogpuinc -nogpulib -O3 -S --gpu-bundle-output a.hip -o all.s"
    ));
    let kernels = scene.kernels("all.s -k nearest");
    assert_eq!(column(&kernels, "target"), ["gfx1100", "gfx90a", "gfx90a"]);
    assert_eq!(column(&kernels, "occupancy"), ["16", "8", "8"]);
    let one = scene.kernels("all.s -k nearest -t gfx90a:xnack-");
    assert_eq!(column(&one, "variant"), ["xnack-"]);
    scene
        .run("frame all.s -t gfx1100")
        .exits(0)
        .never_says("gfx90a");
}

#[test]
fn cmakes_compiler_probe_is_no_kernel_source() {
    let scene = Scene::new();
    let probe = "build/CMakeFiles/3.25.1/CompilerIdHIP/CMakeHIPCompilerId.hip";
    scene.write(probe, "#error needs the HIP headers");
    scene.copy(
        "tests/cli/data/dyn64.gfx942.s",
        "build/CMakeFiles/k.dir/k.s",
    );
    assert_eq!(scene.kernels("build").len(), 1);
}
