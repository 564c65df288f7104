//! Runs the `RUN:` lines of every file under `tests/filetests/`, in the manner of LLVM's lit.
//!
//! LLVM's tools are on PATH. `%s` is the file, `%root` the repository, `%t` a scratch path, and
//! `%plugin` the plugin. `%opt`, `%llc` and `%clang` are those tools with the plugin loaded.

#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};

const SUBSTITUTIONS: [(&str, &str); 8] = [
    ("%opt", "opt -load-pass-plugin=%plugin -verify-each -S"),
    (
        "%llc",
        "llc -load-pass-plugin=%plugin -verify-machineinstrs",
    ),
    ("%clang", "clang -fpass-plugin=%plugin"),
    (
        "%hip",
        "-x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output",
    ),
    ("%plugin", "\"$PLUGIN\""),
    ("%root", "\"$ROOT\""),
    ("%s", "\"$FILE\""),
    ("%t", "\"$SCRATCH\"/t"),
];

fn main() {
    let root = support::repository("tests/filetests");
    let mut trials = Vec::new();
    for directory in entries(&root).into_iter().filter(|path| path.is_dir()) {
        for file in entries(&directory) {
            let name = file
                .strip_prefix(&root)
                .expect("listed from there")
                .display()
                .to_string();
            trials.push(Trial::test(name, move || run(&file)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).expect("the directory is readable");
    let mut paths: Vec<_> = entries
        .map(|entry| entry.expect("the entry is readable").path())
        .collect();
    paths.sort();
    paths
}

fn run(file: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(file)?;
    let commands: Vec<_> = text
        .lines()
        .filter_map(|line| Some(line.split_once(" RUN: ")?.1))
        .collect();
    if commands.is_empty() {
        return Err("it has no RUN line".into());
    }
    let scratch = tempfile::tempdir()?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [support::LLVM_BIN.clone()]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )?;
    for command in commands {
        let script = (SUBSTITUTIONS.iter()).fold(command.to_owned(), |script, (from, to)| {
            script.replace(from, to)
        });
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &script])
            .env("PATH", &path)
            .env("PLUGIN", support::PLUGIN)
            .env("ROOT", support::repository(""))
            .env("FILE", file)
            .env("SCRATCH", scratch.path())
            .output()?;
        if !output.status.success() {
            let printed = [output.stdout, output.stderr].concat();
            return Err(format!("{command}\n{}", String::from_utf8_lossy(&printed)).into());
        }
    }
    Ok(())
}
