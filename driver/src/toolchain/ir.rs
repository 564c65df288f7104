//! An IR input: what it was made for, and a copy of it for another target.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use tempfile::TempDir;

use super::compiler::{Compiler, TRIPLE};
use crate::isa::binary;
use crate::model::Target;
use crate::system::process::ToolError;
use crate::system::{Runner, files};

const CPU: &str = "\"target-cpu\"=\"";
const FEATURES: &str = "\"target-features\"=\"";

/// The input is sound, but holds code for something else.
#[derive(Debug, thiserror::Error)]
#[error("not IR for an AMD GPU: its target triple is `{0}`")]
pub struct NotForAmdGpu(String);

pub struct Module {
    /// Holds the module as `input.bc` and `input.ll`. Bitcode that was given is kept as it is, so
    /// that llc sees the very module that it would be given by hand.
    directory: TempDir,
    /// The processors that its functions name.
    processors: Vec<String>,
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
            assemble(compiler, runner, &listing)
                .map_err(|error| unreadable(compiler, error, &listing, name))?;
            text
        };
        let processors = text.lines().filter_map(|line| attribute(line, CPU));
        let processors = processors.map(str::to_owned).collect();
        Ok(Module {
            directory,
            processors,
        })
    }

    pub fn target(&self) -> Option<Target> {
        self.processors.iter().find_map(|name| name.parse().ok())
    }

    /// Bitcode for `target`. A function's own `target-cpu` wins over llc's `-mcpu`, so it is rewritten.
    pub fn for_target(
        &self,
        compiler: &Compiler,
        runner: &Runner,
        target: &Target,
    ) -> Result<PathBuf> {
        let directory = self.directory.path();
        if self.processors.iter().all(|name| *name == target.processor) {
            return Ok(directory.join("input.bc"));
        }
        let mut text = String::new();
        for line in files::read_text(&directory.join("input.ll"))?.lines() {
            match attribute(line, CPU).filter(|&cpu| cpu != target.processor) {
                Some(cpu) => text += &retarget(line, cpu, target)?,
                None => text += line,
            }
            text.push('\n');
        }
        let listing = directory.join(format!("{target}.ll"));
        files::write(&listing, text)?;
        assemble(compiler, runner, &listing)
    }
}

/// Writes the bitcode beside the listing.
fn assemble(compiler: &Compiler, runner: &Runner, listing: &Path) -> Result<PathBuf> {
    let bitcode = listing.with_extension("bc");
    convert(compiler, runner, listing, &bitcode).map(|()| bitcode)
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

fn attribute<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    if !line.starts_with("attributes ") && !line.starts_with("define ") {
        return None;
    }
    Some(line.split_once(key)?.1.split_once('"')?.0)
}

fn retarget(line: &str, cpu: &str, target: &Target) -> Result<String> {
    let line = line.replace(
        &format!("{CPU}{cpu}\""),
        &format!("{CPU}{}\"", target.processor),
    );
    let Some(features) = attribute(&line, FEATURES) else {
        return Ok(line);
    };
    ensure!(
        !features.contains("+wavefrontsize32")
            || target.facts().is_some_and(|facts| facts.generation >= 10),
        "the IR was made for waves of 32 lanes ({cpu}), which {target} does not have"
    );
    // Features that list the old processor's instructions go; those that choose a mode stay.
    let modes = [
        "+wavefrontsize32",
        "+wavefrontsize64",
        "+cumode",
        "+tgsplit",
        "+xnack",
        "+sramecc",
    ];
    let kept = features
        .split(',')
        .filter(|feature| feature.starts_with('-') || modes.contains(feature));
    let kept = kept.collect::<Vec<_>>().join(",");
    Ok(line.replace(
        &format!("{FEATURES}{features}\""),
        &format!("{FEATURES}{kept}\""),
    ))
}

fn check_triple(compiler: &Compiler, text: &str) -> Result<()> {
    let line = text
        .lines()
        .find_map(|line| line.trim_start().strip_prefix("target triple"));
    let triple = line
        .and_then(|line| line.split('"').nth(1))
        .unwrap_or_default();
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
