//! What the dry run counts, and the arguments that it takes.

use serde_json::Value;

use crate::scene::Scene;

/// It has the kernels of `data/verdicts`, and `STEM.co` for each of those named.
pub fn scene(stems: &[&str]) -> Scene {
    let scene = Scene::new();
    for name in [
        "short.h",
        "cases.hip",
        "harmless.hip",
        "slower.hip",
        "totals.hip",
        "turns.hip",
    ] {
        scene.copy(&format!("tests/cli/data/verdicts/{name}"), name);
    }
    for stem in stems {
        build(&scene, &format!("{stem}.hip -o {stem}.co"));
    }
    scene
}

/// As a user's own compiler does it, for gfx942.
pub fn build(scene: &Scene, arguments: &str) {
    let flags = "-x hip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -O3 -w --offload-arch=gfx942";
    scene.llvm(&format!("clang {flags} {arguments}"));
}

pub fn estimates(scene: &Scene, arguments: &str) -> Vec<Value> {
    scene
        .run(&format!("estimate -f json {arguments}"))
        .exits(0)
        .kernels()
}

#[track_caller]
fn assert_near(value: &Value, wanted: f64, what: &str) {
    let error = value.as_f64().unwrap() / wanted - 1.0;
    assert!(error.abs() < 0.02, "{what}: {value}, not {wanted}");
}

#[test]
fn uneven_loops_are_counted() {
    let scene = scene(&["turns"]);
    for turns in [1000, 40_000] {
        for kernel in estimates(&scene, &format!("turns.co --block 256 --arg 1={turns}")) {
            let accesses = kernel["executed"]["accesses"].as_array().unwrap();
            let atomics = accesses
                .iter()
                .find(|access| access["direction"] == "atomic");
            assert_near(
                &atomics.unwrap()["count"],
                turns.into(),
                &kernel["name"].to_string(),
            );
            assert_eq!(kernel["basis"], "stated");
        }
    }
}

#[test]
fn a_grid_moves_the_bytes_of_all_its_groups() {
    let scene = scene(&["totals"]);
    let cases = [
        (
            "totals.co -k oversized --grid 512 --arg 2=16384 --arg 3=4096",
            268.5,
        ),
        ("totals.co -k triangle --grid 2048", 274.7),
        ("totals.co -k triangle --grid 4096", 549.5),
        (
            "totals.co -k closure --grid 131072 --arg 0+32=0 --arg 0+40=33554432",
            805.3,
        ),
        (
            "totals.hip -t gfx942 -k closure --grid 131072 --arg f.begin=0 --arg f.end=33554432",
            805.3,
        ),
        // Each of the eight dies fetches it.
        ("totals.co -k table --grid 100", 8.401),
        ("totals.co -k causal --grid 64,2", 17.06),
        ("totals.co -k causal --grid 64,3", 25.58),
    ];
    for (launch, megabytes) in cases {
        let kernel = estimates(&scene, &format!("{launch} --block 256")).remove(0);
        assert_near(&kernel["roofline"]["bytes"], megabytes * 1e6, launch);
        assert_eq!(kernel["basis"], "stated", "{launch}");
    }
}

#[test]
fn an_assumed_estimate_is_a_range_that_names_its_assumptions() {
    let scene = scene(&[]);
    let input = "turns.hip -t gfx942 -k late --block 256";
    let kernel = estimates(&scene, input).remove(0);
    let [least, usual, most] = [
        &kernel["range"]["cycles"][0],
        &kernel["cycles"],
        &kernel["range"]["cycles"][1],
    ]
    .map(Value::as_f64);
    assert!(
        kernel["basis"] == "assumed" && least < usual && usual < most,
        "{kernel}"
    );
    scene
        .run(&format!("estimate {input}"))
        .prints(" k to ")
        .prints("It assumes argument 1 (`n`).");
    scene
        .run(&format!("estimate {input} --arg n=5"))
        .exits(0)
        .never_says("assume");
}

#[test]
fn an_argument_that_does_not_suit_is_refused_with_the_cause() {
    let scene = scene(&["totals"]);
    for (arguments, cause) in [
        (
            "totals.co -k oversized --arg 2=0.5",
            "it is an integer, and 0.5 is a float",
        ),
        (
            "totals.co -k oversized --arg 2=5000000000",
            "does not fit in its 4 bytes",
        ),
        (
            "totals.co -k oversized --arg 4=1",
            "it has only 4 arguments",
        ),
        ("totals.co -k oversized --arg 0=8", "it is a pointer"),
        (
            "totals.co -k oversized --arg rows=1",
            "no names of arguments",
        ),
        ("totals.co -k closure --arg 0=1", "a struct of 48 bytes"),
        ("totals.co -k closure --arg 0+48=1", "only 48 bytes"),
        ("totals.co -k closure --arg 0.end=1", "built with -g"),
        (
            "totals.hip -k oversized --arg row=1",
            "no argument `row`, but `in`, `out`, `rows` and `columns`",
        ),
        (
            "totals.hip -k closure --arg f.size=1",
            "no such field, but `a`, `b`",
        ),
        ("totals.hip -k closure --arg f.end=1.5", "it is an integer"),
    ] {
        for command in ["estimate", "explain --time-limit 0", "init"] {
            scene
                .run(&format!("{command} {arguments} -t gfx942"))
                .exits(2)
                .complains(cause);
        }
    }
    // The other kernels have no such argument.
    scene.run("estimate totals.co --arg 3=100").exits(0);
}

#[test]
fn a_policy_names_fields_and_is_warned_of_what_it_misses() {
    let scene = scene(&[]);
    build(&scene, "totals.hip -g -o totals.co");
    let rules = "[[launch]]\nkernel = 'closure'\nblock = [256]\ngrid = [4]\nargs = { f.begin = 0, 'f.end' = 1024 }\n\
                 [[launch]]\nkernel = 'gone'\ngrid = [1]";
    scene.write("wavefit.toml", rules);
    assert_near(
        &estimates(&scene, "totals.co -k closure")[0]["roofline"]["bytes"],
        24576.0,
        "closure",
    );
    scene
        .run("report totals.co")
        .exits(0)
        .complains("the launch for `gone` matches no kernel");

    let source = "#include \"short.h\"\nextern SHARED float tile[];\n\
                  KERNEL k(float *x) { tile[THREAD] = x[ID]; SYNC(); x[ID] = tile[255 - THREAD]; }";
    scene.write("lds.hip", source);
    let estimate = "estimate lds.hip -t gfx942 --block 256 -k k";
    scene
        .run(estimate)
        .exits(0)
        .complains("dynamic LDS is used and not stated");
    scene
        .run(&format!("{estimate} --dynamic-lds 1024"))
        .exits(0)
        .never_says("dynamic LDS");
}
