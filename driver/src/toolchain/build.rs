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
use super::{DebugInfo, Invocation, Job, Language, Origin, Source, ir};
use crate::system::process::{Output, option};
use crate::system::{Runner, files};

pub struct Build<'a> {
    pub job: &'a Job,
    pub runner: &'a Runner,
    pub(super) start: Start,
    directory: TempDir,
    /// By the limit on LLVM's own promotion.
    optimized: Mutex<HashMap<Option<u32>, PathBuf>>,
    unoptimized: OnceLock<String>,
    has_launch_bounds: OnceLock<bool>,
    /// What the compiler said of the source.
    pub front_end_output: OnceLock<Output>,
    /// The warning, if variables had to be left out of the debug info.
    pub lost_debug_info: OnceLock<String>,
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
        let start = match &job.origin {
            Origin::Ir(module) => Start::Bitcode(module.bitcode()),
            Origin::Source(source) => {
                let invocation = source.invocation(compiler, runner, target)?;
                Start::Source(invocation.with_debug_info(job.debug_info))
            }
            Origin::Command(given) => Start::Source(given.clone().with_debug_info(job.debug_info)),
        };
        let mut build = Build {
            job,
            runner,
            start,
            directory: runner.work_directory()?,
            optimized: Mutex::default(),
            unoptimized: OnceLock::new(),
            has_launch_bounds: OnceLock::new(),
            front_end_output: OnceLock::new(),
            lost_debug_info: OnceLock::new(),
            files_made: AtomicU32::new(0),
        };
        if let Origin::Ir(module) = &job.origin {
            build.start = build.start_from(module)?;
        }
        let host_ir = build.file("host.bc");
        if let Start::Source(invocation) = &mut build.start
            && let Some(mut host) = invocation.take_host_ir_from(&host_ir)
        {
            runner.run(&mut host)?;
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

    pub fn has_host_code(&self) -> bool {
        self.start
            .invocation()
            .is_some_and(Invocation::has_host_code)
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
        match &self.start {
            Start::Source(invocation) => self.optimize_source(invocation, limit, &path)?,
            Start::Bitcode(input) if !self.job.optimize => return Ok(input.clone()),
            Start::Bitcode(input) => {
                (self.runner).run(&mut self.opt(None, limit.map(Into::into), input, &path)?)?;
            }
        }
        made.insert(promotion_limit, path.clone());
        Ok(path)
    }

    fn optimize_source(
        &self,
        invocation: &Invocation,
        limit: Option<String>,
        path: &Path,
    ) -> Result<()> {
        let compile = |invocation: &Invocation| {
            let mut clang = invocation.whole("-emit-llvm-bc");
            clang.args(limit.iter().flat_map(|limit| ["-mllvm", limit]));
            self.runner.run(clang.arg("-o").arg(path))
        };
        let output = compile(invocation)?;
        self.front_end_output.get_or_init(|| output);
        // AMD's fork describes variables in a form of its own, which upstream's opt cannot read.
        let is_fork = || {
            (self.job.compiler.passes(self.runner)).is_ok_and(|passes| !passes.loads_in_compiler)
        };
        let is_unreadable = || {
            let opt = self.opt(Some("verify"), [], path, &self.file("read.bc"));
            opt.and_then(|mut opt| self.runner.run(&mut opt)).is_err()
        };
        if invocation.has_debug_variables() && is_fork() && is_unreadable() {
            compile(&invocation.clone().with_debug_info(DebugInfo::OnlyLines))?;
            self.lost_debug_info.get_or_init(|| {
                let name = &self.job.compiler.name;
                format!("the GPU code's debug info has lines but no variables: the passes cannot read those of {name}")
            });
        }
        Ok(())
    }

    /// The IR as the front end leaves it, as text.
    pub(super) fn unoptimized(&self, invocation: &Invocation) -> Result<&str> {
        if let Some(text) = self.unoptimized.get() {
            return Ok(text);
        }
        let text = self.front_end(invocation, &[])?;
        Ok(self.unoptimized.get_or_init(|| text))
    }

    pub(super) fn front_end(&self, invocation: &Invocation, flags: &[&str]) -> Result<String> {
        let path = self.file("front.ll");
        let mut clang = invocation
            .clone()
            .with_debug_info(DebugInfo::OnlyLines)
            .whole("-emit-llvm");
        self.runner.run(
            clang
                .args(flags)
                .args(["-disable-llvm-passes", "-o"])
                .arg(&path),
        )?;
        files::read_text(&path)
    }

    /// The command that compiles it, unless it is IR.
    pub fn source(&self) -> Option<&Invocation> {
        self.start
            .invocation()
            .filter(|_| !matches!(self.job.origin, Origin::Ir(_)))
    }

    /// Whether its source can use `__launch_bounds__`, which is a macro of HIP's headers. IR may have come from one that can.
    pub fn has_launch_bounds(&self) -> bool {
        let has_macro = |clang: &Invocation| {
            let macros = self.runner.run(clang.whole("-E").args(["-dM", "-o", "-"]));
            macros.is_ok_and(|macros| macros.stdout.contains("#define __launch_bounds__"))
        };
        *self
            .has_launch_bounds
            .get_or_init(|| self.source().is_none_or(has_macro))
    }

    /// The same for any input.
    pub fn front_end_text(&self) -> Result<&str> {
        match (&self.start, self.unoptimized.get()) {
            (Start::Source(invocation), _) => self.unoptimized(invocation),
            (_, Some(text)) => Ok(text),
            (Start::Bitcode(input), None) => {
                let path = self.file("front.ll");
                ir::convert(&self.job.compiler, self.runner, input, &path)?;
                let text = files::read_text(&path)?;
                Ok(self.unoptimized.get_or_init(|| text))
            }
        }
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
}
