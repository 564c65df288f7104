//! `wavefit.toml`.

use serde_json::{Value, json};

use crate::kernels::saved;
use crate::scene::{Run, Scene};
use crate::support::repository;

/// Checks `new` against a baseline of one ordinary kernel, `k`.
fn check(policy: &str, new: &[Value]) -> Run {
    let scene = Scene::new();
    scene
        .write("ci/base.json", saved(&[json!({})]))
        .write("ci/wavefit.toml", policy)
        .write("new.json", saved(new));
    scene.run("check new.json --baseline ci/base.json")
}

#[test]
fn by_default_only_cliffs_fail_and_the_changelog_restores_the_strict_policy() {
    let changelog = std::fs::read_to_string(repository("CHANGELOG.md")).unwrap();
    let strict = changelog
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    for (figure, worse, status) in [
        ("occupancy", json!(3), 1),
        ("scratch_bytes", json!(4), 1),
        ("dynamic_stack", json!(true), 1),
        ("vgpr_spills", json!(1), 0),
        ("sgpr_spills", json!(1), 0),
        ("lds_bytes", json!(1025), 0),
        ("vgpr", json!(101), 0),
    ] {
        let new = [json!({figure: worse})];
        check("", &new).exits(status);
        check(strict, &new)
            .exits(1)
            .prints("FAIL k")
            .prints(&format!("  {figure} "));
    }
    check(strict, &[json!({"name": "other"})]).exits(1);
    check(strict, &[json!({"sgpr": 90, "instructions": 9000})])
        .exits(0)
        .prints("instructions 1000 → 9000");
    check("", &[json!({"occupancy": 5})])
        .exits(0)
        .prints("1 helped");
}

#[test]
fn tolerances_are_counts_shares_or_unlimited() {
    let policy = "[tolerance]\nvgpr = 4\ninstructions = \"5%\"\nlds_bytes = \"any\"";
    check(
        policy,
        &[json!({"vgpr": 104, "instructions": 1050, "lds_bytes": 60000})],
    )
    .exits(0);
    check(policy, &[json!({"vgpr": 105})]).exits(1);
    check(policy, &[json!({"instructions": 1051})]).exits(1);
}

#[test]
fn new_missing_improved_and_unmeasured_have_verdicts() {
    let (same, other) = (json!({}), json!({"name": "other"}));
    let added = [same, other.clone()];
    check("", &added).exits(0).prints("warn other");
    check("verdict.new = \"fail\"", &added).exits(1);
    let renamed = [json!({"name": "other", "vgpr": 50})];
    check("", &renamed).exits(1).prints("FAIL k");
    check("verdict.missing = \"warn\"", &renamed)
        .exits(0)
        .prints("warn k");
    check("verdict.improved = \"fail\"", &[json!({"occupancy": 5})]).exits(1);
    check("", &[json!({"occupancy": null})])
        .exits(1)
        .prints("occupancy 4 → ?: unmeasured");
    check(
        "verdict.unmeasured = \"warn\"",
        &[json!({"occupancy": null})],
    )
    .exits(0)
    .prints("unmeasured");
    check("tolerance.ds_reads = 0", &[json!({})])
        .exits(0)
        .prints("Not checked: ds_reads");
}

#[test]
fn budgets_are_absolute() {
    let policy = "[[budget]]\nkernel = \"gemm*\"\ntarget = \"gfx942\"\nmax.scratch_bytes = 0\nmin.occupancy = 4";
    let with = |kernel| check(policy, &[json!({}), kernel]);
    with(json!({"name": "gemm"})).exits(0);
    with(json!({"name": "_Z4gemmIfEvPT_", "scratch_bytes": 8}))
        .exits(1)
        .prints("gemm<float>")
        .prints("at most 0");
    with(json!({"name": "gemm", "occupancy": 3}))
        .exits(1)
        .prints("at least 4");
    with(json!({"name": "gemm", "occupancy": null}))
        .exits(1)
        .prints("unmeasured");
    with(json!({"name": "gemm", "dynamic_stack": true}))
        .exits(1)
        .prints("the stack is dynamic");
    with(json!({"name": "gemm", "target": "gfx950", "occupancy": 1}))
        .exits(0)
        .prints("covers no kernel");

    let scene = Scene::new();
    scene
        .write("wavefit.toml", policy)
        .write("a.json", saved(&[json!({"name": "gemm", "occupancy": 1})]));
    scene
        .run("check a.json -b base.json --update")
        .exits(1)
        .prints("at least 4");
}

#[test]
fn a_waiver_excuses_what_it_names_and_is_reported_once_stale() {
    let policy = "tolerance.vgpr = 0\n[[waiver]]\nkernel = \"k\"\nfigures = [\"vgpr\"]\nreason = \"wider tiles\"\n";
    check(policy, &[json!({"vgpr": 120})])
        .exits(0)
        .prints("waived: wider tiles")
        .never_says("stale");
    check(policy, &[json!({"vgpr": 120, "scratch_bytes": 4})]).exits(1);
    check(policy, &[json!({})])
        .exits(0)
        .prints("The waiver for k is stale");
    check(
        &format!("{policy}[verdict]\nstale = \"fail\""),
        &[json!({})],
    )
    .exits(1);
}

#[test]
fn a_mistake_in_the_policy_is_an_error() {
    for (policy, cause) in [
        ("tolerence.vgpr = 1", "tolerence"),
        ("tolerance.vgprs = 1", "vgprs"),
        ("tolerance.vgpr = -1", "a tolerance is"),
        ("verdict.missing = \"pass\"", "never passes silently"),
        ("[[waiver]]\nkernel = \"k\"", "reason"),
        ("[[waiver]]\nkernel = \"k\"\nreason = \" \"", "reason"),
        ("[[budget]]\nkernel = \"k\"", "neither"),
        (
            "[[budget]]\nkernel = \"k\"\nmax.vgpr = 1\ntarget = \"942\"",
            "unknown target",
        ),
    ] {
        check(policy, &[json!({})])
            .exits(2)
            .complains("wavefit.toml")
            .complains(cause);
    }
}
