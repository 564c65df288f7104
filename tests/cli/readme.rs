//! The README's `console` blocks: each `$` line is run, and must print what follows it.

use std::fs;
use std::os::unix::fs::symlink;

use crate::scene::{Run, Scene, WAVEFIT};
use crate::support::repository;

#[test]
fn its_commands_print_what_it_shows() {
    run_commands_of("README.md");
}

#[test]
fn so_do_those_of_the_hip_tutorial() {
    run_commands_of("docs/tutorial-hip.md");
}

fn run_commands_of(page: &str) {
    let readme = fs::read_to_string(repository(page)).unwrap();
    let scene = Scene::new();
    let mut copy = scene.program("cp");
    Run::of(
        copy.arg("-r")
            .args(["examples", "llvm-version.txt"].map(repository))
            .arg("."),
    )
    .exits(0);
    symlink(WAVEFIT, scene.path(".tmp/wavefit")).unwrap();

    let blocks = readme
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let mut count = 0;
    for step in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let run = scene
            .shell(&format!("PATH=$PWD/.tmp:$PATH; {command} 2>&1"))
            .exits(0);
        assert_eq!(run.stdout.trim_end(), shown.trim_end(), "{command}");
        count += 1;
    }
    assert!(count >= 4, "only {count} commands were found");
}
