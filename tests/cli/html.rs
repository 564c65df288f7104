//! The HTML page, in Chromium and in Firefox.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::browser::{self, BROWSERS};
use crate::scene::Scene;
use crate::triage::{kernel, library};

/// The notes, on which both browsers must agree.
fn drive(scene: &Scene, command: &str, steps: &str) -> Vec<String> {
    let page = scene.run(command).stdout;
    let [first, second] = BROWSERS.map(|browser| browser::drive(scene, browser, &page, steps));
    assert_eq!(first, second);
    Vec::from_iter(first.iter().map(|note| {
        note.as_str()
            .map_or_else(|| note.to_string(), str::to_owned)
    }))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Each line of the text is on the page, once every kernel has been opened. A `*` stands for what a name leaves out.
fn assert_says_all(scene: &Scene, command: &str, expected: &[&str]) {
    let steps = r##"byId("grouped").click(); showAll();
        const said = [document.body.firstElementChild.textContent];
        for (const button of all("#kernels tbody button")) { button.click(); said.push(byId("detail").textContent); }
        note(said.join(""))"##;
    let page = squeezed(&drive(scene, &command.replacen(' ', " -f html ", 1), steps)[0]);
    let text = scene.run(command).stdout;
    for part in expected {
        assert!(
            text.contains(part),
            "the text of `{command}` lacks {part:?}:\n{text}"
        );
    }
    for line in text.lines() {
        let is_there = |rest: &str| {
            squeezed(line)
                .split('*')
                .try_fold(0, |at, part| Some(at + rest[at..].find(part)? + part.len()))
        };
        assert!(
            is_there(&page).is_some(),
            "the page of `{command}` lacks {line:?}"
        );
    }
}

#[test]
fn the_page_of_a_report_says_all_that_its_text_says() {
    let scene = Scene::new();
    scene
        .copy("examples/arrays.hip", "a.hip")
        .write("r.json", library(40).to_string())
        .write("broken.s", ".amdgcn_target");
    assert_says_all(
        &scene,
        "report a.hip broken.s -t gfx942",
        &["warning:", "note:", "Incomplete:", "For causes"],
    );
    assert_says_all(&scene, "report r.json", &["40 of 80", "#3 = double"]);
    assert_says_all(
        &scene,
        "report r.json --top 3 --sort scratch_bytes",
        &["81 kernels"],
    );
}

#[test]
fn so_does_that_of_a_check_and_of_a_diff() {
    let (scene, mut new) = (Scene::new(), library(6));
    let kernels = new["kernels"].as_array_mut().unwrap();
    kernels
        .iter_mut()
        .step_by(2)
        .for_each(|each| each["scratch_bytes"] = 64.into());
    kernels.remove(1);
    scene
        .write("lib.json", library(6).to_string())
        .run("check lib.json --baseline b.json --update")
        .exits(0);
    scene
        .write("old.json", library(6).to_string())
        .write("lib.json", new.to_string());
    let policy = "[verdict]\nstale = 'fail'\n[[waiver]]\nkernel = 'gone'\nreason = 'it was slow'";
    scene.write("wavefit.toml", policy);
    assert_says_all(
        &scene,
        "check lib.json --baseline b.json",
        &[
            "The check fails.",
            "for gone is stale",
            "[[waiver]]",
            "--update",
            "before",
        ],
    );
    assert_says_all(
        &scene,
        "diff old.json lib.json --top 2",
        &["7 hurt", "6 of them failing"],
    );
    let steps = r##"note(all(".verdict")[0].textContent); note(byId("kind").options[1].text); note(rows()[0][1])"##;
    let notes = drive(&scene, "diff old.json lib.json --top 2 -f html", steps);
    assert_eq!(notes[..2], ["The check fails.", "fails (8)"]);
    assert!(notes[2].starts_with("fails: 7 of 12"), "{notes:?}");
}

#[test]
fn so_do_those_of_registers_estimate_and_explain() {
    let scene = Scene::new();
    scene
        .copy("examples/pressure.hip", "p.hip")
        .copy("examples/explain.hip", "e.hip")
        .copy("examples/latency.hip", "l.hip");
    scene.copy("tests/cli/data/slowdowns/serial-loads.hip", "s.hip");
    assert_says_all(
        &scene,
        "registers p.hip e.hip l.hip -t gfx942 --dynamic-lds 64",
        &["scratch is used at", "not live", "at the launch"],
    );
    assert_says_all(
        &scene,
        "estimate s.hip -t gfx942 --grid 64 -- -DSLOW",
        &["serial_loads"],
    );
    assert_says_all(&scene, "explain e.hip -t gfx942", &["cause:", "remedy:"]);
}

/// Sets the controls as a reader does, reloads, and compares the rows with what the JSON has.
#[test]
fn random_searches_filters_and_orders_survive_a_reload() {
    const ORDERS: [(&str, &str); 3] = [
        ("scratch", "scratch_bytes"),
        ("waves", "occupancy"),
        ("VGPRs", "vgpr"),
    ];
    let (scene, mut rng) = (Scene::new(), Rng::with_seed(7));
    let kernels = Vec::from_iter((0..500).map(|at| {
        let name = format!(
            "_Z4{}ILj{at}E{}Evv",
            ["gemm", "scan", "sort"][at % 3],
            ["f", "d"][rng.usize(..2)]
        );
        let mut kernel = kernel(
            &name,
            rng.u32(..3) * rng.u32(..40),
            rng.u32(1..=8),
            rng.u32(8..256),
        );
        kernel["target"] = ["gfx942", "gfx950"][rng.usize(..2)].into();
        kernel
    }));
    scene.write(
        "r.json",
        json!({ "schema": 1, "kernels": kernels }).to_string(),
    );
    let choices = Vec::from_iter((0..12).map(|_| {
        let pick = |rng: &mut Rng, all: &[&'static str]| all[rng.usize(..all.len())];
        let search = pick(
            &mut rng,
            &["", "", "scan", "GEMM double", "sort<*, float>", "ILj12"],
        );
        let condition = pick(
            &mut rng,
            &[
                "",
                "scratch_bytes>0",
                "vgpr<=128 and occupancy!=4",
                "occupancy=8",
            ],
        );
        (
            search,
            condition,
            pick(&mut rng, &["", "gfx942", "gfx950"]),
            rng.usize(..3),
            rng.usize(1..3),
        )
    }));
    let steps = format!(
        r##"const [choices, orders] = {};
        if (location.hash) {{ showAll(); note(rows()); }} else byId("grouped").click();
        if (notes.length === choices.length) return;
        const [search, where, target, order, presses] = choices[notes.length];
        enter("search", ""); enter("where", ""); enter("target", target); enter("search", search); enter("where", where);
        press("severity");
        for (let at = 0; at < presses; at++) press(orders[order][0]);
        await reload()"##,
        json!([choices, ORDERS])
    );
    let notes = drive(&scene, "report r.json -f html", &steps);
    assert_eq!(notes.len(), choices.len(), "{notes:?}");
    for (&(search, condition, target, order, presses), rows) in choices.iter().zip(notes) {
        let mut report = scene.command("report r.json -f json");
        report.args((!condition.is_empty()).then(|| format!("--where={condition}")));
        let is_chosen = |kernel: &Value| {
            let text = format!("{} {}", kernel["readable_name"], kernel["name"]).to_lowercase();
            let words = search.to_lowercase().replace(['*', ','], " ");
            words.split_whitespace().all(|word| text.contains(word))
                && (target.is_empty() || kernel["target"] == target)
        };
        let cells = |it: Value| {
            let names = ["readable_name", "target"].map(|key| it[key].as_str().unwrap().to_owned());
            (names, ORDERS.map(|(_, key)| it[key].as_i64().unwrap()))
        };
        let mut expected = Vec::from_iter(
            crate::scene::Run::of(&mut report)
                .kernels()
                .into_iter()
                .filter(is_chosen)
                .map(cells),
        );
        let rows: Vec<Vec<String>> = serde_json::from_str(&rows).unwrap();
        let cells = |row: &Vec<String>| {
            (
                [0, 2].map(|at| row[at].clone()),
                [3, 4, 5].map(|at| row[at].parse::<i64>().unwrap()),
            )
        };
        let mut found = Vec::from_iter(rows.iter().map(cells));
        // The first press puts the worst first.
        let sign = if (order == 1) == (presses == 1) {
            1
        } else {
            -1
        };
        assert!(
            found.is_sorted_by_key(|row| sign * row.1[order]),
            "{order} {presses}"
        );
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{search:?} {condition:?} {target:?}");
    }
}

#[test]
fn a_template_shows_its_worst_in_any_order_and_a_pasted_name_finds_its_kernel() {
    let scene = Scene::new();
    scene.write("r.json", library(300).to_string());
    let text = scene.run("report r.json --top 1").stdout;
    let short = text
        .lines()
        .find_map(|line| Some(&line[line.find("ns::gemm<")?..]))
        .unwrap();
    let steps = format!(
        r##"press("kernel"); note(firstRow());
        press("ns::gemm"); note(rows().at(-1)[0]);
        all("tr.more button")[0].click(); note(document.activeElement.closest("tr").className);
        enter("search", {}); note(byId("count").textContent); note(byId("target").options[1].text);
        document.dispatchEvent(new KeyboardEvent("keydown", {{ key: "Escape" }})); note(byId("search").value.length > 0);
        note(byId("title").textContent)"##,
        json!(short)
    );
    let expected = [
        "▸ ns::gemm|scratch: 300 of 600|gfx942|1200|8|62|0",
        "plain",
        "member",
        "1 of 601 kernels",
        "gfx942 (1)",
        "true",
        "wavefit report: r.json",
    ];
    assert_eq!(drive(&scene, "report r.json -f html", &steps), expected);
}

#[test]
fn search_sort_and_open_keep_a_name_as_text() {
    let (scene, mut report) = (Scene::new(), library(20));
    let name = "</script><img src=x onerror=alert(1)><!--";
    report["kernels"]
        .as_array_mut()
        .unwrap()
        .push(kernel(name, 0, 5, 90));
    scene.write("r.json", report.to_string());
    let steps = r##"note(firstRow());
        press("ns::gemm"); note(all("tr.member").length);
        press("VGPRs"); note(firstRow());
        enter("search", "PLAIN"); note(firstRow()); note(byId("count").textContent);
        enter("search", "img"); press("img"); note(all("h2")[0].textContent); note(all("img").length);
        note(document.activeElement.id);
        document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" })); note(byId("detail").hidden)"##;
    let sorted = format!("{name}|fine|gfx942|0|5|90|0");
    let expected = [
        "▸ ns::gemm|scratch: 20 of 40|gfx942|80|8|62|0",
        "40",
        &sorted,
        "plain|fine|gfx942|0|8|10|0",
        "1 of 42 kernels",
        name,
        "0",
        "detail",
        "true",
    ];
    assert_eq!(drive(&scene, "report r.json -f html", steps), expected);
}

#[test]
fn a_kernel_has_plots_and_its_source() {
    let scene = Scene::new();
    scene.copy("examples/pressure.hip", "p.hip");
    let steps = r##"note(all("svg").map((plot) => plot.getAttribute("aria-label")).join()); note(all("pre mark")[0].textContent)"##;
    let notes = drive(&scene, "registers p.hip -k two_phases -f html", steps);
    assert_eq!(
        notes[0],
        "Waves against VGPRs: 4 at 104,Waves against LDS: 4 at 0,Waves against block size: 4 at 256"
    );
    assert!(
        notes[1].contains("for (int k = 0; k < 40; k++) samples[k]"),
        "{notes:?}"
    );
}

#[test]
fn a_diff_shows_old_beside_new() {
    let scene = Scene::new();
    for (name, scratch) in [("old.json", 0), ("new.json", 16)] {
        scene.write(
            name,
            serde_json::json!({ "schema": 1, "kernels": [kernel("k", scratch, 8, 20)] })
                .to_string(),
        );
    }
    assert_eq!(
        drive(&scene, "diff old.json new.json -f html", "note(firstRow())"),
        ["k|failsscratch_bytes 0 → 16: worse|gfx942|0 → 16|8|20|0"]
    );
}
