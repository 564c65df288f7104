//! Builds the plugin, so that the executable can carry it: `cargo install` installs no libraries,
//! and stable Cargo cannot depend on another package's shared object.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs, io};

use walkdir::WalkDir;
use zip::write::{SimpleFileOptions, ZipWriter};

#[path = "src/toolchain/weaken.rs"]
mod weaken;

/// What it takes to build the plugin.
const SOURCES: [&str; 5] = [
    "Cargo.lock",
    "Cargo.toml",
    "llvm-version.txt",
    "amdgpu",
    "passes",
];

fn main() {
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../{source}");
    }
    println!("cargo::rerun-if-env-changed=WAVEFIT_LLVM_BIN");

    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    pack_sources(&out_dir.join("plugin-source.zip")).expect("the plugin's sources are readable");
    if env::var_os("CARGO_FEATURE_PLUGIN").is_none() {
        return;
    }
    // Lints and tests each have their own OUT_DIR, but can share this build. Cargo locks it.
    let target_dir = out_dir
        .ancestors()
        .nth(2)
        .unwrap_or(&out_dir)
        .join("wavefit-plugin");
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
    let built = target_dir.join(target).join("release/libwavefit.so");
    let mut library = fs::read(built).expect("Cargo has built the plugin");
    weaken::weaken_llvm_symbols(&mut library).expect("the plugin is a 64-bit ELF library");
    let plugin = out_dir.join("libwavefit.so");
    fs::write(&plugin, library).expect("OUT_DIR is writable");
    println!("cargo::rustc-env=WAVEFIT_BUILT_PLUGIN={}", plugin.display());
}

/// The executable also carries these, to build the plugin for another LLVM away from the checkout.
fn pack_sources(archive: &Path) -> io::Result<()> {
    let mut zip = ZipWriter::new(fs::File::create(archive)?);
    for source in SOURCES {
        for entry in WalkDir::new(Path::new("..").join(source)).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                zip.start_file(
                    &path.to_string_lossy()["../".len()..],
                    SimpleFileOptions::default(),
                )?;
                io::copy(&mut fs::File::open(path)?, &mut zip)?;
            }
        }
    }
    Ok(zip.finish().map(drop)?)
}
