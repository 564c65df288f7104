//! Opens a page as a file, in Chromium and in Firefox, and runs a script in it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::scene::Scene;
use crate::support::repository;

pub const BROWSERS: [&str; 2] = ["chromium", "firefox"];

/// What the steps can use. A `note` is kept through a reload.
const TOOLS: &str = r##"
const notes = JSON.parse(window.name || "[]"), note = (value) => notes.push(value);
const reload = () => { window.name = JSON.stringify(notes); location.reload(); return new Promise(() => {}); };
const all = (selector) => [...document.querySelectorAll(selector)];
const rows = () => all("#kernels tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent));
const firstRow = () => rows()[0].join("|");
const enter = (id, text) => { byId(id).value = text; byId(id).dispatchEvent(new Event("input", { bubbles: true })); };
const press = (label) => all("button").find((button) => button.textContent.includes(label)).click();
const showAll = () => { while (all("tr.more").length) press("Show more"); };
"##;

/// Returns the notes that the steps made. The page is in a frame of that size, since no window is as narrow as a phone.
pub fn drive(
    scene: &Scene,
    browser: &str,
    page: &str,
    [width, height]: [u32; 2],
    steps: &str,
) -> Vec<Value> {
    let end = "catch((error) => note(`${error}`)).then(() => (window.dump ?? console.log)(`NOTES${JSON.stringify(notes)}NOTES\\n`))";
    scene.write("page é.html", format!("{page}<script>{TOOLS}addEventListener('load', () => setTimeout(() => (async () => {{ {steps} }})().{end}))</script>"));
    let frame = format!(
        "<!doctype html><meta charset=utf-8><iframe src='page é.html' width={width} height={height}></iframe>"
    );
    scene.write("frame.html", frame);
    let mut command = scene.program(repository("ci/lib/browse.sh"));
    // Chromium's sockets need a short path.
    command
        .arg(browser)
        .arg(scene.path("frame.html"))
        .env("TMPDIR", "/tmp");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut log = Vec::new();
    let lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let notes = lines
        .inspect(|line| log.push(line.clone()))
        .find_map(|line| Some(line.split("NOTES").nth(1)?.to_owned()));
    Command::new("kill")
        .arg(child.id().to_string())
        .status()
        .unwrap();
    child.wait().unwrap();
    serde_json::from_str(&notes.unwrap_or_else(|| panic!("{browser} did not finish: {log:#?}")))
        .unwrap()
}
