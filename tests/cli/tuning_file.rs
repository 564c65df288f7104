//! The tuning file loses nothing, and no entry goes unused without a word.

use std::process::Stdio;

use crate::project::{BUILD, project};
use crate::scene::Scene;

const HOISTED: &str = "-k '*hoisted_addresses*'";

fn report(scene: &Scene, input: &str) -> crate::scene::Run {
    let line = format!("wavefit report {input} {HOISTED} --tuning wavefit-tuning.json -f json");
    scene.sh(&line).exits(0)
}

#[test]
fn runs_at_the_same_time_lose_nothing() {
    let scene = project();
    let runs = ["gfx90a", "gfx942", "gfx950"].map(|target| {
        let mut tune = scene.command(&format!(
            "tune --aim waves kernels.hip -k hoisted_addresses -t {target} -o t.json"
        ));
        tune.stdout(Stdio::null()).spawn().unwrap()
    });
    assert_eq!(runs.map(|mut run| run.wait().unwrap().success()), [true; 3]);
    assert_eq!(scene.text("t.json").matches("hoisted_addresses").count(), 3);
}

#[test]
fn a_namesake_in_another_file_keeps_its_entry_and_a_changed_kernel_only_its_new_one() {
    let scene = project();
    let with = |count| scene.text("kernels.hip").replace("k < 24", count);
    scene.tune(&format!("kernels.hip {HOISTED}"));
    for count in ["k < 23", "k < 22"] {
        scene
            .write("other.hip", with(count))
            .tune(&format!("other.hip {HOISTED}"));
    }
    assert_eq!(
        scene
            .text("wavefit-tuning.json")
            .matches("hoisted_addresses")
            .count(),
        2
    );
    let run = report(&scene, "kernels.hip -t gfx942").never_says("stale");
    assert_eq!(run.kernels()[0]["occupancy"], 8);
}

#[test]
fn a_run_that_fails_writes_nothing() {
    let scene = project();
    let run = scene
        .write("broken.hip", "broken")
        .run("tune kernels.hip broken.hip -k hoisted_addresses -o t.json");
    run.exits(2).complains("t.json is left as it was");
    assert!(!scene.path("t.json").exists());
}

#[test]
fn each_setting_of_xnack_has_its_own_entry() {
    let scene = project();
    scene.tune(&format!("kernels.hip {HOISTED} -t gfx90a:xnack+"));
    report(&scene, "kernels.hip -t gfx90a:xnack-").complains("it was made for gfx90a:xnack+");
    scene.tune(&format!("kernels.hip {HOISTED} -t gfx90a:xnack-"));
    assert_eq!(
        scene
            .text("wavefit-tuning.json")
            .matches("gfx90a:xnack")
            .count(),
        2
    );
    report(&scene, "kernels.hip -t gfx90a:xnack+,gfx90a:xnack-").never_says("stale");
}

#[test]
fn the_authors_request_for_waves_is_kept_and_its_edit_is_noticed() {
    let scene = project();
    let source = scene.text("kernels.hip");
    let asking = |range| {
        source.replace(
            "KERNEL hoisted",
            &format!("KERNEL __attribute__((amdgpu_waves_per_eu({range}))) hoisted"),
        )
    };
    scene
        .write("kernels.hip", asking("1, 7"))
        .tune(&format!("kernels.hip {HOISTED} --trials 1 --max-cost 50"));
    assert!(scene.text("wavefit-tuning.json").contains("waves-per-eu=6"));
    let ir = "wavefit compile kernels.hip --tuning wavefit-tuning.json -o k.ll && cat k.ll";
    scene.sh(ir).prints("\"amdgpu-waves-per-eu\"=\"6,7\"");
    scene.write("kernels.hip", asking("1, 4"));
    report(&scene, "kernels.hip -t gfx942").complains("is stale");
}

#[test]
fn a_changed_signature_is_reported() {
    let scene = project();
    let mangled = scene.text("kernels.hip").replace("extern \"C\" ", "");
    scene
        .write("kernels.hip", &mangled)
        .tune(&format!("kernels.hip {HOISTED}"));
    scene.write(
        "kernels.hip",
        mangled.replace("int stride", "unsigned stride"),
    );
    report(&scene, "kernels.hip -t gfx942").complains("its signature has changed");
}

#[test]
fn a_tuning_brings_back_no_scratch_that_the_passes_end() {
    let scene = project();
    scene
        .sh("wavefit tune arrays.hip -o t.json")
        .exits(0)
        .prints("80 → 0")
        .never_says("no-passes");
    scene
        .sh(&format!(
            "wavefit cc --tuning t.json clang++ {BUILD} -shared arrays.hip -o a.so"
        ))
        .exits(0);
    assert_eq!(scene.figure("a.so", "nearest", "scratch_bytes"), 0);
}

#[test]
fn a_bad_file_is_a_plain_error_in_any_host() {
    let scene = project();
    scene.tune("arrays.hip");
    let flags = scene
        .sh("wavefit flags --tuning wavefit-tuning.json")
        .stdout;
    scene
        .write("wavefit-tuning.json", "{")
        .sh("wavefit compile arrays.hip --stock -o a.bc")
        .exits(0);
    for line in [
        format!("clang++ {} {BUILD} -c arrays.hip", flags.trim()),
        format!(
            "'{}' -load-pass-plugin=$(wavefit plugin-path) -passes=wavefit -wavefit-tuning=wavefit-tuning.json a.bc -o b.bc",
            crate::support::LLVM_BIN.join("opt").display()
        ),
    ] {
        scene
            .sh(&line)
            .exits(1)
            .complains("error: wavefit cannot read")
            .never_says("PLEASE");
    }
}
