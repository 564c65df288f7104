//! The HTML page, driven in Chromium.

use crate::scene::{Run, Scene};
use crate::triage::{kernel, library};

/// What the steps of a test can use. Each `note` becomes a line of the result.
const TOOLS: &str = r##"
const notes = [], note = (value) => notes.push(String(value));
const all = (selector) => [...document.querySelectorAll(selector)];
const firstRow = () => [...all("#kernels tbody tr")[0].cells].map((cell) => cell.textContent).join("|");
const enter = (id, text) => { byId(id).value = text; byId(id).dispatchEvent(new Event("input", { bubbles: true })); };
const press = (label) => all("button").find((button) => button.textContent.includes(label)).click();
"##;

fn drive(scene: &Scene, command: &str, steps: &str) -> Vec<String> {
    let page = scene.run(command).stdout;
    let end = "document.body.textContent = 'NOTES' + JSON.stringify(notes).replace(/[<>&]/g, (c) => '\\\\u00' + c.charCodeAt().toString(16)) + 'NOTES';";
    scene.write(
        "page.html",
        format!("{page}<script>{TOOLS}{steps};{end}</script>"),
    );
    let mut browser = scene.program("chromium");
    browser.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--user-data-dir=.browser",
        "--dump-dom",
    ]);
    // Its sockets need a short path.
    let document = Run::of(browser.env("TMPDIR", "/tmp").arg(scene.path("page.html")))
        .exits(0)
        .stdout;
    serde_json::from_str(document.split("NOTES").nth(1).unwrap())
        .expect("the steps ran to their end")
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
        "▸ ns::gemm|scratch|20 of 40|80|8|62|0",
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
    let steps =
        r##"note(all("svg").map((plot) => plot.ariaLabel)); note(all("pre mark")[0].textContent)"##;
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
