//! What a caller asks for: which files, which kernels, and how to build what is not built yet.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use amdgpu::tuning::Tuning;
use anyhow::{Result, ensure};
use wildmatch::WildMatch;

use crate::model::observed::Observed;
use crate::model::{Failure, Kernel, Launches, Report, Target};
use crate::system::Runner;
use crate::toolchain::{Compiler, DebugInfo, Job, Origin};

/// No input gave a kernel. The observer has been told of each cause.
#[derive(Debug, thiserror::Error)]
#[error("{}", Vec::from_iter(.0.iter().map(Failure::to_string)).join("\n"))]
pub struct NothingMeasured(pub Vec<Failure>);

/// The fields are the command's options of the same names. Work runs on the current rayon pool.
#[derive(Clone, Default)]
pub struct Request {
    /// Files and directories; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// A build directory with a `compile_commands.json`. `paths` then choose among its files.
    pub build: Option<PathBuf>,
    /// The clang to compile with, in place of the build's or wavefit's own LLVM.
    pub compiler: Option<PathBuf>,
    /// What to compile for, and what to keep of built code. Empty leaves it to each input.
    pub targets: Vec<Target>,
    pub kernels: Patterns,
    /// Files to leave out. A pattern covers a whole path, or its end from any `/` on.
    pub exclude: Patterns,
    pub launches: Launches,
    /// For `diff`: the recordings and traces of the earlier build, if they are others.
    pub old_launches: Option<Arc<Observed>>,
    /// Have a report look for slowdowns in built code too, which may need a disassembler.
    pub slowdowns: bool,
    /// Have an estimate also count each line's live registers.
    pub with_registers: bool,
    /// Do not count the instructions of code objects.
    pub resources_only: bool,
    /// Leave the passes out.
    pub stock: bool,
    /// The size gate.
    pub max_elements: Option<u32>,
    pub tuning: Option<Arc<Tuning>>,
    /// The file that `tuning` was read from, which a build is then made to depend on.
    pub tuning_path: Option<PathBuf>,
    /// Measure a build with the passes, though its commands have none.
    pub passes: bool,
    /// Fail if the passes leave an array in memory.
    pub deny: bool,
    /// Skip `opt -O2` for IR.
    pub no_opt: bool,
    pub clang_flags: Vec<OsString>,
    pub runner: Runner,
}

impl Request {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Request {
        Request {
            paths: paths.into_iter().map(Into::into).collect(),
            ..Request::default()
        }
    }

    pub(crate) fn job(
        &self,
        name: &str,
        origin: Origin,
        compiler: &Arc<Compiler>,
        target: Target,
    ) -> Job {
        Job {
            name: name.to_owned(),
            origin,
            compiler: compiler.clone(),
            target,
            optimize: !self.no_opt,
            debug_info: if self.launches.need_types() {
                DebugInfo::Full
            } else {
                DebugInfo::Lines
            },
            max_elements: self.max_elements,
            launches: self.launches.clone(),
            tuning: self.tuning.clone(),
            unreadable_tuning: None,
            skipped: Vec::new(),
            is_guarded: true,
            guards_by_launches: false,
            ships_as_stock: false,
        }
    }

    pub(crate) fn asks_for_passes(&self) -> bool {
        self.passes || self.deny || self.max_elements.is_some() || self.tuning.is_some()
    }

    /// What `--target` and `--kernel` leave out is not analysed, judged or updated.
    pub(crate) fn covers(&self, kernel: &Kernel) -> bool {
        kernel.target_id().is_among(&self.targets) && self.kernels.matches(kernel)
    }

    /// The findings that `--deny` refuses. The observer is told of each.
    pub(crate) fn denied(&self, report: &Report) -> Vec<String> {
        let denied = Vec::from_iter(report.warnings().into_iter().filter(|_| self.deny));
        for finding in &denied {
            self.runner.observer.error(&format!("denied: {finding}"));
        }
        denied
    }

    /// Drops each kernel for which there is a reason, and records that as an error of its file.
    pub(crate) fn refuse<K>(
        &self,
        report: &mut Report<K>,
        reason: impl Fn(&K) -> Option<&str>,
    ) -> Result<()>
    where
        K: AsRef<Kernel>,
    {
        let mut reasons = BTreeMap::new();
        for kernel in report
            .kernels
            .extract_if(.., |found| reason(found).is_some())
        {
            let (file, message) = (kernel.as_ref().file.clone(), reason(&kernel));
            reasons.insert(file, message.unwrap_or_default().to_owned());
        }
        for (file, message) in reasons {
            self.runner.observer.error(&format!("{file}: {message}"));
            report.errors.push(Failure { file, message });
        }
        ensure!(
            !report.kernels.is_empty(),
            NothingMeasured(report.errors.clone())
        );
        Ok(())
    }

    pub(crate) fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let is_named = |end| self.exclude.0.iter().any(|pattern| pattern.matches(end));
        ends.chain([&*path]).any(is_named)
    }
}

/// Patterns with `*` and `?` for the names of kernels or files.
#[derive(Clone, Default)]
pub struct Patterns(Vec<WildMatch>);

impl Patterns {
    pub fn new(patterns: &[impl AsRef<str>]) -> Patterns {
        let pattern = |text: &_| WildMatch::new(AsRef::as_ref(text));
        Patterns(patterns.iter().map(pattern).collect())
    }

    pub fn extend(&mut self, other: Patterns) {
        self.0.extend(other.0);
    }

    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(WildMatch::to_string)
    }

    /// With no pattern, all kernels are chosen.
    pub fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, kernel: &Kernel) -> bool {
        self.is_everything() || self.0.iter().any(|pattern| kernel.matches(pattern))
    }

    pub(crate) fn choose<'a>(&self, kernels: &'a mut [Kernel]) -> Vec<&'a mut Kernel> {
        Vec::from_iter(kernels.iter_mut().filter(|kernel| self.matches(kernel)))
    }

    /// Drops the kernels that are not chosen. It is an error if that leaves none at all.
    pub(crate) fn filter<K: AsRef<Kernel>, const N: usize>(
        &self,
        mut lists: [&mut Vec<K>; N],
    ) -> Result<()> {
        for kernels in &mut lists {
            kernels.retain(|kernel| self.matches(kernel.as_ref()));
        }
        ensure!(
            self.is_everything() || lists.iter().any(|kernels| !kernels.is_empty()),
            "no kernel matches `{}`; a pattern covers the whole name, so `*gemm*` finds a part",
            Vec::from_iter(self.texts()).join("` or `")
        );
        Ok(())
    }
}
