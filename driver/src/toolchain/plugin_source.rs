//! Builds the plugin for another version of LLVM, from the sources that this executable carries.

use std::env;
use std::io::Cursor;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Compiler;
use super::installed::locate;
use super::weaken::weaken_llvm_symbols;
use crate::system::{Runner, files};

pub const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin-source.zip"));
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The plugin, and the directory of the LLVM whose headers it was built with.
pub fn build(compiler: &Compiler, runner: &Runner) -> Result<(Vec<u8>, PathBuf)> {
    let major = compiler.major();
    let has_headers = |directory: &PathBuf| {
        let answer = locate(directory, "llvm-config", major)
            .and_then(|tool| runner.ask(Command::new(tool).args(["--version", "--includedir"])));
        let answer = answer.map_or(String::new(), |output| output.stdout);
        let (version, headers) = answer.trim().split_once('\n').unwrap_or_default();
        version.split('.').next() == Some(major)
            && PathBuf::from(headers).join("llvm/IR/Function.h").is_file()
    };
    let llvm = compiler.llvm_directories().find(has_headers).with_context(|| {
        format!(
            "its headers are missing: install them (on Debian: llvm-{major}-dev; from conda-forge: \
             llvmdev={major}), or set WAVEFIT_LLVM_BIN to the bin directory of an LLVM {major} that has them"
        )
    })?;
    runner.observer.note(&format!(
        "building the plugin for LLVM {major}, which takes a few minutes, once"
    ));

    let directory = runner.work_directory()?;
    let root = directory.path();
    zip::ZipArchive::new(Cursor::new(ARCHIVE))?.extract(root)?;
    let manifest = root.join("Cargo.toml");
    let members = "members = [\"amdgpu\", \"passes\"] # ";
    let workspace = files::read_text(&manifest)?.replacen("members", members, 1);
    files::write(&manifest, workspace)?;
    // llvm-sys looks for llvm-config on PATH.
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [llvm.clone()]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )?;
    let target =
        env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), std::path::absolute)?;
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--quiet",
        "--release",
        "--package",
        "wavefit-passes",
        "--no-default-features",
    ]);
    cargo
        .arg(format!("--features=llvm{major}"))
        .arg("--target-dir")
        .arg(&target);
    cargo
        .current_dir(root)
        .env("PATH", path)
        .env("WAVEFIT_LLVM_BIN", &llvm);
    runner
        .run_for(&mut cargo, TIME_LIMIT)
        .context("that needs Rust and a C++ compiler")?;

    let mut library = files::read(&target.join("release/libwavefit.so"))?;
    weaken_llvm_symbols(&mut library).context("the plugin is no 64-bit ELF library")?;
    Ok((library, llvm))
}
