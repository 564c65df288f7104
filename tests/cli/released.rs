//! Files that users stored with a released wavefit.

use crate::scene::{Run, Scene};

/// The code objects, and the files of one release.
fn stored(directory: &str, names: &str) -> Scene {
    let scene = Scene::new();
    for name in ["kernels.hsaco", "gfx1030.hsaco"] {
        scene.copy(&format!("tests/cli/data/released/{name}"), name);
    }
    for name in names.split(' ') {
        scene.copy(&format!("tests/cli/data/released/{directory}/{name}"), name);
    }
    scene
}

#[test]
fn its_baseline_report_and_policy_pass_the_build_that_they_describe() {
    for directory in [".", "a84d132", "35405ae"] {
        let scene = stored(directory, "baseline.json report.json wavefit.toml");
        for (command, kernels) in [
            ("check kernels.hsaco -b baseline.json", 3),
            ("check kernels.hsaco gfx1030.hsaco -b report.json", 6),
            ("check report.json -b baseline.json -t gfx942", 3),
        ] {
            let run = scene.run(command).exits(0);
            run.prints(&format!("{kernels} kernels: 0 hurt, 0 helped"));
        }
    }
}

#[test]
fn its_tuning_still_gives_the_figures_that_it_gave() {
    for release in ["a84d132", "35405ae"] {
        let scene = stored(release, "tuning.json tuned-baseline.json");
        scene.copy(
            "tests/cli/data/released/a84d132/pressure.hip",
            "pressure.hip",
        );
        // An entry holds for one version of LLVM, to the last digit.
        let version = scene.llvm("llvm-config --version");
        scene.write(
            "tuning.json",
            scene.text("tuning.json").replace("22.1.8", version.trim()),
        );
        scene.write("wavefit.toml", "time.lost_waves = 'fail'");
        let check = "check pressure.hip -b tuned-baseline.json";
        scene.run(check).exits(1);
        (scene.run(&format!("{check} --tuning tuning.json")).exits(0))
            .never_says("stale")
            .prints("6 kernels: 0 hurt, 0 helped");
    }
}

#[test]
fn its_estimates_pass_the_same_code_and_fail_a_new_slowdown() {
    let scene = stored("35405ae", "flip.hip flip-baseline.json");
    let check = "check flip.hip -t gfx950 -b flip-baseline.json";
    scene.run(check).exits(0).prints("1 unchanged");
    let slow = scene.run(&format!("{check} -- -DSLOW"));
    slow.exits(1).prints("bank_conflict");
}

#[test]
fn a_recording_of_the_first_version_opens_with_its_data() {
    let scene = stored(
        "recording-1",
        "launches.json launches.json.program-data rows.hip",
    );
    let kernel = scene
        .run("estimate rows.hip --launches launches.json -f json -- -DKERNEL_ONLY")
        .exits(0)
        .kernels()
        .remove(0);
    assert_eq!(
        (&kernel["calls"], &kernel["basis"]),
        (&3.into(), &"stated".into())
    );
    assert_eq!(
        kernel["roofline"]["flops"].as_f64().map(f64::round),
        Some(64.0 * 7.0)
    );
}

#[test]
fn an_update_keeps_other_kernels_as_a_later_release_wrote_them() {
    let scene = stored("35405ae", "flip.hip flip-baseline.json");
    let later =
        r#""slowdowns":[{"assumed":null,"count":1.0,"kind":"not_yet_known","matters":true}]"#;
    let text = scene.text("flip-baseline.json");
    scene.write("base.json", text.replace(r#""slowdowns":[]"#, later));
    scene.run("check flip.hip -t gfx950 -b base.json").exits(0);
    scene
        .run("check flip.hip -t gfx942 -b base.json --update")
        .exits(0);
    assert!(scene.text("base.json").contains(later));
}

#[test]
fn without_a_disassembler_resources_are_checked_and_no_estimate_is_dropped() {
    let scene = stored("35405ae", "baseline.json wavefit.toml");
    let run = |options: &str| {
        let mut check = scene.command(&format!("check kernels.hsaco -b baseline.json {options}"));
        Run::of(check.env("WAVEFIT_LLVM_BIN", scene.path("")))
    };
    run("").exits(0).prints("only on resources: 3 kernels");
    run("--update").exits(2).complains("would lack estimates");
    assert!(scene.text("baseline.json").contains("\"estimate\""));
}
