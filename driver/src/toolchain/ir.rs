//! An IR input: what it was made for, and a copy of it for another target.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::{Compiler, LLVM_MAJOR};
use crate::model::Target;
use crate::system::files::{self, WorkDirectory};
use crate::system::process::ToolError;

const CPU: &str = "\"target-cpu\"=\"";
const FEATURES: &str = "\"target-features\"=\"";

/// The input is sound, but holds code for something else.
#[derive(Debug, thiserror::Error)]
#[error("not IR for an AMD GPU: its target triple is `{0}`")]
pub struct NotForAmdGpu(String);

pub struct Module {
    /// Bitcode where the input was, so that llc sees the very module that it would be given by hand.
    path: PathBuf,
    text: String,
    directory: WorkDirectory,
}

impl Module {
    /// `name` stands for the input in LLVM's messages.
    pub fn load(compiler: &Compiler, bytes: &[u8], name: &str) -> Result<Module> {
        let directory = compiler.work_directory()?;
        let path = directory.file("input.bc");
        let text = if Module::is_bitcode(bytes) {
            let listing = directory.file("input.ll");
            files::write(&path, bytes)?;
            let mut llvm_dis = compiler.llvm()?.command("llvm-dis")?;
            llvm_dis
                .arg("-preserve-ll-uselistorder")
                .arg(&path)
                .arg("-o")
                .arg(&listing);
            compiler
                .run(&mut llvm_dis)
                .map_err(|error| unreadable(error, &path, name))?;
            let text = files::read_text(&listing)?;
            check_triple(&text)?;
            text
        } else {
            let listing = directory.file("input.ll");
            let text = files::text(bytes).into_owned();
            ensure!(
                text.lines()
                    .any(|line| !line.trim().is_empty() && !line.trim_start().starts_with(';')),
                "the IR is empty"
            );
            check_triple(&text)?;
            files::write(&listing, &text)?;
            assemble(compiler, &listing, &path)
                .map_err(|error| unreadable(error, &listing, name))?;
            text
        };
        Ok(Module {
            path,
            text,
            directory,
        })
    }

    pub fn is_bitcode(bytes: &[u8]) -> bool {
        bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\xDE\xC0\x17\x0B")
    }

    /// The processor that the module's functions name.
    pub fn target(&self) -> Option<Target> {
        self.text
            .lines()
            .find_map(|line| attribute(line, CPU)?.parse().ok())
    }

    /// Bitcode for `target`. A function's own `target-cpu` wins over llc's `-mcpu`, so it is rewritten.
    pub fn for_target(&self, compiler: &Compiler, target: &Target) -> Result<PathBuf> {
        let other_cpu = |line| attribute(line, CPU).filter(|&cpu| cpu != target.processor);
        if !self.text.lines().any(|line| other_cpu(line).is_some()) {
            return Ok(self.path.clone());
        }
        let mut text = String::with_capacity(self.text.len());
        for line in self.text.lines() {
            match other_cpu(line) {
                Some(cpu) => text += &retarget(line, cpu, target)?,
                None => text += line,
            }
            text.push('\n');
        }
        let listing = self.directory.file(&format!("{target}.ll"));
        let bitcode = listing.with_extension("bc");
        files::write(&listing, text)?;
        assemble(compiler, &listing, &bitcode)?;
        Ok(bitcode)
    }
}

fn assemble(compiler: &Compiler, listing: &Path, bitcode: &Path) -> Result<()> {
    // opt, unlike llvm-as, can supply the triple, and with it the layout that alignments come from.
    let mut opt = compiler.llvm()?.command("opt")?;
    compiler.run(
        opt.arg(super::build::TRIPLE)
            .arg(listing)
            .arg("-o")
            .arg(bitcode),
    )?;
    Ok(())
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
        !features.contains("+wavefrontsize32") || target.generation() >= Some(10),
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

fn check_triple(text: &str) -> Result<()> {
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
            format_args!("unknown target triple `{triple}`"),
        )),
        _ => Err(NotForAmdGpu(triple.to_owned()).into()),
    }
}

fn unreadable(error: anyhow::Error, copy: &Path, name: &str) -> anyhow::Error {
    match error.downcast() {
        Ok(ToolError::Failed { tool, stderr }) => {
            let stderr = stderr.replace(&*copy.to_string_lossy(), name);
            broken_or_newer(ToolError::Failed { tool, stderr })
        }
        Ok(other) => other.into(),
        Err(other) => other,
    }
}

pub(super) fn broken_or_newer(cause: impl Display) -> anyhow::Error {
    anyhow!(
        "LLVM {LLVM_MAJOR} cannot parse this IR: {cause}\n\
         If a newer LLVM wrote it (Triton, FlyDSL and IREE embed one), give wavefit \
         the code object (.hsaco) or the assembly from that compiler instead."
    )
}
