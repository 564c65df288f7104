//! Compiles the C++ shim against the headers of the LLVM that the `llvmN` feature names.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command, exit};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=WAVEFIT_LLVM_BIN");

    let version = llvm_config("--version");
    if version.split('.').next() != Some(&major()) {
        fail(&format!("llvm-config reports LLVM {version}"));
    }

    let mut sources: Vec<PathBuf> = fs::read_dir("shim")
        .expect("the shim directory is part of this package")
        .map(|entry| entry.expect("the shim directory is readable").path())
        .collect();
    sources.sort();

    let mut build = cc::Build::new();
    build
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .debug(false)
        .flag("-isystem")
        .flag(llvm_config("--includedir"))
        // Without RTTI the shim loads into hosts built either way.
        .flags(["-fno-exceptions", "-fno-rtti", "-fvisibility=hidden"])
        .define("NDEBUG", None)
        .include(".");

    let (compiler, mut inputs) = (build.get_compiler(), DefaultHasher::new());
    (version, compiler.path(), compiler.args()).hash(&mut inputs);
    for source in &sources {
        fs::read(source)
            .expect("the shim is readable")
            .hash(&mut inputs);
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out_dir.join("llvm-major"), major()).expect("OUT_DIR is writable");
    let archive = out_dir.join("libwavefit_shim.a");
    let shared = shared_directory(&out_dir).join(format!("wavefit-shim-{:x}.a", inputs.finish()));
    if fs::copy(&shared, &archive).is_ok() {
        println!("cargo::rustc-link-search=native={}", out_dir.display());
        println!("cargo::rustc-link-lib=static=wavefit_shim");
        println!("cargo::rustc-link-lib=stdc++");
    } else {
        let whole = out_dir.join("shim.cpp");
        fs::write(&whole, as_one_file(&sources)).expect("OUT_DIR is writable");
        build.file(whole).compile("wavefit_shim");
        // The rename hides half an archive from concurrent builds. Failing to share only costs time.
        let partial = shared.with_extension(process::id().to_string());
        let _ = fs::copy(&archive, &partial).and_then(|_| fs::rename(&partial, &shared));
    }
}

/// The outermost of Cargo's target directories. The lints, the tests and the builds nested in them
/// all need the same archive, which is slow to compile.
fn shared_directory(out_dir: &Path) -> &Path {
    let is_target = |directory: &&Path| {
        fs::read_to_string(directory.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("cargo"))
    };
    out_dir
        .ancestors()
        .filter(is_target)
        .last()
        .unwrap_or(out_dir)
}

fn major() -> String {
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let chosen = features.split(',').filter_map(|it| it.strip_prefix("llvm"));
    let [major] = chosen.collect::<Vec<_>>()[..] else {
        eprintln!("Choose one LLVM, as in `--no-default-features --features llvm20`.");
        exit(1)
    };
    major.to_owned()
}

/// One translation unit, since most of the time goes into LLVM's headers.
fn as_one_file(sources: &[PathBuf]) -> String {
    let is_cpp = |path: &&PathBuf| path.extension() == Some("cpp".as_ref());
    let include = |path: &PathBuf| format!("#include \"{}\"\n", path.display());
    sources.iter().filter(is_cpp).map(include).collect()
}

fn llvm_config(question: &str) -> String {
    let program = match env::var_os("WAVEFIT_LLVM_BIN") {
        Some(directory) => PathBuf::from(directory).join("llvm-config"),
        None => PathBuf::from(format!("llvm-config-{}", major())),
    };
    match Command::new(&program).arg(question).output() {
        Ok(output) => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        Err(error) => fail(&format!("cannot run {}: {error}", program.display())),
    }
}

fn fail(cause: &str) -> ! {
    let major = major();
    eprintln!(
        "wavefit needs LLVM {major} and its headers, but {cause}.\n\
         Run ci/setup.sh, or set WAVEFIT_LLVM_BIN to the bin directory of an LLVM {major}."
    );
    exit(1)
}
