//! Files that users stored with a released wavefit.

use crate::scene::Scene;

#[test]
fn its_baseline_report_and_policy_pass_the_build_that_they_describe() {
    let scene = Scene::new();
    let names = "kernels.hsaco gfx1030.hsaco baseline.json report.json wavefit.toml";
    for name in names.split(' ') {
        scene.copy(&format!("tests/cli/data/released/{name}"), name);
    }
    for (command, kernels) in [
        ("check kernels.hsaco -b baseline.json", 3),
        ("check kernels.hsaco gfx1030.hsaco -b report.json", 6),
        ("check report.json -b baseline.json -t gfx942", 3),
    ] {
        let run = scene.run(command).exits(0);
        run.prints(&format!("{kernels} kernels: 0 hurt, 0 helped"));
    }
}
