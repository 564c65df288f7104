//! `tune --aim waves`, and the builds that take its file.

use serde_json::Value;

use crate::scene::{Scene, column};

const HIP: &str =
    "-x hip --cuda-device-only -nogpuinc -nogpulib -O3 --offload-arch=gfx942 -S p.hip";

fn tuned(options: &str) -> (Scene, Vec<Value>) {
    let scene = Scene::new();
    scene.copy("tests/cli/data/pressure.hip", "p.hip");
    let kernels = (scene
        .run(&format!(
            "tune p.hip -o t.json -f json --aim waves {options}"
        ))
        .exits(0))
    .kernels();
    (scene, kernels)
}

fn clang_and_plugin(scene: &Scene) -> (String, String) {
    let clang = crate::support::llvm("clang")
        .get_program()
        .display()
        .to_string();
    (clang, scene.run("plugin-path").stdout.trim().to_owned())
}

fn assert_built_as_promised(built: &[Value], promised: &[Value]) {
    assert_eq!(built.len(), promised.len());
    for (built, promised) in built.iter().zip(promised) {
        for (figure, value) in promised["after"].as_object().unwrap() {
            assert_eq!(&built[figure], value, "{figure} of {}", built["name"]);
        }
    }
}

#[test]
fn every_way_to_build_gives_what_was_promised() {
    let (scene, kernels) = tuned("--max-cost 50");
    for (kernel, waves) in kernels.iter().zip([5, 8, 8]) {
        assert!(
            kernel["after"]["occupancy"].as_u64() >= Some(waves),
            "{kernel:#}"
        );
    }
    // The first setting that gives this one its wave costs 16%.
    assert!(kernels[1]["cost"].as_f64() < Some(1.05));
    // This one gets a step for the asking, so the next is asked for at once.
    assert_eq!(kernels[2]["trials"][1]["settings"][0], "waves-per-eu=7");
    scene
        .run("compile p.hip --tuning t.json -o compile.s")
        .exits(0);
    let (clang, plugin) = clang_and_plugin(&scene);
    let line =
        format!("{clang} -fpass-plugin='{plugin}' -mllvm -wavefit-tuning=t.json {HIP} -o clang.s");
    scene.shell(&line).exits(0);
    scene
        .run(&format!("cc --tuning t.json {clang} {HIP} -o cc.s"))
        .exits(0);
    for built in [
        "compile.s",
        "clang.s",
        "cc.s",
        "p.hip -t gfx942 --tuning t.json",
    ] {
        assert_built_as_promised(&scene.kernels(built), &kernels);
    }
}

#[test]
fn an_entry_binds_only_its_kernel_and_target() {
    let (scene, _) = tuned("-k hoisted_addresses");
    let plain = scene.kernels("p.hip");
    let with_tuning = scene.kernels("p.hip --tuning t.json");
    let changed = plain
        .iter()
        .zip(&with_tuning)
        .filter(|(old, new)| old != new);
    let changed = Vec::from_iter(changed.map(|each| each.0.clone()));
    assert_eq!(
        [column(&changed, "name"), column(&changed, "target")],
        [["hoisted_addresses"], ["gfx942"]]
    );

    scene
        .run("tune p.hip --aim waves -o t.json -k eager_loads")
        .exits(0);
    assert!(
        ["eager_loads", "hoisted_addresses"]
            .iter()
            .all(|name| scene.text("t.json").contains(name))
    );
}

#[test]
fn a_stale_entry_is_reported_and_not_used() {
    let (scene, _) = tuned("-k eager_loads");
    let report = || scene.run("report p.hip -t gfx942 -k eager_loads --tuning t.json -f json");
    let waves = |why| report().exits(0).complains(why).kernels()[0]["occupancy"].clone();
    let (source, tuning) = (scene.text("p.hip"), scene.text("t.json"));
    scene.write(
        "t.json",
        format!("\u{feff}{}", tuning.replace('\n', "\r\n")),
    );
    assert_eq!(
        report().exits(0).never_says("stale").kernels()[0]["occupancy"],
        8
    );
    scene.write("t.json", tuning.replace("\"llvm\":\"", "\"llvm\":\"1"));
    assert_eq!(waves("it was made with LLVM 1"), 7);
    scene
        .write("t.json", tuning)
        .write("p.hip", source.replace("double sum = 0", "double sum = 1"));
    assert_eq!(waves("have changed"), 7);
}

#[test]
fn no_choice_costs_more_than_allowed_or_depends_on_the_threads() {
    let (scene, kernels) = tuned("--max-cost 0");
    assert!(
        kernels
            .iter()
            .all(|kernel| kernel["cost"].as_f64() <= Some(1.0))
    );
    assert_eq!(
        scene.text("t.json"),
        tuned("--max-cost 0 -j 1").0.text("t.json")
    );
}

#[test]
fn a_gain_that_costs_too_much_is_offered_with_the_cost_that_allows_it() {
    let (scene, kernels) = tuned("--max-cost 0");
    let missed = kernels.iter().find(|each| !each["too_costly"].is_null());
    let (name, offer) = missed.map(|it| (&it["name"], &it["too_costly"])).unwrap();
    let command = format!(
        "tune p.hip --aim waves --again -k {} -o t.json",
        name.as_str().unwrap()
    );
    let text = scene.run(&format!("{command} --max-cost 0")).stdout;
    let advice = text.split("needs --max-cost ").nth(1).unwrap();
    let percent = advice.split(' ').next().unwrap();
    let run = scene.run(&format!("{command} --max-cost {percent} -f json"));
    let waves = |of: &Value| of["after"]["occupancy"].as_u64().unwrap();
    assert!(waves(&run.exits(0).kernels()[0]) >= waves(offer));
}

#[test]
fn a_trial_that_hangs_or_crashes_costs_only_itself() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/pressure.hip", "p.hip");
    for (fault, why) in [
        ("sleep 600", "takes too long to compile"),
        ("kill -SEGV $$", "makes the compiler fail"),
    ] {
        let script = format!(
            r#"for word; do case $word in -wavefit-tuning=*)
                 grep -qE '\["waves-per-eu=8"\]' "${{word#*=}}" && {fault};; esac; done"#
        );
        scene.intercept("opt", &script);
        let run = scene.run("tune p.hip --aim waves -k eager_loads -o t.json -f json --again");
        let kernels = run.exits(0).complains(why).kernels();
        assert_eq!(kernels[0]["after"]["occupancy"], 8);
    }
}

#[test]
fn a_launch_bound_is_used_only_where_it_is_stated() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/explain.hip", "e.hip");
    let command = "tune e.hip --aim waves -k recurrence -o t.json --trials 1 --trade-waves";
    scene.run(command).exits(0).never_says("block-size");
    (scene.run(&format!("{command} --block-size 256")).exits(0))
        .prints("block-size=256")
        .prints("320 → 0");
}

#[test]
fn a_benchmark_has_the_last_word() {
    let (scene, _) = tuned("-k eager_loads");
    for (tuned_time, is_kept) in [(1, true), (3, false)] {
        scene.write(
            "time.sh",
            format!("grep -q '\\[\\]' \"$WAVEFIT_TUNING\" && echo 2 || echo {tuned_time}"),
        );
        let mut command =
            scene.command("tune p.hip --aim waves -k eager_loads -o t.json --again --benchmark");
        crate::scene::Run::of(command.arg("sh time.sh")).exits(0);
        assert_eq!(scene.text("t.json").contains("\"settings\":[]"), !is_kept);
    }
}

#[test]
fn a_file_that_is_no_tuning_is_neither_read_nor_overwritten() {
    let scene = Scene::new();
    scene
        .copy("tests/cli/data/pressure.hip", "p.hip")
        .write("t.json", "{}");
    for command in [
        "tune p.hip --aim waves -o t.json",
        "report p.hip --tuning t.json",
    ] {
        scene.run(command).exits(2).complains("not a tuning file");
    }
    assert_eq!(scene.text("t.json"), "{}");
}

/// The plugin is asked about each pass before LLVM's bisection is, which lists those that run.
#[test]
fn each_setting_that_leaves_out_a_pass_does_leave_it_out() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/pressure.hip", "p.hip");
    scene
        .run("tune p.hip --aim waves -k hoisted_addresses -o t.json")
        .exits(0);
    let mut tuning: Value = serde_json::from_str(&scene.text("t.json")).unwrap();
    let (clang, plugin) = clang_and_plugin(&scene);
    let mut passes_run = |settings: &[&str]| {
        tuning["entries"][0]["settings"] = settings.into();
        scene.write("t.json", tuning.to_string());
        let options = "-mllvm -wavefit-tuning=t.json -mllvm -opt-bisect-limit=-1";
        let run = scene.shell(&format!(
            "{clang} -fpass-plugin='{plugin}' {options} {HIP} -o p.s"
        ));
        run.exits(0).stderr.matches("running pass").count()
    };
    let all = passes_run(&[]);
    let switches = amdgpu::setting::SWITCHES.iter().map(|switch| switch.name);
    for name in switches.filter(|name| name.starts_with("no-") && *name != "no-clustering") {
        assert!(passes_run(&[name]) < all, "{name} leaves out nothing");
    }
}

#[test]
fn advice_that_needs_no_tool_holds_in_a_plain_build() {
    let (scene, kernels) = tuned("--max-cost 50");
    let (clang, _) = clang_and_plugin(&scene);
    let build = |flags: &str| {
        scene
            .shell(&format!("{clang} {flags} {HIP} -o p.s"))
            .exits(0);
        scene.kernels("p.s")
    };

    let words = kernels[0]["file_flags"].as_array().unwrap().iter();
    let flags = Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ");
    let (stock, with_flags) = (build(""), build(&flags));
    let waves =
        |kernels: &[Value]| Vec::from_iter(kernels.iter().map(|it| it["occupancy"].as_u64()));
    let pairs = Vec::from_iter(waves(&stock).into_iter().zip(waves(&with_flags)));
    assert!(
        pairs.iter().all(|(old, new)| new >= old) && pairs.iter().any(|(old, new)| new > old),
        "{flags}"
    );

    let at = kernels
        .iter()
        .position(|it| !it["in_source"].is_null())
        .unwrap();
    let (name, advice) = (
        kernels[at]["name"].as_str().unwrap(),
        &kernels[at]["in_source"],
    );
    let annotated = format!("KERNEL {} {name}(", advice["attributes"].as_str().unwrap());
    scene.write(
        "p.hip",
        scene
            .text("p.hip")
            .replace(&format!("KERNEL {name}("), &annotated),
    );
    assert_built_as_promised(&build("")[at..=at], std::slice::from_ref(advice));
    assert!(build("")[at]["occupancy"].as_u64() > stock[at]["occupancy"].as_u64());
}
