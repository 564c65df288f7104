//! The output formats, and users' text inside them.

use serde_json::json;

use crate::kernels::saved;
use crate::scene::{Run, Scene, column};

const NAME: &str = "=cmd|<b>`x`</b> & \"y\",\u{1b}[31m\n# z";

fn scene() -> Scene {
    let scene = Scene::new();
    scene.write(
        "old.json",
        saved(&[json!({"name": NAME}), json!({"name": "fine"})]),
    );
    scene.write(
        "new.json",
        saved(&[
            json!({"name": NAME, "scratch_bytes": 16}),
            json!({"name": "fine", "occupancy": 7}),
        ]),
    );
    scene
}

#[test]
fn json_keeps_names_and_reads_back_unchanged() {
    let scene = scene();
    let report = scene.run("report new.json -f json").exits(0);
    assert_eq!(
        (&report.json()["schema"], &report.kernels()[0]["name"]),
        (&1.into(), &NAME.into())
    );
    assert!(report.kernels()[0]["ds_reads"].is_null());
    scene.write("again.json", &report.stdout);
    assert_eq!(scene.run("report again.json -f json").stdout, report.stdout);

    let diff = scene.run("diff old.json new.json -f json").exits(1);
    assert_eq!(diff.json()["passed"], false);
    assert_eq!(column(&diff.kernels(), "outcome"), ["hurt", "helped"]);
    let regression = json!([{"kind": "regression", "figure": "scratch_bytes", "verdict": "fail", "waived": null}]);
    assert_eq!(diff.kernels()[0]["observations"], regression);
}

#[test]
fn csv_cells_are_never_formulas() {
    let run = scene().run("report new.json -f csv").exits(0);
    let mut reader = csv::Reader::from_reader(run.stdout.as_bytes());
    let header = reader.headers().unwrap().clone();
    let row = reader.records().next().unwrap().unwrap();
    let cell = |name| &row[header.iter().position(|title| title == name).unwrap()];
    assert_eq!(
        [cell("name"), cell("scratch_bytes"), cell("ds_reads")],
        [&format!("'{NAME}"), "16", ""]
    );
}

#[test]
fn markdown_names_start_no_markup() {
    let scene = scene();
    for command in [
        "report new.json",
        "diff old.json new.json",
        "check new.json -b old.json",
    ] {
        let run = scene.run(&format!("{command} -f markdown"));
        run.prints("=cmd\\|&lt;b&gt;\\`x\\`")
            .prints("| --: |")
            .never_says("\n# z")
            .never_says("\u{1b}");
    }
}

#[test]
fn junit_is_xml_with_a_failure_for_each_failing_kernel() {
    let run = scene().run("check new.json -b old.json -f junit").exits(1);
    let document = roxmltree::Document::parse(&run.stdout).unwrap();
    let cases: Vec<_> = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .collect();
    let failure = |case: &roxmltree::Node| {
        case.children()
            .find(|node| node.has_tag_name("failure"))
            .map(|node| node.attribute("message").unwrap().to_owned())
    };
    assert!(
        cases[0]
            .attribute("name")
            .unwrap()
            .starts_with("=cmd|<b>`x`</b> & \"y\"")
    );
    let why = "the old side has no estimate to compare with";
    assert_eq!(
        cases.iter().map(failure).collect::<Vec<_>>(),
        [
            Some(format!(
                "scratch_bytes 0 → 16: worse; time is unmeasured: {why}"
            )),
            None,
            None
        ]
    );
}

#[test]
fn report_sorts_and_shortens() {
    assert_eq!(
        column(
            &scene().kernels("old.json new.json --sort scratch_bytes --top 1"),
            "scratch_bytes"
        ),
        ["16"]
    );
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let scene = scene();
    scene.run("diff old.json new.json").never_says("\u{1b}");
    let on_terminal = |no_color| {
        let mut script = scene.program("script");
        script.args(["-qec", "\"$WAVEFIT\" diff old.json new.json", "/dev/null"]);
        Run::of(script.env("TERM", "xterm").env("NO_COLOR", no_color)).exits(1)
    };
    on_terminal("").prints("\u{1b}[31mFAIL").prints("measuring");
    on_terminal("1").prints("FAIL").never_says("\u{1b}[31m");
}
