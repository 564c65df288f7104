//! The clang command for a HIP or OpenCL source.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Compiler;
use crate::model::Target;
use crate::system::Runner;
use crate::system::process::ToolError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Hip,
    OpenCl,
}

#[derive(Clone)]
pub struct Source {
    pub language: Language,
    pub path: PathBuf,
    pub flags: Vec<OsString>,
    /// Whether it gets line tables and value names, for findings to point to.
    pub line_tables: bool,
}

impl Source {
    /// The targets that the flags name. wavefit builds for them one at a time.
    pub fn targets(&self) -> Vec<Target> {
        self.flags.iter().flat_map(targets_in).collect()
    }

    /// Compiles to optimised device bitcode; the caller adds the output.
    pub fn command(
        &self,
        compiler: &Compiler,
        runner: &Runner,
        target: &Target,
    ) -> Result<Command> {
        let mut clang = compiler.tool(runner, "clang")?;
        match self.language {
            Language::Hip => clang
                .args(["-x", "hip", "--offload-device-only"])
                .args(["--no-gpu-bundle-output", "-fuse-cuid=none"])
                .arg(format!("--offload-arch={target}")),
            Language::OpenCl => clang
                .args(["-x", "cl", "--target=amdgcn-amd-amdhsa"])
                .arg(format!("-mcpu={target}")),
        };
        clang.args(["-O3", "-c", "-emit-llvm", "-fno-crash-diagnostics"]);
        if self.line_tables {
            clang.args(["-gline-tables-only", "-fno-discard-value-names"]);
        }
        clang.args(self.flags.iter().filter(|flag| targets_in(flag).is_empty()));
        // clang has no `--`, and must not take the file for an option.
        let is_dashed = self.path.as_os_str().as_encoded_bytes().starts_with(b"-");
        clang.arg(Path::new(if is_dashed { "." } else { "" }).join(&self.path));

        // Where ROCm is not installed, a source that needs nothing from it should still compile.
        let mut dry_run = Command::new(clang.get_program());
        let complaints = match runner.ask(dry_run.args(clang.get_args()).arg("-###")) {
            Ok(output) => output.stderr,
            Err(error) => match error.downcast()? {
                ToolError::Failed { stderr, .. } => stderr,
                other => return Err(other.into()),
            },
        };
        clang.args(
            complaints
                .contains("cannot find ROCm device library")
                .then_some("-nogpulib"),
        );
        clang.args(
            complaints
                .contains("cannot find HIP runtime")
                .then_some("-nogpuinc"),
        );
        Ok(clang)
    }

    /// The level at which clang itself would generate code, as an option for llc.
    pub fn code_generation_level(&self) -> &'static str {
        let mut flags = self.flags.iter().rev();
        match flags.find_map(|flag| flag.to_str()?.strip_prefix("-O")) {
            Some("0") => "-O0",
            Some("" | "1" | "g") => "-O1",
            Some("2" | "s" | "z") => "-O2",
            _ => "-O3",
        }
    }
}

fn targets_in(flag: &OsString) -> Vec<Target> {
    match flag.to_str().and_then(|flag| flag.split_once('=')) {
        Some(("--offload-arch" | "-mcpu", list)) => list.split(',').flat_map(str::parse).collect(),
        _ => Vec::new(),
    }
}
