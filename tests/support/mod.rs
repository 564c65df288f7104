//! What every test suite needs: LLVM's tools, the plugin and the repository's files.
#![allow(dead_code, reason = "each suite uses a part")]

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const LLVM_MAJOR: &str = include_str!("../../llvm-version.txt").trim_ascii();

/// A version that the plugin must refuse. `ci/setup.sh --tests` installs its `opt`.
pub const OTHER_LLVM_MAJOR: &str = "19";

/// The plugin that the `wavefit` executable under test carries.
pub const PLUGIN: &str = env!("WAVEFIT_BUILT_PLUGIN");

pub static LLVM_BIN: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(directory) = env::var_os("WAVEFIT_LLVM_BIN") {
        return directory.into();
    }
    let output = Command::new(format!("llvm-config-{LLVM_MAJOR}"))
        .arg("--bindir")
        .output()
        .expect("LLVM is missing: run ci/setup.sh");
    String::from_utf8_lossy(&output.stdout).trim().into()
});

pub fn llvm(tool: &str) -> Command {
    Command::new(LLVM_BIN.join(tool))
}

/// A path given from the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn stdout_of(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}
