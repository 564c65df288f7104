//! The commands that clang's driver would run, as `-###` prints them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::{CommandLine, Invocation};
use crate::system::process::ToolError;
use crate::system::{Runner, files};

/// The first line of the assembly in which a `-fgpu-rdc` link wraps its GPU code.
const WRAPPER_START: &str = "#       HIP Object Generator";

pub struct DriverPlan {
    pub commands: Vec<Vec<String>>,
    /// All that the driver printed.
    answer: String,
    directory: Option<PathBuf>,
}

impl DriverPlan {
    pub fn ask(runner: &Runner, line: &CommandLine, flags: &[&str]) -> Result<DriverPlan> {
        DriverPlan::of(runner, &mut line.dry_run(&[&["-###"], flags].concat()))
    }

    /// `dry_run` has `-###` among its flags.
    pub(super) fn of(runner: &Runner, dry_run: &mut Command) -> Result<DriverPlan> {
        let answer = runner.ask(dry_run).map_err(without_commands)?.stderr;
        let lines = answer.lines().filter(|line| line.starts_with(" \""));
        Ok(DriverPlan {
            commands: lines.filter_map(shlex::split).collect(),
            directory: dry_run.get_current_dir().map(Into::into),
            answer,
        })
    }

    fn on_gpu(&self) -> impl Iterator<Item = Invocation> {
        (self.commands.iter()).filter_map(|words| Invocation::for_real(words))
    }

    /// Whether it compiles a source for a GPU with the optimizer on, which the passes need.
    pub fn compiles_gpu_code(&self) -> bool {
        self.on_gpu().any(|clang| clang.is_optimized())
    }

    /// The same, or that it may generate GPU code in a linker.
    pub fn makes_gpu_code(&self) -> bool {
        let links = |words: &Vec<String>| {
            words[0].contains("linker-wrapper") || words.iter().any(|word| word == "elf64_amdgpu")
        };
        self.compiles_gpu_code()
            || self.on_gpu().next().is_none() && self.commands.iter().any(links)
    }

    pub fn links_later(&self) -> bool {
        self.on_gpu().any(|clang| clang.emits_bitcode())
    }

    /// The commands that compile for an AMD GPU, for measuring. GPU code that has no figures is an error.
    pub fn invocations(&self) -> Result<Vec<Invocation>> {
        ensure!(
            !self.commands.is_empty(),
            "its command does not say what it would run"
        );
        let of = |words| Invocation::for_measuring(words, &self.commands, self.directory.clone());
        let found = Vec::from_iter(self.commands.iter().filter_map(|words| of(words)));
        let is_spirv = |word: &String| word == "spirv64-amd-amdhsa";
        if found.is_empty() && self.commands.iter().flatten().any(is_spirv) {
            bail!("its GPU code is SPIR-V, which has no figures until it is loaded");
        }
        Ok(found)
    }

    /// The plan, with the file that the driver itself writes for one of its commands. It deletes that
    /// at once, but can be asked to show it.
    pub fn write_inputs(self, runner: &Runner, line: &CommandLine) -> Result<DriverPlan> {
        let wrapper = |plan: &DriverPlan| {
            let mut words = plan.commands.iter().flatten();
            words.find(|word| word.ends_with(".mcin")).cloned()
        };
        if wrapper(&self).is_none() {
            return Ok(self);
        }
        let plan = DriverPlan::ask(runner, line, &["-fhip-dump-offload-linker-script"])?;
        let lines = plan
            .answer
            .lines()
            .skip_while(|line| *line != WRAPPER_START);
        let is_assembly =
            |line: &&str| line.starts_with('#') || line.starts_with("  ") || line.ends_with(':');
        let text = String::from_iter(lines.take_while(is_assembly).flat_map(|line| [line, "\n"]));
        ensure!(
            !text.is_empty(),
            "the driver does not show how it links GPU code"
        );
        files::write(wrapper(&plan).unwrap_or_default().as_ref(), text)?;
        Ok(plan)
    }
}

/// Keeps the complaints of a driver that also printed its version and its commands.
fn without_commands(error: anyhow::Error) -> anyhow::Error {
    match error.downcast() {
        Ok(ToolError::Failed { tool, stderr }) => {
            let complaints = Vec::from_iter(stderr.lines().filter(|line| line.contains("error:")));
            let stderr = if complaints.is_empty() {
                stderr.clone()
            } else {
                complaints.join("\n")
            };
            ToolError::Failed { tool, stderr }.into()
        }
        Ok(other) => other.into(),
        Err(other) => other,
    }
}
