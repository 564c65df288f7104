//! Holds the model to published times, so that it cannot get worse unseen. `ci/bench/measured.sh` has many more.

use crate::scene::Scene;

/// Microseconds on an MI300A, from `gpu_perf_scripts/mi300a.csv` of sarchlab/mgpusim d01e70d5 (Project Akita Authors, MIT licence).
/// Our kernels do the same work with the same accesses. Each row has the kernel, its grid, its block and its arguments.
#[rustfmt::skip]
const TIMES: [(&str, u32, u32, &str, f64); 34] = [
    ("add", 16, 256, "3=4096", 4.2), ("add", 128, 256, "3=32768", 4.2),
    ("add", 1024, 256, "3=262144", 4.5), ("add", 8192, 256, "3=2097152", 9.9),
    ("add", 65536, 256, "3=16777216", 51.0), ("add", 524288, 256, "3=134217728", 489.5),
    ("filter", 4, 256, "4=8", 4.2), ("filter", 4, 256, "4=64", 9.5),
    ("filter", 16, 256, "4=32", 6.6), ("filter", 64, 256, "4=16", 5.1),
    ("filter", 256, 256, "4=8", 4.5), ("filter", 256, 256, "4=64", 9.5),
    ("filter", 1024, 256, "4=32", 8.2), ("blur", 256, 64, "3=128 4=5 5=5 6=132", 6.1),
    ("blur", 1024, 64, "3=256 4=3 5=3 6=258", 5.1), ("blur", 1024, 64, "3=256 4=9 5=9 6=264", 11.4),
    ("blur", 4096, 64, "3=512 4=7 5=7 6=518", 12.8), ("blur", 16384, 64, "3=1024 4=5 5=5 6=1028", 18.6),
    ("blur", 65536, 64, "3=2048 4=3 5=3 6=2050", 37.8), ("blur", 65536, 64, "3=2048 4=9 5=9 6=2056", 145.6),
    ("blur", 262144, 64, "3=4096 4=7 5=7 6=4102", 376.8), ("nearest", 4, 256, "3=1024 4=5 5=16", 10.2),
    ("nearest", 16, 256, "3=4096 4=5 5=8", 7.3), ("nearest", 16, 256, "3=4096 4=5 5=64", 41.6),
    ("nearest", 64, 256, "3=16384 4=5 5=32", 17.2), ("nearest", 256, 256, "3=65536 4=5 5=16", 10.6),
    ("nearest", 1024, 256, "3=262144 4=5 5=8", 9.4), ("nearest", 1024, 256, "3=262144 4=5 5=64", 95.0),
    ("rectify", 16, 256, "2=4096", 4.2), ("rectify", 256, 256, "2=65536", 4.3),
    ("rectify", 2048, 256, "2=524288", 5.0), ("rectify", 16384, 256, "2=4194304", 12.5),
    ("rectify", 131072, 256, "2=33554432", 77.1), ("rectify", 1048576, 256, "2=268435456", 708.4),
];

#[test]
fn estimates_are_near_times_from_an_mi300a() {
    let scene = Scene::new();
    scene.copy("ci/inputs/measured/programs.hip", "k.hip");
    scene.run("compile k.hip --stock -t gfx942 -o k.s").exits(0);
    let mut stated_error = 0.0;
    let ratios = TIMES.map(|(kernel, grid, block, arguments, microseconds)| {
        let arguments = String::from_iter(
            arguments
                .split(' ')
                .map(|argument| format!(" --arg {argument}")),
        );
        let run = scene.run(&format!(
            "estimate k.s --gpu MI300A -k {kernel} --grid {grid} --block {block}{arguments} -f json"
        ));
        let found = run.exits(0).kernels().remove(0);
        stated_error = found["median_error"].as_f64().unwrap();
        found["seconds"].as_f64().unwrap() * 1e6 / microseconds
    });
    let mut errors = ratios.map(|ratio| (ratio - 1.0).abs());
    errors.sort_by(f64::total_cmp);
    assert!(
        ratios.iter().all(|ratio| (0.5..=2.0).contains(ratio)),
        "{ratios:.2?}"
    );
    assert!(errors[errors.len() / 2] <= stated_error, "{ratios:.2?}");
}

#[test]
fn an_estimate_says_how_far_to_trust_it() {
    let scene = Scene::new();
    scene.copy("ci/inputs/measured/programs.hip", "k.hip");
    let estimate = |gpu: &str| {
        scene
            .run(&format!(
                "estimate k.hip -k add --grid 4096 --block 256 {gpu}"
            ))
            .exits(0)
    };
    estimate("-t gfx942 --gpu MI300A").prints("On the MI300A, their measured median error is");
    estimate("-t gfx942 --gpu MI308X").prints("error on the MI308X has not been measured");
    estimate("-t gfx1151").prints("on 8060S");
    estimate("-t gfx1101").prints("no figures for gfx1101");
}
