//! The plugin on hostile IR and in the wrong host.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;
use support::{PLUGIN, llvm, repository, stdout_of};

/// Runs the passes, verified, and checks that a second run finds nothing more to do.
fn optimise(module: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = |module: &str| {
        fs::write(&file, module).unwrap();
        stdout_of(
            (llvm("opt").arg(format!("-load-pass-plugin={PLUGIN}")))
                .args(["-passes=wavefit", "-mcpu=gfx942", "-verify-each", "-S"])
                .stdin(fs::File::open(&file).unwrap()),
        )
    };
    let once = run(module);
    // Comments list a block's predecessors, in an order that parsing changes.
    let code = |module: &str| -> Vec<String> {
        module
            .lines()
            .map(|line| line.split(';').next().unwrap().trim_end().into())
            .collect()
    };
    assert!(
        code(&run(&once)) == code(&once),
        "a second run changed the result of\n{module}"
    );
    once
}

fn synthetic(shape: &str, size: u32) -> String {
    stdout_of(Command::new(repository("ci/inputs/synthetic.sh")).args([shape, &size.to_string()]))
}

fn assert_promoted(module: &str) {
    assert!(module.contains("= alloca") && !optimise(module).contains("= alloca"));
}

#[test]
fn a_deep_gep_chain_is_promoted() {
    assert_promoted(&synthetic("gep-chain", 20_000));
}

#[test]
fn a_long_cycle_of_phis_is_promoted() {
    assert_promoted(&synthetic("phi-cycle", 2_000));
}

#[test]
fn many_arrays_are_promoted() {
    assert_promoted(&synthetic("arrays", 200));
}

#[test]
fn irreducible_and_unreachable_blocks_are_promoted() {
    assert_promoted(include_str!("tangled.ll"));
}

#[test]
fn a_million_elements_stay_in_memory() {
    let module = synthetic("accesses", 3).replace("[8 x ", "[1000000 x ");
    assert!(optimise(&module).contains("alloca [1000000 x "));
}

#[test]
fn another_llvm_is_refused_in_plain_words() {
    let older = format!("opt-{}", support::OTHER_LLVM_MAJOR);
    let output = (Command::new(older).arg(format!("-load-pass-plugin={PLUGIN}")))
        .args(["-passes=wavefit", "-disable-output", "/dev/null"])
        .output()
        .expect("an older opt is missing: run ci/setup.sh --tests");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert!(
        message.contains(&format!("plugin needs LLVM {}", support::LLVM_MAJOR)),
        "{message}"
    );
}

/// Renaming one of the plugin's imports makes this LLVM a fork that lacks it.
#[test]
fn a_host_that_lacks_a_symbol_is_refused() {
    let (real, renamed) = (b"LLVMBuildFreeze\0", b"LLVMBuildFrozen\0");
    let mut library = fs::read(PLUGIN).unwrap();
    let at = library.windows(real.len()).position(|name| name == real);
    library[at.unwrap()..][..real.len()].copy_from_slice(renamed);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, library).unwrap();
    let output = (llvm("opt").arg("-load-pass-plugin").arg(file.path()))
        .args(["-passes=wavefit", "-disable-output", "/dev/null"])
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert!(message.contains("without LLVMBuildFrozen"), "{message}");
}

/// `WAVEFIT_STRESS_MODULES` sets how many.
#[test]
fn random_modules_survive() {
    let count = env::var("WAVEFIT_STRESS_MODULES").map_or(60, |count| count.parse().unwrap());
    let allocas = |module: &str| module.matches("= alloca").count();
    let promoted: usize = (0..count)
        .into_par_iter()
        .map(|seed: u32| {
            let module = random_module(seed);
            allocas(&module) - allocas(&optimise(&module))
        })
        .sum();
    assert!(
        promoted > count as usize,
        "only {promoted} allocas were promoted"
    );
}

/// A module from llvm-stress, with its allocas moved to private memory and its indices made run-time ones.
fn random_module(seed: u32) -> String {
    let module = stdout_of(llvm("llvm-stress").args([format!("-seed={seed}"), "-size=300".into()]));
    let mut retargeted = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
    for (number, line) in module.lines().enumerate() {
        retargeted += &match (line.split_once(" = alloca "), line.rsplit_once(", i32 ")) {
            (Some((name, rest)), _) => format!(
                "{name}.private = alloca {rest}, addrspace(5)\n\
                 {name} = addrspacecast ptr addrspace(5) {name}.private to ptr"
            ),
            // %3 is the function's i32 argument.
            (_, Some((access, _))) if line.contains("element <") && number % 3 == 0 => {
                format!("{access}, i32 %3")
            }
            _ => line.into(),
        };
        retargeted.push('\n');
    }
    retargeted
}
