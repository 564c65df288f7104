//! Builds the plugin and the recorder, so that the executable can carry them: `cargo install` installs no libraries,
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

const RECORDER: &str = "libwavefit_recorder.so";

fn main() {
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../{source}");
    }
    println!("cargo::rerun-if-env-changed=WAVEFIT_LLVM_BIN");

    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    pack_sources(&out_dir.join("plugin-source.zip")).expect("the plugin's sources are readable");
    println!("cargo::rerun-if-changed=../recorder");
    let recorder = build_library("recorder", &out_dir).join(RECORDER);
    pack_recorder(&recorder, &out_dir).expect("OUT_DIR is writable");
    if env::var_os("CARGO_FEATURE_PLUGIN").is_none() {
        return;
    }
    let built = build_library("passes", &out_dir).join("libwavefit.so");
    let mut library = fs::read(built).expect("Cargo has built the plugin");
    weaken::weaken_llvm_symbols(&mut library).expect("the plugin is a 64-bit ELF library");
    let plugin = out_dir.join("libwavefit.so");
    fs::write(&plugin, library).expect("OUT_DIR is writable");
    println!("cargo::rustc-env=WAVEFIT_BUILT_PLUGIN={}", plugin.display());
}

/// Returns the directory that it is in.
fn build_library(member: &str, out_dir: &Path) -> PathBuf {
    // Lints and tests each have their own OUT_DIR, but can share this build. Cargo locks it.
    let target_dir = out_dir
        .ancestors()
        .nth(2)
        .unwrap_or(out_dir)
        .join("wavefit-libraries");
    let target = env::var("TARGET").expect("Cargo sets TARGET");
    // llvm-sys looks for llvm-config on PATH.
    let path = env::var_os("PATH").unwrap_or_default();
    let llvm_bin = env::var_os("WAVEFIT_LLVM_BIN").map(PathBuf::from);
    let path = env::join_paths(llvm_bin.into_iter().chain(env::split_paths(&path)))
        .expect("WAVEFIT_LLVM_BIN names one directory");
    run(
        Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"))
            .args(["build", "--release", "--locked", "--target", &target])
            .args([
                "--manifest-path",
                &format!("../{member}/Cargo.toml"),
                "--target-dir",
            ])
            .arg(&target_dir)
            // Clippy lints the library as a workspace member; this build must be a plain one.
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .env("PATH", path),
    );
    target_dir.join(target).join("release")
}

fn run(command: &mut Command) {
    if !command
        .status()
        .expect("Cargo and the C compiler can be run")
        .success()
    {
        exit(1);
    }
}

/// After the recorder come, in the order in which they are preloaded:
/// - a stub for each of HIP's functions, since a program may bind them all at its start;
/// - an empty library for each name of the runtime, with its versions, so that the real one is neither needed nor loaded.
fn pack_recorder(recorder: &Path, out_dir: &Path) -> io::Result<()> {
    let calls = fs::read_to_string("../recorder/calls.txt")?;
    let stub = |name| format!("void {name}(void) {{ wavefit_lacks(\"{name}\"); }}\n");
    let stubs = format!(
        "void wavefit_lacks(const char *);\n{}",
        String::from_iter(calls.lines().map(stub))
    );
    let versions = (40..100).map(|number| format!("hip_{}.{} {{ }};\n", number / 10, number % 10));
    fs::write(out_dir.join("stubs.c"), stubs)?;
    fs::write(out_dir.join("empty.c"), "")?;
    fs::write(out_dir.join("versions"), String::from_iter(versions))?;
    fs::copy(recorder, out_dir.join(RECORDER))?;
    let link = |name: &str, inputs: &[&str]| {
        let mut cc = Command::new(env::var_os("CC").unwrap_or("cc".into()));
        cc.args([
            "-shared",
            "-fPIC",
            "-s",
            "-Wl,--no-as-needed",
            "-Wl,-soname",
            &format!("-Wl,{name}"),
        ]);
        run(cc
            .args(inputs)
            .args([RECORDER, "-o", name])
            .current_dir(out_dir));
    };
    let mut names = vec![RECORDER.to_owned(), "libwavefit_stubs.so".into()];
    link(&names[1], &["stubs.c"]);
    for end in ["", ".5", ".6", ".7"] {
        let name = format!("libamdhip64.so{end}");
        link(
            &name,
            &[
                "empty.c",
                "-Wl,--version-script=versions",
                RECORDER,
                &names[1],
            ],
        );
        names.push(name);
    }
    let mut zip = ZipWriter::new(fs::File::create(out_dir.join("recorder.zip"))?);
    for name in names {
        zip.start_file(&name, SimpleFileOptions::default())?;
        io::copy(&mut fs::File::open(out_dir.join(name))?, &mut zip)?;
    }
    Ok(zip.finish().map(drop)?)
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
