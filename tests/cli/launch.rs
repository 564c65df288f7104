//! Occupancy on every GPU, at the launch that the user states.

use crate::kernels::TRIPLE;
use crate::scene::{Scene, column};

fn by_hand(processor: &str) -> Scene {
    let scene = Scene::new();
    scene.copy("tests/cli/data/occupancy.ll", "a.ll");
    scene.llvm(&format!("llc -mcpu={processor} -filetype=obj a.ll -o a.o"));
    scene
}

/// A kernel `k` in `k.s` and `k.hsaco` that uses so many VGPRs.
fn with_vgprs(scene: &Scene, processor: &str, vgprs: u32) {
    let body = format!("call void asm sideeffect \"\", \"~{{v{}}}\"()", vgprs - 1);
    let bound = "\"amdgpu-flat-work-group-size\"=\"1,128\"";
    let kernel = format!("{TRIPLE}define amdgpu_kernel void @k() {bound} {{\n{body}\nret void\n}}");
    scene.write("k.ll", kernel).build("k", processor);
}

#[test]
fn hand_set_resources_give_the_known_waves() {
    for (processor, waves, at_1024) in [
        ("gfx942", ["7", "6", "2", "3"], "4"),
        ("gfx908", ["7", "6", "1", "3"], "0"),
        ("gfx1030", ["16", "16", "4", "13"], "8"),
        ("gfx1100", ["16", "16", "7", "13"], "16"),
        ("gfx1101", ["16", "16", "7", "13"], "16"),
    ] {
        let scene = by_hand(processor);
        assert_eq!(
            column(&scene.kernels("a.o"), "occupancy")[..4],
            waves,
            "{processor}"
        );
        let whole = scene.kernels("a.o -k whole_groups --block-size 1024");
        assert_eq!(column(&whole, "occupancy"), [at_1024], "{processor}");
    }
}

#[test]
fn a_figure_says_which_block_size_it_assumes() {
    let scene = by_hand("gfx942");
    let kernel = &scene.kernels("a.o -k whole_groups")[0];
    assert_eq!([&kernel["occupancy"], &kernel["block_size"]], [7, 896]);
    scene
        .run("report a.o")
        .prints("896*")
        .prints("--block-size");
    scene.run("report a.o --block-size 64").never_says("*");
}

#[test]
fn launches_come_from_flags_and_then_from_the_first_rule() {
    let scene = by_hand("gfx942");
    let rules = "[[launch]]\nkernel = 'whole_*'\nblock_size = 1024\n\
                 [[launch]]\nkernel = '*'\nblock_size = 64\ndynamic_lds_bytes = 2000";
    scene.write("wavefit.toml", rules);
    let kernels = scene.kernels("a.o -k whole_groups -k lds_4700");
    assert_eq!(column(&kernels, "block_size"), ["64", "1024"]);
    assert_eq!(column(&kernels, "lds_bytes"), ["6700", "2000"]);
    assert_eq!(column(&kernels, "occupancy"), ["3", "4"]);
    assert_eq!(
        scene.kernels("a.o -k lds_4700 --dynamic-lds 0")[0]["lds_bytes"],
        4700
    );

    // A saved report and a program answer to a launch as built code does.
    scene.write("saved.json", scene.run("report a.o -f json").stdout);
    for input in ["saved.json", "a.ll -t gfx942"] {
        let kernel = &scene.kernels(&format!("{input} -k whole_groups --block-size 512"))[0];
        assert_eq!([&kernel["occupancy"], &kernel["lds_bytes"]], [6, 2000]);
    }
    scene.write("wavefit.toml", "[[launch]]\nkernel = '*'\nblock_size = 0");
    scene.run("report a.o").exits(2).complains("block_size");
}

#[test]
fn a_kernel_that_cannot_launch_fails_whatever_the_baseline_says() {
    let scene = by_hand("gfx942");
    for (launch, why) in [
        ("--dynamic-lds 61000", "65700 B of LDS"),
        ("--block-size 128", "at most 64 threads"),
    ] {
        let run = |command| scene.run(&format!("{command} a.o -k lds_4700 {launch}"));
        run("report").exits(0).prints("cannot launch").prints(why);
        run("check -b base.json --update").exits(1);
        run("check -b base.json").exits(1).prints(why);
    }
}

#[test]
fn a_fall_in_occupancy_fails_on_any_processor() {
    let scene = Scene::new();
    scene.write("wavefit.toml", "[tolerance]\nvgpr = 'any'");
    for processor in ["gfx803", "gfx1101", "gfx11-generic"] {
        with_vgprs(&scene, processor, 8);
        scene.run("check k.hsaco -b base.json --update").exits(0);
        with_vgprs(&scene, processor, 250);
        scene
            .run("check k.hsaco -b base.json")
            .exits(1)
            .prints("occupancy");
    }
}

#[test]
fn the_descriptor_counts_where_it_reserves_more() {
    let scene = Scene::new();
    with_vgprs(&scene, "gfx942", 8);
    let assembly = scene.text("k.s");
    for (directive, value, waves) in [
        ("next_free_vgpr", 200, "2"),
        ("next_free_sgpr", 96, "6"),
        ("group_segment_fixed_size", 32768, "1"),
    ] {
        let start = format!("\t\t.amdhsa_{directive} ");
        let line = assembly.lines().find(|line| line.starts_with(&start));
        let changed = assembly.replace(line.unwrap(), &format!("{start}{value}"));
        scene.write("k.s", changed).assemble("k", "gfx942");
        assert_eq!(
            column(&scene.kernels("k.s k.hsaco"), "occupancy"),
            [waves; 2]
        );
    }
}

#[test]
fn an_old_baseline_with_no_occupancy_still_catches_a_fall() {
    let scene = Scene::new();
    let released = "tests/cli/data/released";
    scene.copy(&format!("{released}/report.json"), "old.json");
    scene.copy(&format!("{released}/kernels.ll"), "a.ll");
    scene.write("wavefit.toml", "[tolerance]\nvgpr = 'any'");
    let kernels = scene.text("a.ll");
    for (from, to, processor) in [
        ("v71", "v120", "gfx1030"),
        (
            "\"1,256\"",
            "\"1,256\" \"amdgpu-waves-per-eu\"=\"1,2\"",
            "gfx942",
        ),
    ] {
        scene
            .write("a.ll", kernels.replace(from, to))
            .build("a", processor);
        let check = format!("check a.hsaco -b old.json -t {processor}");
        scene
            .run(&check)
            .exits(1)
            .prints("1 hurt")
            .prints("occupancy");
    }
}

#[test]
fn explain_steps_launch_bounds_by_what_the_gpu_spreads_a_block_over() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/explain.hip", "a.hip");
    let explain = "explain a.hip -k recurrence -t gfx1030";
    scene
        .run(explain)
        .exits(0)
        .prints("128 of 128")
        .prints("limit blocks to 640 threads");
    let in_cu_mode = scene.run(&format!("{explain} -- -mcumode")).exits(0);
    in_cu_mode
        .prints("64 of 64")
        .prints("limit blocks to 320 threads");
}
