//! Pairs of builds in the shape of public reports, each with the ratio that its reporter measured. Each file names its report.

use serde_json::Value;

use crate::scene::Scene;

/// The file, its launch, the reported ratio, and what must be said of the slow form.
const PAIRS: [(&str, &str, f64, &str); 10] = [
    // Its 1.36 is for a whole benchmark. For the shuffle alone, the report has 50 to 60 cycles against 4 to 12.
    (
        "bpermute-shuffle",
        "-t gfx942 --block 64 --grid 1 --arg 1=4096",
        55.0 / 8.0,
        "DPP",
    ),
    (
        "contended-atomic",
        "-t gfx942 --block 256 --grid 5099",
        3.2,
        "contended_atomic",
    ),
    (
        "device-fence",
        "-t gfx942 --block 512 --grid 2048",
        2.74,
        "device_fence",
    ),
    (
        "half-wave",
        "-t gfx908 --block 32 --grid 16384",
        1.9,
        "idle_lanes",
    ),
    // It gives no ratio.
    (
        "icache-overflow",
        "-t gfx950 --block 256 --grid 1024",
        1.0,
        "instruction cache",
    ),
    (
        "lds-float-atomic",
        "-t gfx90a --block 256 --grid 4096",
        3.0,
        "float atomics in LDS",
    ),
    (
        "memset-byte-loop",
        "-t gfx1030 --block 256 --grid 1024 --arg 1=1024",
        12.0,
        "narrow_access",
    ),
    (
        "software-bf16",
        "-t gfx942 --block 256 --grid 4096",
        1.6,
        "conversions to bf16",
    ),
    (
        "software-byte-permute",
        "-t gfx1201 --block 256 --grid 4096",
        1.35,
        "runs at the limit",
    ),
    (
        "xcd-tile-order",
        "-t gfx950 --block 256 --grid 2048",
        1.15,
        "same die",
    ),
];

fn scene(file: &str) -> Scene {
    let scene = Scene::new();
    scene.copy(&format!("tests/cli/data/costs/{file}.hip"), "k.hip");
    scene
}

fn cured(launch: &str) -> String {
    launch.replace("--block 32 --grid 16384", "--block 64 --grid 8192")
}

#[test]
fn each_slow_form_is_slower_by_about_what_was_reported_and_is_explained() {
    for (file, launch, reported, said) in PAIRS {
        let scene = scene(file);
        let seconds = |rest: &str| {
            scene
                .run(&format!("estimate k.hip --stock -f json {rest}"))
                .exits(0)
                .kernels()[0]["seconds"]
                .as_f64()
                .unwrap()
        };
        let ratio = seconds(&format!("{launch} -- -DSLOW")) / seconds(&cured(launch));
        assert!(
            ratio > 1.0 && (0.5..=2.0).contains(&(ratio / reported)),
            "{file}: {ratio}"
        );
        let run = scene
            .run(&format!("explain k.hip --time-limit 0 {launch} -- -DSLOW"))
            .exits(0);
        run.prints("bound by").prints("k.hip:").prints(said);
    }
}

#[test]
fn the_check_fails_a_named_fault_and_never_its_cure() {
    for (file, launch, _, said) in [1, 2, 3, 5, 6].map(|at| PAIRS[at]) {
        let scene = scene(file);
        let check = |rest: &str| scene.run(&format!("check k.hip --stock -b base.json {rest}"));
        check(&format!("--update {launch} -- -DSLOW")).exits(0);
        check(&cured(launch)).exits(0);
        check(&format!("--update {}", cured(launch))).exits(0);
        let failure = check(&format!("{launch} -- -DSLOW")).exits(1);
        assert!(
            said.contains(' ') || failure.stdout.contains(said),
            "{}",
            failure.stdout
        );
    }
}

fn slowdowns(kernel: &str, launch: &str) -> Vec<(String, f64)> {
    let scene = Scene::new();
    scene.copy("tests/cli/data/costs/worth.hip", "k.hip");
    let kernel = scene
        .run(&format!(
            "estimate k.hip --stock -t gfx942 -k {kernel} {launch} -f json"
        ))
        .exits(0)
        .kernels()
        .remove(0);
    let notable = kernel["slowdowns"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["matters"] == true);
    notable
        .map(|found: &Value| {
            (
                found["kind"].as_str().unwrap().into(),
                found["share"].as_f64().unwrap(),
            )
        })
        .collect()
}

#[test]
fn a_slowdown_is_worth_what_its_cure_saves() {
    assert_eq!(slowdowns("stream", "--block 256 --grid 100000"), []);
    for (kernel, grid, kind) in [
        ("stream", 64, "serial_loads"),
        ("scalar_modulo", 10000, "slow_division"),
        ("misaligned", 10000, "misaligned_lds"),
    ] {
        let found = slowdowns(kernel, &format!("--block 256 --grid {grid}"));
        assert!(
            found[0].0 == kind && found[0].1 > 0.4,
            "{kernel}: {found:?}"
        );
    }
}

#[test]
fn an_inlined_line_comes_with_its_call() {
    let explain = "explain k.hip --time-limit 0 -t gfx942 --block 256 --grid 4096 -- -DSLOW";
    scene("software-bf16")
        .run(explain)
        .prints("is bound by vector arithmetic")
        .prints("k.hip:17, called at line 32");
}
