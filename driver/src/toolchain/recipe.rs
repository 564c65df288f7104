//! What to build, as a value. [`Build::run`](super::Build::run) builds it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use amdgpu::tuning::Tuning;
use anyhow::{Result, bail};

use super::{Job, Origin};
use crate::model::{Edit, Edits};

/// What -O2 would make of an edit, without the inliner: alone in its module, a kernel would
/// swallow callees that it shares with other kernels in the real build.
const CLEAN_UP: &str = "function(infer-address-spaces,sroa,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-unroll-full),sroa,\
    amdgpu-promote-alloca-to-vector,gvn,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg)";

/// The default is every kernel, as its compiler builds it by itself.
#[derive(Clone, Default)]
pub struct Recipe {
    /// Optimised IR to start from, in place of the job's.
    pub part: Option<PathBuf>,
    /// The symbols of the kernels to build. With none, all are built.
    pub kernels: Vec<String>,
    /// For each of those kernels.
    pub edits: Edits,
    /// For LLVM itself, as after `-mllvm`.
    pub llvm_options: Vec<String>,
    /// Settings for single kernels. They bring the passes with them.
    pub tuning: Option<Tuning>,
    /// Kernels that are better without the passes, and so are left alone with all that they call.
    pub worse: Vec<String>,
    pub watch: Watch,
    /// Whether a source's debug info is cut down to lines.
    pub has_only_lines: bool,
    /// Whether the machine verifier runs, which takes as long as the rest.
    pub verifies: bool,
    /// Whether a source is built in one step, just as in the user's own build. That takes no edits.
    pub in_one_step: bool,
    pub form: Output,
    /// The CPU time that all its steps together may take.
    pub cpu_limit: Option<Duration>,
}

/// What to learn from the compiler besides the code. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Watch {
    #[default]
    Nothing,
    Frames,
    /// The variables that stay in memory, and why.
    Objects,
}

/// What [`compile`](crate::compile()) delivers.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Output {
    /// LLVM IR as text.
    Listing,
    Bitcode,
    #[default]
    Assembly,
    Object,
    CodeObject,
}

impl Output {
    /// The form that a file's extension stands for. `-` is assembly.
    pub fn of(output: &Path) -> Result<Output> {
        Ok(match output.extension().and_then(|text| text.to_str()) {
            Some("ll") => Output::Listing,
            Some("bc") => Output::Bitcode,
            Some("s") => Output::Assembly,
            Some("o") => Output::Object,
            Some("hsaco" | "co") => Output::CodeObject,
            None if output == Path::new("-") => Output::Assembly,
            _ => bail!(
                "{}: the output's extension must be .ll, .bc, .s, .o or .hsaco",
                output.display()
            ),
        })
    }
}

impl Recipe {
    /// IR may come from anywhere, so llc verifies what it makes of that.
    pub fn stock(job: &Job) -> Recipe {
        Recipe {
            verifies: matches!(job.origin, Origin::Ir(_)) && job.compiler.own.is_none(),
            ..Recipe::default()
        }
    }

    /// With the job's gate and tuning.
    pub fn with_passes(job: &Job) -> Recipe {
        Recipe {
            edits: [job.max_elements.map_or(Edit::Passes, Edit::Gate)].into(),
            tuning: job.tuning.as_deref().cloned(),
            verifies: true,
            ..Recipe::default()
        }
    }

    pub(super) fn gate(&self) -> Option<u32> {
        self.edits.iter().find_map(|edit| match edit {
            Edit::Gate(gate) => Some(*gate),
            _ => None,
        })
    }

    pub(super) fn has_passes(&self) -> bool {
        self.edits.iter().any(Edit::brings_passes) || self.tuning.is_some()
    }

    /// wavefit's passes as opt names them, if they run.
    pub(super) fn passes(&self) -> Option<String> {
        let gate = self.gate().map(|gate| format!("<max-elements={gate}>"));
        (self.has_passes()).then(|| format!("wavefit{}", gate.unwrap_or_default()))
    }

    /// The stages that come before those: choosing the kernels, and editing them as their author would.
    pub(super) fn preparation(&self) -> Vec<String> {
        let parameter = |edit: &Edit| match edit {
            Edit::WavesPerEu(waves) => Some(format!("waves={waves}")),
            Edit::LaunchBound(threads) => Some(format!("threads={threads}")),
            Edit::UnrollIndexing => Some("unroll".into()),
            Edit::DropVolatile => Some("drop-volatile".into()),
            _ => None,
        };
        let parameters = Vec::from_iter(self.edits.iter().filter_map(parameter)).join(";");
        let (has, inlines) = (
            |edit| self.edits.contains(&edit),
            !self.inlined().is_empty(),
        );
        let stages = [
            (!self.kernels.is_empty()).then(|| "wavefit-isolate".into()),
            (self.watch == Watch::Objects).then(|| "function(wavefit-inventory)".into()),
            inlines.then(|| format!("forceattrs,always-inline,wavefit-isolate,{CLEAN_UP}")),
            (!parameters.is_empty()).then(|| format!("function(wavefit-trial<{parameters}>)")),
            (has(Edit::UnrollIndexing) || has(Edit::DropVolatile)).then(|| CLEAN_UP.into()),
        ];
        stages.into_iter().flatten().collect()
    }

    fn inlined(&self) -> &[String] {
        let callees = self.edits.iter().find_map(|edit| match edit {
            Edit::Inline(callees) => Some(&callees[..]),
            _ => None,
        });
        callees.unwrap_or_default()
    }

    /// The options with which LLVM's `forceattrs` prepares for inlining.
    pub(super) fn forced_attributes(&self) -> impl Iterator<Item = String> {
        self.inlined().iter().flat_map(|callee| {
            [
                format!("-force-remove-attribute={callee}:noinline"),
                format!("-force-remove-attribute={callee}:optnone"),
                format!("-force-attribute={callee}:alwaysinline"),
            ]
        })
    }
}
