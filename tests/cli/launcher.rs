//! `wavefit cc` against the compiler alone: the same status, diagnostics and files.

use std::collections::BTreeSet;

use crate::project::{BUILD, project};
use crate::scene::Scene;

const SOURCES: [(&str, &str); 6] = [
    ("clean", ""),
    ("warns", "static int unused;"),
    ("broken", "int x = y;"),
    (
        "bad_assembly",
        "KERNEL bad() {\n  asm volatile(\"v_no_such v0\");\n}",
    ),
    (
        "pragma",
        "#pragma clang diagnostic ignored \"-Wattribute-warning\"\n\
         __attribute__((device, noinline, warning(\"old\"))) void old(volatile int *p) { *p = 1; }\n\
         KERNEL calls(int *p) { old(p); }",
    ),
    // The passes leave this in memory, and would warn of it.
    (
        "large",
        "KERNEL large(int *p) { int a[99]; for (int k = 0; k < 99; k++) a[k] = p[k]; *p = a[p[99]]; }",
    ),
];
const ACTIONS: [&str; 7] = [
    "-c",
    "-c -o made.o",
    "-shared -o made.so",
    "-S --offload-device-only -o made.s",
    "-c --offload-device-only -emit-llvm -o made.bc",
    "-E -o made.i",
    "-fsyntax-only",
];
const FLAGS: [&str; 20] = [
    "-g",
    "-O1",
    "-O0",
    "-Wall",
    "-Werror",
    "-w",
    "-MD",
    "-MMD -MF made.d",
    "-MJ made.json",
    "-fgpu-rdc",
    "--offload-new-driver",
    "-foffload-lto",
    "--offload-arch=gfx90a",
    "-fsave-optimization-record",
    "-save-temps",
    "-ftime-trace",
    "-Lnowhere",
    "--serialize-diagnostics made.dia",
    "@flags.rsp",
    "-Wframe-larger-than=9999",
];

/// The status, the diagnostics and the files of a command, in a directory of its own.
fn outcome(scene: &Scene, line: &str) -> (Option<i32>, Vec<String>, BTreeSet<String>) {
    let run = scene.sh(&format!(
        "rm -rf out; mkdir out; cd out; echo -DA=1 >flags.rsp; {line}"
    ));
    // Temporary files have random names.
    let said = run.stderr.lines().filter(|line| !line.contains("/.tmp/"));
    (
        run.status,
        said.map(str::to_owned).collect(),
        scene.list("out").into_iter().collect(),
    )
}

fn with_sources() -> Scene {
    let scene = project();
    for (name, text) in SOURCES {
        scene.write(
            &format!("{name}.hip"),
            scene.text("arrays.hip") + text + "\n",
        );
    }
    scene
}

#[track_caller]
fn assert_same(scene: &Scene, line: &str) {
    assert_eq!(
        outcome(scene, &format!("wavefit cc {line}")),
        outcome(scene, line),
        "{line}"
    );
}

/// `WAVEFIT_COMMAND_LINES` asks for more.
#[test]
fn random_command_lines_end_as_they_do_without_it() {
    let scene = with_sources();
    let count = std::env::var("WAVEFIT_COMMAND_LINES").map_or(30, |it| it.parse().unwrap());
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed);
        let compiler = ["clang++", "static-clang++"][seed as usize % 2];
        let (action, source) = (
            random.choice(ACTIONS).unwrap(),
            random.choice(SOURCES).unwrap().0,
        );
        let flags =
            Vec::from_iter((0..random.usize(..4)).flat_map(|_| random.choice(FLAGS))).join(" ");
        let end = if random.bool() { "--" } else { "" };
        assert_same(
            &scene,
            &format!("{compiler} {BUILD} {flags} {action} {end} ../{source}.hip"),
        );
    }
}

#[test]
fn pragmas_and_lines_of_assembly_are_kept() {
    let scene = with_sources();
    for compiler in ["clang++", "static-clang++"] {
        assert_same(
            &scene,
            &format!("{compiler} {BUILD} -c ../bad_assembly.hip"),
        );
        assert_same(
            &scene,
            &format!("{compiler} {BUILD} -Werror -c ../pragma.hip"),
        );
        assert_eq!(scene.figure("out/pragma.o", "nearest", "scratch_bytes"), 80);
        assert_eq!(
            outcome(
                &scene,
                &format!("wavefit cc {compiler} {BUILD} -Werror -c ../pragma.hip")
            )
            .0,
            Some(0)
        );
        assert_eq!(scene.figure("out/pragma.o", "nearest", "scratch_bytes"), 0);
    }
}

#[test]
fn no_flag_loses_the_passes_or_a_record() {
    let scene = project();
    for compiler in ["clang++", "static-clang++"] {
        for flags in [
            "-v",
            "-fgpu-rdc",
            "-MJ a.json -fsave-optimization-record",
            "-save-temps",
            "--",
        ] {
            let line = format!("wavefit cc {compiler} {BUILD} -shared -o a.so {flags} arrays.hip");
            scene.sh(&line).exits(0).never_says("warning");
            assert_eq!(
                scene.figure("a.so", "nearest", "scratch_bytes"),
                0,
                "{line}"
            );
        }
        assert!(scene.text("a.json").contains("arrays.hip"));
        let records = scene.sh("cat *gfx942*.yaml; rm a.json *.yaml").stdout;
        assert!(
            records.contains("loop-unroll") && records.contains("asm-printer"),
            "{compiler}"
        );
    }
}

#[test]
fn a_source_on_standard_input_is_compiled() {
    let scene = project();
    for compiler in ["clang++", "static-clang++"] {
        let line = format!(
            "wavefit cc {compiler} {BUILD} --offload-device-only -x hip -S - -o a.s <arrays.hip"
        );
        scene.sh(&line).exits(0);
        assert_eq!(scene.kernels("a.s").len(), 2);
    }
}
