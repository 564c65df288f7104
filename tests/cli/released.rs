//! Files that users stored with a released wavefit.

use crate::scene::Scene;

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
    for directory in [".", "a84d132"] {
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
    let scene = stored("a84d132", "pressure.hip tuning.json tuned-baseline.json");
    // An entry holds for one version of LLVM, to the last digit.
    let version = scene.llvm("llvm-config --version");
    scene.write(
        "tuning.json",
        scene.text("tuning.json").replace("22.1.8", version.trim()),
    );
    let check = "check pressure.hip -b tuned-baseline.json";
    scene.run(check).exits(1);
    (scene.run(&format!("{check} --tuning tuning.json")).exits(0))
        .never_says("stale")
        .prints("6 kernels: 0 hurt, 0 helped");
}
