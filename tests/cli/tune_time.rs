//! `tune` and `compile`, as they judge by the estimate.

use serde_json::Value;

use crate::scene::Scene;

const CONVOLUTION: &str = "-- -w -DBX=208 -DBY=1 -DTX=3 -DTY=3 -DPAD=1";

fn scene() -> Scene {
    let scene = Scene::new();
    scene
        .copy("examples/latency.hip", "l.hip")
        .copy("tests/cli/data/pressure.hip", "p.hip");
    scene
}

fn entries(scene: &Scene, file: &str) -> Value {
    serde_json::from_str::<Value>(&scene.text(file)).unwrap()["entries"].clone()
}

#[test]
fn a_loop_that_waits_is_unrolled_and_a_build_has_the_gain() {
    let scene = scene();
    let kernels = scene.run("tune l.hip -o t.json -f json").exits(0).kernels();
    assert!(
        kernels[0]["settings"].to_string().contains("unroll="),
        "{:#}",
        kernels[0]
    );
    assert_eq!(
        kernels[0]["trials"].as_array().unwrap().len(),
        kernels[0]["trial_time_ratios"].as_array().unwrap().len()
    );
    assert_eq!(kernels[1]["trials"], Value::Array(Vec::new()));
    let estimate = |options| {
        scene
            .run(&format!("estimate l.hip -t gfx942 -f json {options}"))
            .exits(0)
            .kernels()[0]
            .clone()
    };
    let (stock, tuned) = (estimate("--stock"), estimate("--tuning t.json"));
    let ratio =
        |of: fn(&Value) -> &Value| of(&tuned).as_f64().unwrap() / of(&stock).as_f64().unwrap();
    assert!(ratio(|it| &it["executed"]["round_trips"]) < 0.6);
    assert!((ratio(|it| &it["cycles"]) - kernels[0]["time_ratio"].as_f64().unwrap()).abs() < 0.01);
    assert!(ratio(|it| &it["cycles"]) < 0.9);
}

#[test]
fn waves_that_buy_no_time_are_left_unless_they_are_the_aim() {
    let scene = scene();
    let tuned = |aim| {
        scene
            .run(&format!("tune p.hip -k two_phases -o t.json -f json {aim}"))
            .exits(0)
            .kernels()[0]
            .clone()
    };
    let (for_time, for_waves) = (
        tuned("--max-cost 50 --trade-waves"),
        tuned("--aim waves --max-cost 50"),
    );
    assert_eq!(
        for_time["after"]["occupancy"],
        for_time["before"]["occupancy"]
    );
    assert!(for_waves["after"]["occupancy"].as_u64() > for_waves["before"]["occupancy"].as_u64());
    assert!(for_waves["time_ratio"].as_f64() > Some(0.95));
}

#[test]
fn a_stated_limit_on_instructions_holds_for_time_too() {
    let run = scene().run("tune l.hip -o t.json --aim time --max-cost 5");
    run.exits(0)
        .never_says("unroll=")
        .prints("`look_up` needs --max-cost");
}

#[test]
fn a_second_run_searches_only_what_changed() {
    let scene = scene();
    let searched = |options: &str| {
        let kernels = scene
            .run(&format!("tune l.hip p.hip -o t.json -f json {options}"))
            .exits(0)
            .kernels();
        let searched = kernels.into_iter().filter(|it| !it["trials"][0].is_null());
        Vec::from_iter(searched.map(|it| it["name"].as_str().unwrap().to_owned()))
    };
    let (all, file) = (searched(""), scene.text("t.json"));
    assert_eq!(all, ["look_up", "two_phases"]);
    assert!(searched("").is_empty());
    assert_eq!(scene.text("t.json"), file);
    scene.write("l.hip", scene.text("l.hip").replace("sum = 0", "sum = 1"));
    assert_eq!(searched(""), ["look_up"]);
    assert_eq!(searched("--again"), all);
    assert_eq!(searched("--trials 3"), all);
}

#[test]
fn parts_merge_to_what_one_search_finds() {
    let scene = scene();
    let split_and_whole = || {
        for part in 1..=3 {
            scene.write(&format!("{part}.json"), scene.text("t.json"));
            scene
                .run(&format!("tune l.hip p.hip -o {part}.json --shard {part}/3"))
                .exits(0);
        }
        scene
            .run("tune --merge 1.json 2.json 3.json -o t.json")
            .exits(0);
        scene.run("tune l.hip p.hip -o whole.json").exits(0);
        assert_eq!(entries(&scene, "t.json"), entries(&scene, "whole.json"));
    };
    scene.write("t.json", "");
    split_and_whole();
    // Each part now starts with an entry that is out of date, and only one replaces it.
    scene.write("l.hip", scene.text("l.hip").replace("sum = 0", "sum = 1"));
    split_and_whole();
    let before = scene.text("t.json");
    scene
        .run("tune --merge 1.json l.hip -o t.json")
        .exits(2)
        .complains("not a tuning file");
    assert_eq!(scene.text("t.json"), before);
    scene
        .run("tune l.hip -o t.json --shard 4/3")
        .exits(2)
        .complains("2/4");
}

#[test]
fn sgpr_spills_do_not_bring_back_the_scratch_of_a_convolution() {
    let scene = Scene::new();
    scene.copy("ci/inputs/measured/convolution.hip", "c.hip");
    let tuned = scene
        .run(&format!(
            "tune c.hip -t gfx90a -o t.json --trials 1 -f json {CONVOLUTION}"
        ))
        .exits(0)
        .kernels();
    let figure = |side: &str, name: &str| tuned[0][side][name].as_u64().unwrap();
    assert!(
        figure("before", "scratch_bytes") > 2000
            && figure("after", "sgpr_spills") > figure("before", "sgpr_spills")
    );
    assert_eq!(figure("after", "scratch_bytes"), 0);
    scene
        .run(&format!("compile c.hip -t gfx90a -o c.s {CONVOLUTION}"))
        .exits(0)
        .never_says("as stock");
    assert_eq!(scene.kernels("c.s")[0]["scratch_bytes"], 0);
}
