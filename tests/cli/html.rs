//! The HTML page, in Chromium and in Firefox.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::browser::{self, BROWSERS};
use crate::scene::Scene;
use crate::triage::{kernel, library};

const DESKTOP: [u32; 2] = [1280, 800];
const PHONE: [u32; 2] = [390, 800];

fn drive(scene: &Scene, command: &str, steps: &str) -> Vec<String> {
    drive_at(scene, command, DESKTOP, steps)
}

/// The notes, on which both browsers must agree.
fn drive_at(scene: &Scene, command: &str, size: [u32; 2], steps: &str) -> Vec<String> {
    let page = scene.run(command).stdout;
    let [first, second] =
        BROWSERS.map(|browser| browser::drive(scene, browser, &page, size, steps));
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
/// Each sentence of the page is in the text, and its first screen has its verdict, its first kernel and its next step.
fn assert_says_all(scene: &Scene, command: &str, expected: &[&str]) {
    let steps = r##"const isInSight = (node) => node.getBoundingClientRect().bottom <= innerHeight && node.getBoundingClientRect().right <= innerWidth;
        note(all("#lead > *").every(isInSight) && byId("detail").hidden && document.documentElement.scrollWidth <= innerWidth);
        note(byId("lead").textContent);
        byId("grouped").click(); showAll();
        const sentences = () => all("#lead > p:not(.first, .name), #notes > p, #detail > p.item, #detail > pre").map((node) => node.textContent);
        const [said, own] = [[document.body.firstElementChild.textContent], sentences()];
        for (const button of all("#kernels tbody button")) { button.click(); said.push(byId("detail").textContent); own.push(...sentences()); hide(); }
        note(said.join("")); note([...new Set(own)])"##;
    let notes = drive_at(scene, &command.replacen(' ', " -f html ", 1), PHONE, steps);
    let (page, text) = (squeezed(&notes[2]), scene.run(command).stdout);
    assert_eq!(
        notes[0], "true",
        "the first screen of `{command}`: {notes:?}"
    );
    assert!(
        ["For causes", "remedy:"]
            .iter()
            .any(|step| notes[1].contains(step)),
        "`{command}` leads with {:?}",
        notes[1]
    );
    let sentences: Vec<String> = serde_json::from_str(&notes[3]).unwrap();
    for sentence in sentences
        .iter()
        .filter(|_| !command.contains("--top") && !text.contains("more kernel"))
    {
        assert!(
            squeezed(&text).contains(&squeezed(sentence)),
            "the text of `{command}` lacks {sentence:?}"
        );
    }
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
        .copy("tests/cli/data/arrays.hip", "a.hip")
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
    let steps = r##"note(byId("lead").textContent.match(/\d+ kernels fail|The check/g)); note(byId("kind").options[1].text); note(rows()[0][1])"##;
    let notes = drive(&scene, "diff old.json lib.json --top 2 -f html", steps);
    assert_eq!(notes[..2], [r#"["8 kernels fail"]"#, "fails (8)"]);
    assert!(notes[2].starts_with("fails: 7 of 12"), "{notes:?}");
}

#[test]
fn so_do_those_of_registers_estimate_and_explain() {
    let scene = Scene::new();
    scene
        .copy("tests/cli/data/pressure.hip", "p.hip")
        .copy("tests/cli/data/explain.hip", "e.hip")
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
                [3, 4, 5].map(|at| row[at].trim_end_matches('*').parse::<i64>().unwrap()),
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
        press("▸ ns::gemm"); note(rows().at(-1)[0]);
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

/// It reads the last number in each cell, with its unit, as a person would.
#[test]
fn every_column_sorts_by_what_it_shows_in_every_view() {
    let (scene, mut rng) = (Scene::new(), Rng::with_seed(11));
    let mut source = String::new();
    for name in ["gemm", "scan", "sort", "copy"] {
        source += &format!(
            "template <int N, int TURNS> __attribute__((global)) void {name}(float *data, int i) {{
               float own[N]; data += __builtin_amdgcn_workgroup_id_x() * N * 256 + __builtin_amdgcn_workitem_id_x();
               for (int k = 0; k < N; k++) own[k] = data[k * 256];
               for (int k = 0; k < TURNS; k++) *data = own[(i + k) % N] + *data * *data;
             }}\n"
        );
        for extra in 0..3 {
            source += &format!(
                "template __attribute__((global)) void {name}<{}, {}>(float *, int);\n",
                rng.u32(2..50),
                3 * rng.u32(1..300) + extra
            );
        }
    }
    scene
        .write("k.hip", source)
        .write("wavefit.toml", "[[launch]]\nkernel = 's*'\ngrid = [3000]");
    scene.run("compile k.hip --stock -o old.s").exits(0);
    scene.run("compile k.hip -o new.s").exits(0);
    let steps = r##"const units = { "µs": 1e-6, ms: 1e-3, k: 1e3, M: 1e6 };
        const read = (cell, at) => {
          const text = cell.firstChild?.textContent ?? "";
          if (at === 1) return about.kinds.indexOf(text.replace(/: \d+ of.*/, ""));
          if (at < 3) return text.replace(/^[▸▾] /, "").toLowerCase();
          const [, number, unit] = [...text.matchAll(/([\d.]+) ?(µs|ms|k|M)?/g)].at(-1) ?? [];
          return number && number * (units[unit] ?? 1);
        };
        const check = (rows, at, sign) => {
          const values = rows.map((row) => read(row.cells[at], at));
          const isWrong = (value, index) => index && value !== undefined && !(sign > 0 ? values[index - 1] <= value : values[index - 1] >= value);
          if (values.some(isWrong)) note([at, sign, values]);
        };
        let sorts = 0;
        for (const prepare of [() => {}, () => press("▸ scan"), () => byId("grouped").click()]) {
          prepare();
          all("#kernels th").forEach((head, at) => [0, 1].forEach(() => {
            head.firstChild.click(); sorts++;
            for (const rows of ["tr:not(.member)", "tr.member"]) check(all(`#kernels tbody ${rows}`), at, head.ariaSort === "ascending" ? 1 : -1);
          }));
        }
        note(all("#kernels th").slice(7).map((head) => head.textContent).join()); note(sorts > 40)"##;
    for (command, times) in [
        ("estimate new.s", "estimate,cycles a block"),
        ("diff old.s new.s", "est. time"),
    ] {
        assert_eq!(
            drive(&scene, &format!("{command} -f html"), steps),
            [times, "true"]
        );
    }
}

#[test]
fn a_link_holds_a_name_and_back_closes_the_panel() {
    let scene = Scene::new();
    let mut report = library(20);
    report["kernels"][0]["target_features"] = json!(["xnack+"]);
    report["kernels"][1]["dynamic_stack"] = true.into();
    scene.write("gemm.json", report.to_string());
    let steps = r##"const count = (id, text) => { enter(id, text); note(parseInt(byId("count").textContent)); enter(id, ""); };
        for (const text of ["pl?in", "void plain(float*, int (*)(int))", "[xnack+]", "json", "*g*e*m*m*<*,*,*z"]) count("search", text);
        for (const text of ["waves=8 and Scratch>0", "dynamic_stack=true", "bank_conflict>0"]) count("where", text);
        enter("where", "dynamic_stack=1"); note(rows()[0][3].endsWith("+")); enter("where", "");
        enter("search", "plain"); all("#kernels tbody button")[0].click();
        note(new URLSearchParams(location.hash.slice(1)).get("kernel")); note(all("[aria-current]").length); note(byId("list").inert);
        await new Promise((done) => { addEventListener("popstate", done); history.back(); });
        note(byId("detail").hidden); note(byId("list").inert)"##;
    let expected = [
        "1",
        "1",
        "1",
        "0",
        "0",
        "20",
        "1",
        "0",
        "true",
        "plain on gfx942",
        "1",
        "true",
        "true",
        "false",
    ];
    assert_eq!(
        drive_at(&scene, "report gemm.json -f html", PHONE, steps),
        expected
    );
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
        press("▸ ns::gemm"); note(all("tr.member").length);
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
    scene.copy("tests/cli/data/pressure.hip", "p.hip");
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
