//! `check`, `diff` and the baseline.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::kernels::saved;
use crate::scene::{Run, Scene, column};
use crate::support::repository;

#[test]
fn the_examples_hold_to_the_committed_baseline() {
    let scene = Scene::new();
    let run = Run::of(check_examples(&scene).arg(repository("examples")));
    assert_eq!(
        run.status,
        Some(0),
        "ci/bless.sh accepts a change\n{}{}",
        run.stdout,
        run.stderr
    );
}

fn check_examples(scene: &Scene) -> std::process::Command {
    let mut check = scene.command("check --target gfx942,gfx950 --baseline");
    check.arg(repository("ci/baseline.json"));
    check
}

#[test]
fn a_planted_regression_fails_the_committed_baseline() {
    let scene = Scene::new();
    scene.copy("examples/doubles.ll", "doubles.ll");
    scene.write(
        "doubles.ll",
        scene
            .text("doubles.ll")
            .replace("alloca [32 x double]", "alloca [48 x double]"),
    );
    let run = Run::of(check_examples(&scene).args(["doubles.ll", "--kernel", "doubles"])).exits(1);
    run.prints("FAIL doubles on gfx942")
        .prints("FAIL doubles on gfx950")
        .prints("scratch_bytes 0 → ")
        .prints("--update");
}

#[test]
fn a_baseline_is_sorted_a_kernel_a_line_and_the_same_wherever_it_is_made() {
    let scene = Scene::new();
    let (a, b) = (
        json!({"name": "a", "file": "/one/x/a.s"}),
        json!({"name": "b", "file": "/one/y/b.s"}),
    );
    scene
        .write("one.json", saved(&[a.clone(), b.clone()]))
        .write("two.json", saved(&[b, a]).replace("/one/", "/else/where/"));
    scene
        .run("check one.json -b base.json")
        .exits(2)
        .complains("wavefit check one.json -b base.json --update");
    scene.run("check one.json -b base.json --update").exits(0);
    let baseline = scene.text("base.json");
    assert!(
        baseline.contains("\n    {\"name\":\"a\",\"target\":\"gfx942\",\"file\":\"x/a.s\","),
        "{baseline}"
    );
    scene.run("check two.json -b base.json --update").exits(0);
    assert_eq!(scene.text("base.json"), baseline);
}

#[test]
fn the_suggested_command_accepts_a_regression() {
    let scene = Scene::new();
    scene
        .write("old.json", saved(&[json!({})]))
        .write("the new.json", saved(&[json!({"scratch_bytes": 4})]));
    scene.run("check old.json -b real.json --update").exits(0);
    symlink("real.json", scene.path("base.json")).unwrap();
    let check = "wavefit() { \"$WAVEFIT\" \"$@\"; }; wavefit check 'the new.json' -b base.json";
    let run = scene.shell(check).exits(1).prints("scratch_bytes 0 → 4");
    let suggestion = run.stdout.rsplit_once("baseline: ").unwrap().1;
    scene.shell(&format!("{check}; {suggestion}")).exits(0);
    scene.shell(check).exits(0);
    assert!(scene.path("base.json").is_symlink());
}

#[test]
fn a_partial_run_neither_judges_nor_drops_the_other_kernels() {
    let scene = Scene::new();
    scene
        .write(
            "both.json",
            saved(&[json!({}), json!({"target": "gfx950"})]),
        )
        .write("one.json", saved(&[json!({"vgpr": 90})]));
    scene.run("check both.json -b base.json --update").exits(0);
    scene
        .run("check one.json -b base.json")
        .exits(1)
        .prints("missing");
    scene
        .run("check one.json -b base.json --target gfx942")
        .exits(0);
    scene
        .run("check one.json -b base.json --target gfx942 --update")
        .exits(0);
    assert_eq!(column(&scene.kernels("base.json"), "vgpr"), ["90", "100"]);
}

#[test]
fn a_bad_baseline_never_passes_and_only_a_baseline_is_overwritten() {
    let scene = Scene::new();
    scene.write("a.json", saved(&[json!({})]));
    for (contents, cause) in [
        ("int main;", "not a wavefit"),
        (r#"{"schema": 2, "kind": "baseline"}"#, "schema 2"),
    ] {
        scene.write("base.json", contents);
        scene
            .run("check a.json -b base.json")
            .exits(2)
            .complains(cause);
        scene.run("check a.json -b base.json --update").exits(2);
        assert_eq!(scene.text("base.json"), contents);
    }
    for repairable in [
        "",
        "{\"schema\": 1, \"kernels\": []}",
        "{\n\"kind\": \"baseline\",\n<<<<<<< HEAD",
    ] {
        scene.write("base.json", repairable);
        scene.run("check a.json -b base.json").exits(2);
        scene.run("check a.json -b base.json --update").exits(0);
    }
}

#[test]
fn kernels_of_one_name_are_told_apart_by_file_in_a_moved_checkout() {
    let scene = Scene::new();
    let build = |root: &str, [a, b]: [u32; 2]| {
        saved(&[
            json!({"file": format!("{root}/a/k.s"), "scratch_bytes": a}),
            json!({"file": format!("{root}/b/k.s"), "scratch_bytes": b}),
        ])
    };
    scene
        .write("old.json", build("/old", [10, 20]))
        .write("same.json", build("new/place", [10, 20]));
    scene.write("swapped.json", build("new/place", [20, 10]));
    scene.run("check old.json -b base.json --update").exits(0);
    scene
        .run("check same.json -b base.json")
        .exits(0)
        .prints("2 unchanged");
    scene
        .run("check swapped.json -b base.json")
        .exits(1)
        .prints("FAIL k on gfx942, in new/place/a/k.s");
}

#[test]
fn the_jobs_of_a_matrix_are_judged_together() {
    let scene = Scene::new();
    scene
        .write("parts/gfx942.json", saved(&[json!({})]))
        .write("parts/gfx950.json", saved(&[json!({"target": "gfx950"})]));
    scene
        .run("check parts -b parts/base.json --update")
        .exits(0);
    scene
        .run("check parts -b parts/base.json")
        .exits(0)
        .prints("2 kernels");
    scene.write("parts/gfx950.json", "");
    scene
        .run("check parts -b parts/base.json")
        .exits(2)
        .prints("FAIL k on gfx950");
}

#[test]
fn a_changed_toolchain_is_pointed_out() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/dyn64.gfx942.s", "a.s");
    let signed = |version| format!("{}\t.ident \"clang {version}\"\n", scene.text("a.s"));
    scene.write("old.s", signed(20)).write("new.s", signed(21));
    scene.run("check old.s -b base.json --update").exits(0);
    scene
        .run("check old.s -b base.json")
        .exits(0)
        .never_says("toolchain");
    scene
        .run("check new.s -b base.json")
        .exits(0)
        .prints("The toolchain changed: clang 20 → clang 21");
}

#[test]
fn a_diff_of_5000_kernels_opens_with_totals_and_stays_short() {
    let scene = Scene::new();
    let build = |change: fn(u32) -> (u32, u32)| {
        let kernel =
            |n| json!({"name": format!("k{n}"), "scratch_bytes": change(n).0, "vgpr": change(n).1});
        saved(&(0..5000).map(kernel).collect::<Vec<_>>())
    };
    scene.write("old.json", build(|_| (0, 100)));
    scene.write(
        "new.json",
        build(|n| {
            (
                if n == 3000 { 64 } else { 0 },
                if n == 7 { 200 } else { 99 + n % 2 * 2 },
            )
        }),
    );
    let run = scene
        .run("diff old.json new.json")
        .exits(1)
        .prints("And 4960 more");
    assert!(
        run.stdout
            .starts_with("5000 kernels: 1 hurt, 0 helped, 4999 changed."),
        "{}",
        run.stdout
    );
    assert!(run.stdout.lines().count() < 100);
    assert!(
        run.stdout
            .lines()
            .find(|line| line.starts_with("FAIL"))
            .unwrap()
            .contains("k3000 ")
    );
    let listed = |options| {
        column(
            &scene
                .run(&format!("diff old.json new.json -f json {options}"))
                .kernels(),
            "name",
        )
    };
    assert_eq!(listed("--sort vgpr --top 1"), ["k7"]);
    assert_eq!(listed("--kernel k499?").len(), 10);
    scene
        .run("diff old.json new.json --kernel nothing")
        .exits(2)
        .complains("no kernel matches");
}
