//! Compiles the C++ shim against the headers of the LLVM in `llvm-version.txt`.

use std::path::PathBuf;
use std::process::{Command, exit};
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
        .filter(|path| path.extension().is_some_and(|extension| extension == "cpp"))
        .collect();
    sources.sort();

    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .flag("-isystem")
        .flag(llvm_config("--includedir"))
        // Without RTTI the shim loads into hosts built either way.
        .flags(["-fno-exceptions", "-fno-rtti", "-fvisibility=hidden"])
        .define("NDEBUG", None)
        .files(sources)
        .compile("wavefit_shim");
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
