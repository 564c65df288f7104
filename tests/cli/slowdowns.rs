//! Slowdowns, from a pair of builds through `estimate`, `check` and `explain`.

use serde_json::Value;

use crate::scene::Scene;

/// The file, its GPU, the kind that `-DSLOW` brings, and a part of the line that is to blame.
const PAIRS: [(&str, &str, &str, &str); 13] = [
    ("accvgpr-copies", "gfx942", "agpr_copies", "mfma"),
    ("bank-conflict", "gfx950", "bank_conflict", "= tile[lane]"),
    ("cas-atomic", "gfx90a", "cas_loop", "fetch_add"),
    (
        "dispatch-packet",
        "gfx942",
        "dispatch_packet",
        "dispatch_ptr",
    ),
    ("double-sum", "gfx950", "double_precision", "sum +="),
    ("flat-loads", "gfx950", "flat_access", "t->base"),
    ("narrow-loads", "gfx942", "narrow_access", "in[first + k]"),
    ("others", "gfx1100", "lost_scalar_load", "= shape["),
    ("serial-loads", "gfx942", "serial_loads", "in[first"),
    ("outlined-body", "gfx90a", "flat_access", "c->"),
    ("others", "gfx942", "scattered_access", "* 4096"),
    ("others", "gfx942", "slow_division", "i / by"),
    ("others", "gfx942", "waterfall_loop", "raw_buffer_load"),
];
const SLOW: &str = "-- -DSLOW -mllvm -amdgpu-mfma-vgpr-form=0";

fn scene(file: &str) -> Scene {
    let scene = Scene::new();
    scene.copy(&format!("tests/cli/data/slowdowns/{file}.hip"), "k.hip");
    scene
}

fn of_kind<'a>(list: &'a Value, field: &str, kind: &str) -> Option<&'a Value> {
    list.as_array()?.iter().find(|each| each[field] == kind)
}

#[test]
fn each_slow_build_is_slower_fails_by_its_kind_and_has_its_line() {
    for (file, target, kind, blamed) in PAIRS {
        let scene = scene(file);
        let input = format!(
            "k.hip -t {target} {}",
            if file == "others" {
                format!("-k {kind}")
            } else {
                String::new()
            }
        );
        let check = format!("check {input} --stock -b wavefit-baseline.json");
        scene.run(&format!("init {input} --stock")).exits(0);
        let kernel = scene
            .run(&format!("{check} -f json {SLOW}"))
            .exits(1)
            .kernels()
            .remove(0);
        assert_eq!(
            of_kind(&kernel["remarks"], "slowdown", kind).expect(kind)["verdict"],
            "fail"
        );
        assert!(
            kernel["time_ratio"].as_f64() > Some(0.995) && kernel["outcome"] == "hurt",
            "{kernel}"
        );

        scene.run(&format!("{check} --update {SLOW}")).exits(0);
        scene.run(&check).exits(0);

        let kernel = scene
            .run(&format!("explain {input} --time-limit 0 -f json {SLOW}"))
            .kernels()
            .remove(0);
        let line = of_kind(&kernel["slowdowns"], "kind", kind).expect(kind)["location"]["line"]
            .as_u64()
            .unwrap();
        assert!(
            scene
                .text("k.hip")
                .lines()
                .nth(line as usize - 1)
                .unwrap()
                .contains(blamed),
            "{kind}: line {line}"
        );
    }
}

#[test]
fn a_new_slowdown_that_costs_little_only_warns() {
    let (scene, input) = (
        scene("scalar-loads"),
        "k.hip -t gfx1100 --stock -b wavefit-baseline.json",
    );
    scene.run(&format!("init {input}")).exits(0);
    scene
        .run(&format!("check {input} {SLOW}"))
        .exits(0)
        .prints("lost_scalar_load");
    scene
        .run(&format!("check {input} --update --grid 100000"))
        .exits(0);
    scene
        .run(&format!("check {input} --grid 100000 {SLOW}"))
        .exits(0)
        .never_says("lost_scalar_load");
}

#[test]
fn a_finding_that_rests_on_a_default_cannot_fail_by_itself() {
    let scene = scene("others");
    let input = "k.hip -t gfx942 -k by_pitch -b wavefit-baseline.json";
    scene.write("wavefit.toml", "[time]\nmuch_slower = 'warn'");
    scene.run(&format!("init {input}")).exits(0);
    scene
        .run(&format!("check {input} {SLOW}"))
        .exits(0)
        .prints("rests on the default for argument 2");
    scene
        .run(&format!("check {input} --arg 2=1000 {SLOW}"))
        .exits(1)
        .prints("4000 B apart");
}

#[test]
fn built_code_is_checked_and_waivers_budgets_and_reports_know_the_kinds() {
    let scene = scene("bank-conflict");
    scene.run("compile k.hip -t gfx950 -o fast.hsaco").exits(0);
    scene
        .run("compile k.hip -t gfx950 -o slow.hsaco -- -DSLOW")
        .exits(0);
    scene
        .run("diff fast.hsaco slow.hsaco")
        .exits(1)
        .prints("bank_conflict");
    scene
        .run("report slow.hsaco fast.hsaco --where bank_conflict>0")
        .prints("slow.hsaco")
        .never_says("fast.hsaco");
    scene
        .run("report slow.hsaco --slowdowns -f sarif")
        .prints("\"ruleId\": \"bank_conflict\"");

    scene.run("init fast.hsaco").exits(0);
    scene.write("saved.json", scene.run("report slow.hsaco -f json").stdout);
    let check = |input: &str| scene.run(&format!("check {input} -b wavefit-baseline.json"));
    check("fast.hsaco").exits(0).prints("1 unchanged");
    check("saved.json -f markdown")
        .exits(1)
        .prints("bank\\_conflict");
    check("slow.hsaco")
        .exits(1)
        .prints("slowdowns = [\"bank_conflict\"]");
    check("fast.hsaco --resources-only")
        .exits(1)
        .prints("time is unmeasured");

    let policy = scene.text("wavefit.toml");
    scene.write(
        "wavefit.toml",
        format!(
            "{policy}[[waiver]]\nkernel = 'flip'\nslowdowns = ['bank_conflict']\nreason = 'known'"
        ),
    );
    check("slow.hsaco").exits(0).prints("waived: known");
    scene.write(
        "wavefit.toml",
        format!("{policy}[[budget]]\nkernel = 'flip'\nwithout = ['bank_conflict']"),
    );
    check("slow.hsaco --update")
        .exits(1)
        .prints("the budget allows none");
}

#[test]
fn an_array_outside_the_entry_block_is_named_for_its_place() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/late-alloca.ll", "k.ll");
    scene
        .run("explain k.ll")
        .prints("`lo` and `hi`")
        .prints("outside the function's entry block");
}

#[test]
fn pow_is_named_only_with_a_constant_exponent() {
    let scene = scene("others");
    let estimate = "estimate k.hip -t gfx942 -k power -f json";
    assert!(
        scene.run(estimate).kernels()[0]["slowdowns"]
            .as_array()
            .unwrap()
            .is_empty()
    );
    scene
        .run(&format!("{estimate} {SLOW}"))
        .prints("the exponent 3,");
}
