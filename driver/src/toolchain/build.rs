//! One job, made ready for any number of recipes: its input, its optimised IR, and its files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use amdgpu::llvm::Ability;
use anyhow::Result;
use tempfile::TempDir;

use super::compiler::TRIPLE;
use super::{Invocation, Job, Language, Program, Source, ir};
use crate::system::process::option;
use crate::system::{Runner, files};

pub struct Build<'a> {
    pub job: &'a Job,
    pub runner: &'a Runner,
    pub(super) start: Start,
    directory: TempDir,
    /// By the limit on LLVM's own promotion.
    optimized: Mutex<HashMap<Option<u32>, PathBuf>>,
    unoptimized: OnceLock<String>,
    /// What the compiler said of the source.
    pub diagnostics: OnceLock<String>,
    files_made: AtomicU32,
}

/// The job's program, made ready for its target.
pub(super) enum Start {
    Bitcode(PathBuf),
    Source(Invocation),
}

impl Start {
    pub fn invocation(&self) -> Option<&Invocation> {
        match self {
            Start::Source(invocation) => Some(invocation),
            Start::Bitcode(_) => None,
        }
    }
}

impl<'a> Build<'a> {
    pub fn new(job: &'a Job, runner: &'a Runner) -> Result<Build<'a>> {
        let (compiler, target) = (&job.compiler, &job.target);
        compiler.check_target(runner, target)?;
        let start = match &job.program {
            Program::Ir(module) => Start::Bitcode(module.bitcode()),
            Program::Source(source) => {
                let invocation = source.invocation(compiler, runner, target)?;
                Start::Source(invocation.with_debug_info(job.debug_info))
            }
            Program::Command(given) => Start::Source(given.clone().with_debug_info(job.debug_info)),
        };
        let mut build = Build {
            job,
            runner,
            start,
            directory: runner.work_directory()?,
            optimized: Mutex::default(),
            unoptimized: OnceLock::new(),
            diagnostics: OnceLock::new(),
            files_made: AtomicU32::new(0),
        };
        if let Program::Ir(module) = &job.program {
            build.start = build.start_from(module)?;
        }
        Ok(build)
    }

    fn start_from(&self, module: &ir::Module) -> Result<Start> {
        let (compiler, runner, target) = (&self.job.compiler, self.runner, &self.job.target);
        let mut path = module.bitcode();
        if module.needs_retargeting(target)? {
            let retargeted = self.file("retargeted.bc");
            if compiler.passes(runner).is_ok() {
                let pass = format!("wavefit-retarget<processor={}>", target.processor);
                runner.run(&mut self.opt(Some(&pass), [], &path, &retargeted)?)?;
            } else {
                module.retarget_as_text(compiler, runner, target, &retargeted)?;
            }
            path = retargeted;
        }
        if compiler.own.is_none() {
            return Ok(Start::Bitcode(path));
        }
        let skip = ["-Xclang", "-disable-llvm-passes"].map(OsString::from);
        let source = Source {
            language: Language::Ir,
            path,
            flags: Vec::from_iter(skip.into_iter().filter(|_| !self.job.optimize)),
        };
        source
            .invocation(compiler, runner, target)
            .map(Start::Source)
    }

    /// A new path for an intermediate file.
    pub fn file(&self, name: &str) -> PathBuf {
        let number = self.files_made.fetch_add(1, Ordering::Relaxed);
        self.directory.path().join(format!("{number}-{name}"))
    }

    /// The optimised bitcode, with LLVM's own promotion held to so many registers. Loading the
    /// plugin would change `-O2`, so this is the same with the passes and without.
    pub(super) fn optimized(&self, promotion_limit: Option<u32>) -> Result<PathBuf> {
        let mut made = self
            .optimized
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = made.get(&promotion_limit) {
            return Ok(path.clone());
        }
        // Without that option, the passes send the vectors that are over the gate back to memory.
        let limit = promotion_limit
            .filter(|_| self.job.compiler.can(Ability::LimitsPromotion))
            .map(|limit| format!("-amdgpu-promote-alloca-to-vector-max-regs={limit}"));
        let path = self.file("optimized.bc");
        let mut command = match &self.start {
            Start::Source(invocation) => {
                let mut clang = self.front_end(invocation, "-emit-llvm-bc", &path);
                clang.args(limit.iter().flat_map(|limit| ["-mllvm", limit]));
                clang
            }
            Start::Bitcode(input) if !self.job.optimize => return Ok(input.clone()),
            Start::Bitcode(input) => self.opt(None, limit.map(Into::into), input, &path)?,
        };
        let said = self.runner.run(&mut command)?.stderr;
        self.diagnostics.get_or_init(|| said);
        made.insert(promotion_limit, path.clone());
        Ok(path)
    }

    /// The IR as the front end leaves it, as text.
    pub(super) fn unoptimized(&self, invocation: &Invocation) -> Result<&str> {
        if let Some(text) = self.unoptimized.get() {
            return Ok(text);
        }
        let path = self.file("front.ll");
        let mut clang = self.front_end(invocation, "-emit-llvm", &path);
        self.runner.run(clang.arg("-disable-llvm-passes"))?;
        let text = files::read_text(&path)?;
        Ok(self.unoptimized.get_or_init(|| text))
    }

    /// The optimised code of these kernels and of all that could change how they compile, or else of all.
    pub fn part(&self, kernels: &[String]) -> Result<PathBuf> {
        match kernels {
            [] => self.optimized(None),
            _ => self.isolate(kernels, &self.optimized(None)?),
        }
    }

    /// Spares `opt -O2` the functions that have no bearing on these kernels.
    pub fn narrow(&mut self, kernels: &[String]) -> Result<()> {
        if let Start::Bitcode(input) = &self.start
            && self.job.optimize
        {
            self.start = Start::Bitcode(self.isolate(kernels, input)?);
        }
        Ok(())
    }

    fn isolate(&self, kernels: &[String], input: &Path) -> Result<PathBuf> {
        let (pass, part) = ("wavefit-isolate<sharers>", self.file("part.bc"));
        let keep = kernels.iter().map(|name| option("-wavefit-keep=", name));
        self.runner
            .run(&mut self.opt(Some(pass), keep, input, &part)?)?;
        Ok(part)
    }

    /// opt with the plugin and a pipeline of `passes`, or else with no plugin and `-O2`.
    pub(super) fn opt(
        &self,
        passes: Option<&str>,
        options: impl IntoIterator<Item = OsString>,
        input: &Path,
        output: &Path,
    ) -> Result<Command> {
        let mut opt = self.targeted("opt")?;
        match passes {
            Some(passes) => opt.args([
                option(
                    "-load-pass-plugin=",
                    &self.job.compiler.passes(self.runner)?.plugin,
                ),
                option("-passes=", passes),
            ]),
            None => opt.arg("-O2"),
        };
        opt.args(options).arg(input).arg("-o").arg(output);
        Ok(opt)
    }

    /// opt or llc, set up for the target.
    pub(super) fn targeted(&self, name: &str) -> Result<Command> {
        let (mut tool, target) = (self.job.compiler.tool(self.runner, name)?, &self.job.target);
        tool.args(matches!(self.start, Start::Bitcode(_)).then_some(TRIPLE));
        tool.arg(format!("-mcpu={}", target.processor));
        for feature in &target.features {
            let (name, sign) = feature.split_at(feature.len() - 1);
            tool.arg(format!("-mattr={sign}{name}"));
        }
        Ok(tool)
    }

    /// Compiles the source, and lists the files that this reads.
    pub(super) fn front_end(&self, clang: &Invocation, action: &str, output: &Path) -> Command {
        let mut command = clang.whole(action);
        if matches!(self.job.program, Program::Command(_)) && !clang.is_for_real {
            command.args(["-sys-header-deps", "-MT", "_", "-dependency-file"]);
            command.arg(self.dependency_file());
        }
        command.arg("-o").arg(output);
        command
    }

    pub(super) fn dependency_file(&self) -> PathBuf {
        self.directory.path().join("dependencies.d")
    }
}
