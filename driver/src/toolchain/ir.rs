//! An IR input: what it was made for, and a copy of it for another target.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use tempfile::TempDir;

use super::compiler::{Compiler, TRIPLE};
use super::ir_text;
use crate::containers::binary;
use crate::model::Target;
use crate::system::process::ToolError;
use crate::system::{Runner, files};

/// The input is sound, but holds code for something else.
#[derive(Debug, thiserror::Error)]
#[error("not IR for an AMD GPU: its target triple is `{0}`")]
pub struct NotForAmdGpu(String);

pub struct Module {
    /// Holds the module as `input.bc` and `input.ll`. Bitcode that was given is kept as it is, so
    /// that llc sees the very module that it would be given by hand.
    directory: TempDir,
    /// The processors that its functions name, each with their features.
    processors: Vec<(String, String)>,
}

impl Module {
    /// `name` stands for the input in LLVM's messages.
    pub fn load(compiler: &Compiler, runner: &Runner, bytes: &[u8], name: &str) -> Result<Module> {
        let directory = runner.work_directory()?;
        let [bitcode, listing] = ["input.bc", "input.ll"].map(|name| directory.path().join(name));
        let text = if binary::is_bitcode(bytes) {
            files::write(&bitcode, bytes)?;
            convert(compiler, runner, &bitcode, &listing)
                .map_err(|error| unreadable(compiler, error, &bitcode, name))?;
            let text = files::read_text(&listing)?;
            check_triple(compiler, &text)?;
            text
        } else {
            let text = files::text(bytes).into_owned();
            let is_code = |line: &str| !line.is_empty() && !line.starts_with(';');
            ensure!(text.lines().map(str::trim).any(is_code), "the IR is empty");
            check_triple(compiler, &text)?;
            files::write(&listing, &text)?;
            convert(compiler, runner, &listing, &bitcode)
                .map_err(|error| unreadable(compiler, error, &listing, name))?;
            text
        };
        let processors = ir_text::attribute_lists(&text).filter_map(|list| {
            let features = ir_text::attribute(list, "target-features").unwrap_or_default();
            Some((ir_text::attribute(list, "target-cpu")?, features))
        });
        let processors = processors.collect();
        Ok(Module {
            directory,
            processors,
        })
    }

    pub fn target(&self) -> Option<Target> {
        (self.processors.iter()).find_map(|(name, _)| name.parse().ok())
    }

    pub(super) fn bitcode(&self) -> PathBuf {
        self.directory.path().join("input.bc")
    }

    /// A function's own processor wins over llc's `-mcpu`.
    pub(super) fn needs_retargeting(&self, target: &Target) -> Result<bool> {
        let mut others = (self.processors.iter()).filter(|(name, _)| *name != target.processor);
        for (processor, features) in others.clone() {
            ensure!(
                !features.contains("+wavefrontsize32")
                    || target.facts().is_some_and(|facts| facts.generation >= 10),
                "the IR was made for waves of 32 lanes ({processor}), which {target} does not have"
            );
        }
        Ok(others.next().is_some())
    }

    pub(super) fn retarget_as_text(
        &self,
        compiler: &Compiler,
        runner: &Runner,
        target: &Target,
        bitcode: &Path,
    ) -> Result<()> {
        let text = files::read_text(&self.directory.path().join("input.ll"))?;
        let listing = bitcode.with_extension("ll");
        files::write(&listing, ir_text::retargeted(&text, &target.processor))?;
        convert(compiler, runner, &listing, bitcode)
    }
}

/// From text to bitcode or back, as the extension of `to` says.
pub(super) fn convert(compiler: &Compiler, runner: &Runner, from: &Path, to: &Path) -> Result<()> {
    let to_text = to.extension().is_some_and(|extension| extension == "ll");
    let (tool, options): (_, &[&str]) = match (&compiler.own, to_text) {
        (Some(_), true) => ("clang", &["-S"]),
        (Some(_), false) => ("clang", &["-c"]),
        (None, true) => ("llvm-dis", &["-preserve-ll-uselistorder"]),
        // opt, unlike llvm-as, can supply the triple, and with it the layout that alignments come from.
        (None, false) => ("opt", &[TRIPLE]),
    };
    let mut command = compiler.tool(runner, tool)?;
    if tool == "clang" {
        command.args([
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-w",
            "-emit-llvm",
        ]);
        command.args(["-Xclang", "-disable-llvm-passes", "-x", "ir"]);
    }
    runner
        .run(command.args(options).arg(from).arg("-o").arg(to))
        .map(drop)
}

fn check_triple(compiler: &Compiler, text: &str) -> Result<()> {
    let triple = ir_text::triple(text).unwrap_or_default();
    let mut parts = triple.split('-');
    match (
        parts.next().unwrap_or_default(),
        parts.nth(1).unwrap_or_default(),
    ) {
        ("" | "unknown" | "amdgcn", "" | "unknown" | "amdhsa") => Ok(()),
        ("amdgcn", system) => {
            bail!("the IR is for `{system}`, and wavefit reads only `amdhsa` kernels")
        }
        (architecture, _) if architecture.starts_with("amdgpu") => Err(broken_or_newer(
            compiler,
            format_args!("unknown target triple `{triple}`"),
        )),
        _ => Err(NotForAmdGpu(triple.to_owned()).into()),
    }
}

fn unreadable(compiler: &Compiler, error: anyhow::Error, copy: &Path, name: &str) -> anyhow::Error {
    match error.downcast() {
        Ok(ToolError::Failed { tool, stderr }) => {
            let stderr = stderr.replace(&*copy.to_string_lossy(), name);
            broken_or_newer(compiler, ToolError::Failed { tool, stderr })
        }
        Ok(other) => other.into(),
        Err(other) => other,
    }
}

pub(super) fn broken_or_newer(compiler: &Compiler, cause: impl Display) -> anyhow::Error {
    let major = compiler.major();
    anyhow!(
        "LLVM {major} cannot parse this IR: {cause}\n\
         If a newer LLVM wrote it (Triton, FlyDSL and IREE embed one), give wavefit \
         the code object (.hsaco) or the assembly from that compiler instead."
    )
}
