//! Builds the plugin, so that the executable can carry it: `cargo install` installs no libraries,
//! and stable Cargo cannot depend on another package's shared object.

use std::env;
use std::path::PathBuf;
use std::process::{Command, exit};

fn main() {
    println!("cargo::rerun-if-changed=../passes");
    println!("cargo::rerun-if-changed=../llvm-version.txt");
    println!("cargo::rerun-if-env-changed=WAVEFIT_LLVM_BIN");

    let target_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let target = env::var("TARGET").expect("Cargo sets TARGET");
    // llvm-sys looks for llvm-config on PATH.
    let path = env::var_os("PATH").unwrap_or_default();
    let llvm_bin = env::var_os("WAVEFIT_LLVM_BIN").map(PathBuf::from);
    let path = env::join_paths(llvm_bin.into_iter().chain(env::split_paths(&path)))
        .expect("WAVEFIT_LLVM_BIN names one directory");
    let status = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"))
        .args(["build", "--release", "--locked", "--target", &target])
        .args(["--manifest-path", "../passes/Cargo.toml", "--target-dir"])
        .arg(&target_dir)
        // Clippy lints the passes as a workspace member; this build must be a plain one.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("PATH", path)
        .status()
        .expect("Cargo can run itself");
    if !status.success() {
        exit(1);
    }
    let plugin = target_dir.join(target).join("release/libwavefit.so");
    println!("cargo::rustc-env=WAVEFIT_BUILT_PLUGIN={}", plugin.display());
}
