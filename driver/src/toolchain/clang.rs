//! The clang command for a source or IR file that comes with no command of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Compiler, DriverPlan, Invocation};
use crate::model::Target;
use crate::system::Runner;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Hip,
    OpenCl,
    /// LLVM IR, for a compiler that may come without opt and llc.
    Ir,
}

#[derive(Clone)]
pub struct Source {
    pub language: Language,
    pub path: PathBuf,
    pub flags: Vec<OsString>,
}

impl Source {
    /// The targets that the flags name. wavefit builds for them one at a time.
    pub fn targets(&self) -> Vec<Target> {
        self.flags.iter().flat_map(targets_in).collect()
    }

    /// Asks clang's driver what it would run.
    pub fn invocation(
        &self,
        compiler: &Compiler,
        runner: &Runner,
        target: &Target,
    ) -> Result<Invocation> {
        let mut clang = compiler.tool(runner, "clang")?;
        match self.language {
            Language::Hip => clang
                .args(["-x", "hip", "--offload-device-only"])
                .args(["--no-gpu-bundle-output", "-fuse-cuid=none"])
                .arg(format!("--offload-arch={target}")),
            Language::OpenCl => clang
                .args(["-x", "cl", "--target=amdgcn-amd-amdhsa"])
                .arg(format!("-mcpu={target}")),
            Language::Ir => clang
                .args(["-x", "ir", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-w"])
                .arg(format!("-mcpu={target}")),
        };
        let level = if self.language == Language::Ir {
            "-O2"
        } else {
            "-O3"
        };
        clang.args([level, "-c", "-emit-llvm", "-fno-crash-diagnostics"]);
        clang.args(self.flags.iter().filter(|flag| targets_in(flag).is_empty()));
        // clang has no `--`, and must not take the file for an option.
        let is_dashed = self.path.as_os_str().as_encoded_bytes().starts_with(b"-");
        clang.arg(Path::new(if is_dashed { "." } else { "" }).join(&self.path));

        // Where ROCm is not installed, a source that needs nothing from it should still compile.
        let ask = |flags: &[&str]| {
            let mut dry_run = Command::new(clang.get_program());
            // With -save-temps each command would be several.
            let given = clang
                .get_args()
                .filter(|word| !word.to_string_lossy().contains("-save-temps"));
            DriverPlan::of(runner, dry_run.arg("-###").args(flags).args(given))?.invocations()
        };
        let (planned, lacks_device_library) = match ask(&[]).or_else(|_| ask(&["-nogpuinc"])) {
            Ok(planned) => (planned, false),
            Err(_) => (
                ask(&["-nogpulib"]).or_else(|_| ask(&["-nogpulib", "-nogpuinc"]))?,
                true,
            ),
        };
        let first = planned.into_iter().next();
        let first = first.context("with these flags, clang compiles nothing for the GPU")?;
        Ok(Invocation {
            lacks_device_library,
            ..first
        })
    }
}

fn targets_in(flag: &OsString) -> Vec<Target> {
    match flag.to_str().and_then(|flag| flag.split_once('=')) {
        Some(("--offload-arch" | "-mcpu", list)) => list.split(',').flat_map(str::parse).collect(),
        _ => Vec::new(),
    }
}
