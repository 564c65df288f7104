//! Compiles the C++ shim against the headers of the LLVM in `llvm-version.txt`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command, exit};
use std::{env, fs};

const LLVM_MAJOR: &str = include_str!("../llvm-version.txt").trim_ascii();

fn main() {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=WAVEFIT_LLVM_BIN");

    let version = llvm_config("--version");
    if version.split('.').next() != Some(LLVM_MAJOR) {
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
        .files(
            sources
                .iter()
                .filter(|path| path.extension() == Some("cpp".as_ref())),
        );

    let (compiler, mut inputs) = (build.get_compiler(), DefaultHasher::new());
    (version, compiler.path(), compiler.args()).hash(&mut inputs);
    for source in &sources {
        fs::read(source)
            .expect("the shim is readable")
            .hash(&mut inputs);
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let archive = out_dir.join("libwavefit_shim.a");
    let shared = shared_directory(&out_dir).join(format!("wavefit-shim-{:x}.a", inputs.finish()));
    if fs::copy(&shared, &archive).is_ok() {
        println!("cargo::rustc-link-search=native={}", out_dir.display());
        println!("cargo::rustc-link-lib=static=wavefit_shim");
        println!("cargo::rustc-link-lib=stdc++");
    } else {
        build.compile("wavefit_shim");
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

fn llvm_config(question: &str) -> String {
    let program = match env::var_os("WAVEFIT_LLVM_BIN") {
        Some(directory) => PathBuf::from(directory).join("llvm-config"),
        None => PathBuf::from(format!("llvm-config-{LLVM_MAJOR}")),
    };
    match Command::new(&program).arg(question).output() {
        Ok(output) => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        Err(error) => fail(&format!("cannot run {}: {error}", program.display())),
    }
}

fn fail(cause: &str) -> ! {
    eprintln!(
        "wavefit needs LLVM {LLVM_MAJOR} and its headers, but {cause}.\n\
         Run ci/setup.sh, or set WAVEFIT_LLVM_BIN to the bin directory of an LLVM {LLVM_MAJOR}."
    );
    exit(1)
}
