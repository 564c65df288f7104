//! Whatever a compile database has in it, `-p` measures what the build ships, or says that it cannot.

use serde_json::json;

use crate::project::{BUILD, project};
use crate::scene::{Scene, column};

const CHECK: &str = "wavefit check -p build -b base.json";
/// `grows` has scratch if `worse.h` can be found, or `WORSE` is defined.
const SOURCE: &str = r#"#include "launch.h"
#include "knobs.h"
extern "C" __attribute__((global)) void grows(int *p) {
#if __has_include(<sub/worse.h>) || defined(WORSE)
  volatile int a[9]; a[p[1]] = 1; p[2] = a[p[3]];
#endif
  *p = 1;
}"#;

fn scene() -> Scene {
    let scene = project();
    scene
        .write("k.hip", SOURCE)
        .write("late/knobs.h", "")
        .write("early/sub/other.h", "");
    scene.write(
        "bin/launch.py",
        "import os, sys\nos.execvp(sys.argv[1], sys.argv[1:])",
    );
    scene.write("temps.rsp", "-save-temps\r\n-DA=1\r\n");
    scene.script("a=b/clang++", "exec clang++ \"$@\"");
    scene.write("t.json", r#"{"wavefit_tuning": 1, "entries": []}"#);
    scene
}

/// Beside a file that is always measured, so that dropping the other leaves something to pass.
fn set_command(scene: &Scene, command: &str) {
    let entry = |file, command: String| json!({"directory": scene.path(""), "file": file, "command": command});
    let entries = [
        entry("k.hip", command.into()),
        entry("arrays.hip", format!("clang++ {BUILD} -c arrays.hip")),
    ];
    scene.write("build/compile_commands.json", json!(entries).to_string());
}

#[test]
fn no_wrapper_flag_or_cache_lets_a_regression_pass() {
    let scene = scene();
    let plugin = scene.run("plugin-path").stdout;
    scene.write("copy.so", std::fs::read(plugin.trim()).unwrap());
    let compilers = [
        "nice clang++",
        "timeout 600 clang++",
        "python3 bin/launch.py clang++",
        "ccache clang++",
        "A=1 clang++",
        "env -u A clang++",
        "./a=b/clang++",
        "wavefit cc --tuning t.json clang++",
        "nice wavefit cc ccache clang++",
        "clang++ -fpass-plugin=copy.so",
    ];
    let flags = [
        "",
        "-g",
        "@temps.rsp",
        "-fgpu-rdc",
        "--offload-new-driver",
        "-save-stats",
        "--coverage",
        "-MD",
    ];
    let files = scene.list("");
    for (seed, compiler) in (0..).zip(compilers.iter().chain(&compilers[..6])) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (flag, end) = (
            flags[seed as usize % flags.len()],
            random.choice(["", "--"]).unwrap(),
        );
        let command =
            |more| format!("{compiler} {BUILD} -Iearly -Ilate {flag} {more} -c {end} k.hip");
        set_command(&scene, &command(""));
        scene.sh(&format!("{CHECK} --update && {CHECK}")).exits(0);
        match seed % 4 {
            0 => set_command(&scene, &command("-DWORSE")),
            1 => drop(scene.write("early/sub/worse.h", "")),
            2 => drop(scene.write("early/knobs.h", "#define WORSE")),
            _ => drop(scene.write("late/knobs.h", "#define WORSE")),
        }
        scene.sh(CHECK).exits(1).prints("FAIL grows");
        scene
            .sh("rm -f base.json early/sub/worse.h early/knobs.h; : >late/knobs.h")
            .exits(0);
        assert_eq!(
            scene.list(""),
            [&files[..], &["build".into()]]
                .concat()
                .into_iter()
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>(),
            "{}",
            command("")
        );
    }
}

#[test]
fn an_entry_that_cannot_be_measured_is_named() {
    let scene = scene();
    for (command, why) in [
        (
            "clang++ --offload-arch=amdgcnspirv -Ilate -c k.hip",
            "SPIR-V",
        ),
        ("sh -c 'clang++ --offload-arch=gfx942 -c k.hip'", "sh"),
        ("true --offload-arch=gfx942 -c k.hip", "not a clang"),
        (
            "true clang++ --offload-arch=gfx942 -c k.hip",
            "does not say what it would run",
        ),
    ] {
        set_command(&scene, command);
        scene
            .sh(&format!("{CHECK} --update"))
            .exits(2)
            .complains("k.hip")
            .complains(why);
    }
}

#[test]
fn a_tuning_that_the_build_names_is_measured_and_so_is_its_change() {
    let scene = project();
    let flags = "$(wavefit flags --tuning wavefit-tuning.json)";
    for compiler in [
        "wavefit cc --tuning wavefit-tuning.json clang++".into(),
        format!("clang++ {flags}"),
    ] {
        scene.tune("kernels.hip -k hoisted_addresses");
        let compiler = scene.sh(&format!("echo \"{compiler}\"")).stdout;
        scene.database(
            "kernels.hip",
            &format!("{} {BUILD} -c kernels.hip", compiler.trim()),
        );
        scene.sh(&format!("{CHECK} --update")).exits(0);
        scene.write(
            "wavefit-tuning.json",
            r#"{"wavefit_tuning": 1, "entries": []}"#,
        );
        scene.write("wavefit.toml", "time.lost_waves = 'fail'");
        scene.sh(CHECK).exits(1).prints("occupancy 8 → 5");
        scene
            .sh(&format!("rm wavefit-tuning.json; {CHECK}"))
            .exits(2)
            .complains("wavefit-tuning.json");
    }
}

#[test]
fn a_build_without_the_passes_is_guarded_and_ranked_without_them() {
    let scene = project();
    let source = scene.text("arrays.hip");
    scene.database("arrays.hip", &format!("clang++ {BUILD} -c arrays.hip"));
    scene
        .write("arrays.hip", source.replace("& 7", "& 0"))
        .sh("wavefit init -p build")
        .exits(0);
    scene.write("arrays.hip", source);
    let check = "wavefit check -b wavefit-baseline.json";
    scene
        .sh(&format!("{check} -p build"))
        .exits(1)
        .prints("scratch_bytes 0 → 80");
    scene
        .sh(&format!("{check} -p build --passes"))
        .never_says("scratch_bytes");

    let run =
        scene.sh("wavefit report -p build --where 'scratch_bytes>0' -f json | tee saved.json");
    assert_eq!(column(&run.exits(0).kernels(), "severity"), ["scratch"]);
    scene
        .sh(&format!("{check} saved.json -k nearest"))
        .exits(1)
        .prints("scratch_bytes 0 → 80");
}

#[test]
fn explain_and_registers_look_at_every_target_of_the_build() {
    let scene = scene();
    scene.write("late/knobs.h", "#ifdef __gfx950__\n#define WORSE\n#endif");
    scene.database(
        "k.hip",
        &format!("clang++ {BUILD} --offload-arch=gfx950 -Ilate -c k.hip"),
    );
    scene
        .sh("wavefit explain -p build --time-limit 0")
        .exits(0)
        .prints("(k.hip, gfx950)");
    let kernels = scene
        .sh("wavefit registers -p build -f json")
        .exits(0)
        .kernels();
    assert_eq!(column(&kernels, "target"), ["gfx942", "gfx950"]);
}

#[test]
fn openmp_is_measured() {
    let scene = project();
    scene.copy("tests/cli/data/openmp.c", "openmp.c");
    scene.database(
        "openmp.c",
        "clang++ -O2 -fopenmp --offload-arch=gfx942 -x c -c openmp.c",
    );
    let run = scene
        .sh("wavefit report -p build -f json")
        .exits(0)
        .complains("check the linked file");
    assert!(column(&run.kernels(), "name")[0].contains("scale"));
}
