//! Large reports, the policy that `init` writes, and renamed kernels.

use serde_json::{Value, json};

use crate::scene::{Run, Scene, column};

/// A saved report of `ns::gemm<N, a_long_type..., T>`. Those with `T = double` have scratch.
pub fn library(sizes: u32) -> Value {
    let long = "a_type_with_a_name_that_is_far_too_long_to_read_in_a_table_of_kernels";
    let mut kernels = Vec::new();
    for size in 1..=sizes {
        for (code, scratch) in [('f', 0), ('d', 4 * size)] {
            kernels.push(kernel(
                &format!("_ZN2ns4gemmILj{size}E{}{long}{code}EEvv", long.len()),
                scratch,
                8,
                62,
            ));
        }
    }
    kernels.push(kernel("plain", 0, 8, 10));
    json!({ "schema": 1, "kernels": kernels })
}

pub fn kernel(name: &str, scratch: u32, waves: u32, vgpr: u32) -> Value {
    json!({
        "file": "lib.so", "name": name, "target": "gfx942", "block_size": 256, "scratch_bytes": scratch, "dynamic_stack": false,
        "occupancy": waves, "vgpr": vgpr, "sgpr": 10, "lds_bytes": 0, "vgpr_spills": 0, "sgpr_spills": 0,
    })
}

fn save(scene: &Scene, name: &str, kernels: &[Value]) {
    scene.write(name, json!({ "schema": 1, "kernels": kernels }).to_string());
}

#[test]
fn a_large_report_opens_with_its_worst_templates() {
    let scene = Scene::new();
    scene.write("r.json", library(100).to_string());
    let text = scene
        .run("report r.json")
        .exits(0)
        .prints("ns::gemm<*>")
        .prints("#3 = double")
        .stdout;
    assert!(
        text.lines().count() <= 60 && text.lines().all(|line| line.chars().count() <= 120),
        "{text}"
    );
    assert_eq!(scene.kernels("r.json").len(), 201);
    let groups = scene.run("report r.json --group template -f json").json()["groups"].clone();
    assert_eq!(
        [
            &groups[0]["template"],
            &groups[0]["count"],
            &groups[1]["count"]
        ],
        [&json!("ns::gemm"), &json!(200), &json!(1)]
    );
}

#[test]
fn the_top_is_the_worst_and_a_short_name_selects_its_kernel() {
    let scene = Scene::new();
    scene.write("r.json", library(100).to_string());
    assert_eq!(
        column(&scene.kernels("r.json --top 2"), "scratch_bytes"),
        ["400", "396"]
    );
    let text = scene.run("report r.json --top 1").stdout;
    let short = "ns::gemm<100u, *, double>".replace(
        "100u",
        if text.contains("100u") {
            "100u"
        } else {
            "(unsigned int)100"
        },
    );
    assert!(text.contains(&short), "{text}");
    let chosen = Run::of(scene.command("report r.json -f json -k").arg(short)).kernels();
    assert_eq!(column(&chosen, "scratch_bytes"), ["400"]);
}

#[test]
fn where_filters_on_any_figure() {
    let scene = Scene::new();
    scene.write("r.json", library(10).to_string());
    assert_eq!(
        scene
            .kernels("r.json --where scratch_bytes>=36,vgpr!=10")
            .len(),
        2
    );
    scene
        .run("report r.json --where agpr<1")
        .exits(0)
        .prints("No kernel meets");
    scene
        .run("report r.json --where scratch>0")
        .exits(2)
        .complains("scratch_bytes");
}

#[test]
fn the_policy_of_init_fails_only_on_cliffs() {
    let scene = Scene::new();
    save(&scene, "k.json", &[kernel("k", 0, 8, 62)]);
    scene.run("init k.json").exits(0).prints("wavefit check");
    scene
        .run("init k.json")
        .exits(2)
        .complains("exists already");
    for (scratch, waves, vgpr, status) in [(0, 8, 63, 0), (16, 8, 62, 1), (0, 7, 66, 1)] {
        save(&scene, "k.json", &[kernel("k", scratch, waves, vgpr)]);
        scene
            .run("check k.json -b wavefit-baseline.json")
            .exits(status);
    }
    // The waiver that a failure prints lets it through.
    let advice = scene.run("check k.json -b wavefit-baseline.json").stdout;
    scene.write(
        "wavefit.toml",
        scene.text("wavefit.toml")
            + &advice[advice.find("[[waiver]]").unwrap()..advice.find("To accept").unwrap()],
    );
    scene.run("check k.json -b wavefit-baseline.json").exits(0);
}

#[test]
fn following_a_remedy_is_a_trade_off() {
    let scene = Scene::new();
    scene
        .copy("tests/cli/data/explain.hip", "k.hip")
        .run("init k.hip -t gfx942")
        .exits(0);
    let bound = "KERNEL __attribute__((amdgpu_flat_work_group_size(1, 768))) recurrence";
    scene.write(
        "k.hip",
        scene.text("k.hip").replace("KERNEL recurrence", bound),
    );
    let check = "check k.hip -t gfx942 -b wavefit-baseline.json";
    scene
        .run(check)
        .exits(0)
        .prints("1 traded")
        .prints("a trade-off");
    scene
        .write(
            "wavefit.toml",
            "verdict.traded = 'fail'\ntime.lost_waves = 'fail'",
        )
        .run(check)
        .exits(1);
}

#[test]
fn a_renamed_kernel_is_held_to_its_old_figures() {
    let scene = Scene::new();
    save(
        &scene,
        "old.json",
        &[
            kernel("_Z1kILj1EEvv", 0, 8, 20),
            kernel("_Z1kILj2EEvv", 8, 8, 20),
        ],
    );
    let diff = |kernels: &[Value]| {
        save(&scene, "new.json", kernels);
        scene.run("diff old.json new.json")
    };
    let same = [
        kernel("_Z1kILj1EfEvv", 0, 8, 20),
        kernel("_Z1kILj2EfEvv", 8, 8, 20),
    ];
    scene.write("wavefit.toml", "[verdict]\nrenamed = 'fail'");
    diff(&same).exits(1).prints("renamed: it was `k<");
    scene.write("wavefit.toml", "");
    diff(&same).exits(0).never_says("missing");
    diff(&[kernel("_Z1kILj1EfEvv", 8, 8, 20), same[1].clone()])
        .exits(1)
        .prints("scratch_bytes 0 → 8");
    // With two that it could be, it is neither.
    diff(&[
        same[0].clone(),
        kernel("_Z1kILj1EdEvv", 0, 8, 20),
        same[1].clone(),
    ])
    .exits(1)
    .prints("1 missing");
}

#[test]
fn markdown_has_a_table_and_fits_a_comment() {
    let scene = Scene::new();
    let side = |scratch| {
        Vec::from_iter((0..2000).map(|at| kernel(&format!("kernel_{at}"), scratch, 8, 20)))
    };
    save(&scene, "old.json", &side(0));
    save(&scene, "new.json", &side(16));
    let run = scene
        .run("check new.json -b old.json -f markdown --top 2000")
        .exits(1);
    assert!(
        run.prints("| verdict | kernel |")
            .prints("The check fails")
            .stdout
            .len()
            < 65_536
    );
}
