//! Builds the plugin, so that the executable can carry it: `cargo install` installs no libraries,
//! and stable Cargo cannot depend on another package's shared object.

use std::path::PathBuf;
use std::process::{Command, exit};
use std::{env, fs};

use object::elf::{STB_WEAK, Sym64};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

fn main() {
    if env::var_os("CARGO_FEATURE_PLUGIN").is_none() {
        return;
    }
    println!("cargo::rerun-if-changed=../amdgpu");
    println!("cargo::rerun-if-changed=../passes");
    println!("cargo::rerun-if-changed=../llvm-version.txt");
    println!("cargo::rerun-if-env-changed=WAVEFIT_LLVM_BIN");

    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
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
    weaken_llvm_symbols(&mut library).expect("the plugin is a 64-bit ELF library");
    let plugin = out_dir.join("libwavefit.so");
    fs::write(&plugin, library).expect("OUT_DIR is writable");
    println!("cargo::rustc-env=WAVEFIT_BUILT_PLUGIN={}", plugin.display());
}

/// Lets the plugin load into any version of LLVM, far enough to say that it is the wrong one.
/// The host would otherwise stop at a mangled symbol that it lacks. No linker flag does this.
fn weaken_llvm_symbols(library: &mut [u8]) -> Option<()> {
    let file = ElfFile64::<Endianness>::parse(&*library).ok()?;
    let (table, _) = file.section_by_name(".dynsym")?.file_range()?;
    let is_llvm = |name: &str| name.starts_with("LLVM") || name.contains("4llvm");
    let imported: Vec<_> = (file.dynamic_symbols())
        .filter(|symbol| symbol.is_undefined() && symbol.name().is_ok_and(is_llvm))
        .map(|symbol| symbol.index().0)
        .collect();
    for index in imported {
        let entry = &mut library[table as usize + index * size_of::<Sym64<Endianness>>()..];
        let (symbol, _) = object::from_bytes_mut::<Sym64<Endianness>>(entry).ok()?;
        symbol.set_st_info(STB_WEAK, symbol.st_type());
    }
    Some(())
}
