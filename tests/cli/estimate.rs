//! `wavefit estimate`.

use serde_json::Value;

use crate::scene::Scene;

fn scene(processor: &str) -> Scene {
    let scene = Scene::new();
    scene.copy("tests/cli/data/timed.hip", "t.hip");
    scene
        .run(&format!("compile t.hip --stock -t {processor} -o t.s"))
        .exits(0);
    scene
}

fn one(scene: &Scene, arguments: &str) -> Value {
    scene
        .run(&format!("estimate {arguments} -f json"))
        .exits(0)
        .kernels()
        .remove(0)
}

fn seconds(scene: &Scene, arguments: &str) -> f64 {
    one(scene, arguments)["seconds"].as_f64().unwrap()
}

/// The figures are from RRZE-HPC's gpu-benches, in GB/s at an eighth, a quarter, half and all of the waves.
#[test]
fn streams_reach_their_measured_bandwidth_at_every_occupancy() {
    let gpus = [
        (
            "gfx90a",
            "MI210",
            [
                [345, 662, 1159, 1370],
                [463, 844, 1230, 1362],
                [825, 1144, 1217, 1225],
            ],
        ),
        (
            "gfx942",
            "MI300X",
            [
                [1049, 1959, 3098, 4199],
                [1534, 2729, 3427, 3997],
                [2647, 3740, 3169, 3866],
            ],
        ),
    ];
    let mut errors = Vec::new();
    for (processor, gpu, measured) in gpus {
        let scene = scene(processor);
        for ((kernel, streams), rates) in
            ["read", "copy", "triad"].into_iter().zip(1..).zip(measured)
        {
            for (lds, rate) in [65536, 32768, 16384, 8192].into_iter().zip(rates) {
                let time = seconds(
                    &scene,
                    &format!(
                        "t.s -k {kernel} --gpu {gpu} --block 256 --grid 1000000 --dynamic-lds {lds}"
                    ),
                );
                errors.push(
                    (f64::from(streams) * 8.0 * 0.256 / time / f64::from(rate) - 1.0) * 100.0,
                );
            }
        }
    }
    println!("errors in per cent: {errors:.0?}");
    assert!(
        errors.iter().all(|error| error.abs() <= 25.0),
        "{errors:.0?}"
    );
}

#[test]
fn a_loop_is_counted_however_long_it_is() {
    for processor in ["gfx90a", "gfx950", "gfx1100", "gfx1201"] {
        let scene = scene(processor);
        let flops = |turns: u32| {
            one(
                &scene,
                &format!("t.s -k iterate --block 64 --arg 1={turns}"),
            )["roofline"]["flops"]
                .as_f64()
        };
        for turns in [7, 1003, 2_000_000_001] {
            assert_eq!(flops(turns), Some(128.0 * f64::from(turns)), "{processor}");
        }
    }
}

#[test]
fn it_says_what_bounds_a_kernel_and_what_was_assumed() {
    let scene = scene("gfx942");
    let kernel = one(&scene, "t.hip -t gfx942 -k iterate");
    assert_eq!(
        (
            &kernel["seconds"],
            &kernel["bound"],
            &kernel["lines"][0]["line"]
        ),
        (&Value::Null, &"scalar".into(), &10.into())
    );
    assert!(
        kernel["assumptions"]
            .to_string()
            .contains("Argument 1 (`turns`) is taken to be 4096")
    );
    assert_eq!(
        one(&scene, "t.s -k iterate --block 256 --grid 3 --arg 1=9")["bound"],
        "grid"
    );
    let text = scene
        .run("estimate t.s -k copy --block 256 --grid 100000")
        .exits(0);
    text.prints("bound by memory bandwidth; more waves would not help")
        .never_says("assumed");
    scene
        .run("estimate t.s -k read --block 256 --dynamic-lds 65536")
        .prints("bound by latency; the most waves");
}

#[test]
fn a_launch_comes_from_flags_or_the_policy_and_any_form_of_code_gives_the_same() {
    let scene = scene("gfx942");
    scene
        .run("compile t.hip --stock -t gfx942 -o t.hsaco")
        .exits(0);
    let given = seconds(&scene, "t.s -k iterate --block 256 --grid 5000 --arg 1=100");
    scene.write(
        "wavefit.toml",
        "[[launch]]\nkernel = 'it*'\nblock = [256]\ngrid = [5000]\nargs = { 1 = 100 }",
    );
    assert_eq!(seconds(&scene, "t.hsaco -k iterate"), given);
    assert!(seconds(&scene, "t.s -k iterate --gpu mi300a") > given);
}

#[test]
fn what_cannot_be_followed_has_a_reason_and_bad_options_an_error() {
    let scene = scene("gfx942");
    for (kernel, reason) in [
        ("endless", "a loop does not end"),
        ("indirect", "through a pointer"),
    ] {
        let kernel = one(&scene, &format!("t.s -k {kernel} --grid 1"));
        assert!(
            kernel["seconds"].is_null() && kernel["no_estimate"].to_string().contains(reason),
            "{kernel}"
        );
    }
    scene
        .run("estimate t.s --gpu H100")
        .exits(2)
        .complains("MI300X");
    scene
        .run("estimate t.s --gpu MI210")
        .exits(2)
        .complains("gfx90a");
    scene
        .run("estimate t.s --block 64,64")
        .exits(2)
        .complains("at most 1024");
    scene
        .run("estimate t.s --grid 0")
        .exits(2)
        .complains("above 0");
    scene
        .run("estimate t.s --arg 1=many")
        .exits(2)
        .complains("not a number");
}
