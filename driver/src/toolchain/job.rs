//! A job: one program to build, for one target, with its own compiler and flags.

use std::sync::Arc;

use super::{Compiler, DebugInfo, Invocation, Module, Passes, Source};
use crate::model::{Launches, Target};
use crate::system::Runner;
use amdgpu::tuning::Tuning;

pub struct Job {
    /// The input's path, as reports show it.
    pub name: String,
    pub origin: Origin,
    pub compiler: Arc<Compiler>,
    pub target: Target,
    /// Whether IR gets `opt -O2` first.
    pub optimize: bool,
    pub debug_info: DebugInfo,
    /// The size gate, where it is not the default.
    pub max_elements: Option<u32>,
    pub launches: Launches,
    pub tuning: Option<Arc<Tuning>>,
    /// Why the tuning file that its build names cannot be read.
    pub unreadable_tuning: Option<String>,
    /// The kernels that its build keeps the passes out of.
    pub skipped: Vec<String>,
    /// Whether a kernel that the passes make worse is built as stock. Flags alone cannot see to that.
    pub is_guarded: bool,
    /// Whether that is judged by its launches, and not by the defaults.
    pub guards_by_launches: bool,
    /// Whether it is from a build that has no passes in it, and none were asked for.
    pub ships_as_stock: bool,
}

/// What a job starts from.
#[derive(Clone)]
pub enum Origin {
    Ir(Arc<Module>),
    Source(Source),
    /// A source with the command that a build has for it.
    Command(Invocation),
}

impl Origin {
    /// The targets that the IR, or the source's flags, name.
    pub fn targets(&self) -> Vec<Target> {
        match self {
            Origin::Ir(module) => Vec::from_iter(module.target()),
            Origin::Source(source) => source.targets(),
            Origin::Command(invocation) => Vec::from_iter(invocation.target()),
        }
    }
}

impl Job {
    /// The command of a build in which a linker generates the code.
    pub fn linked_later(&self) -> Option<&Invocation> {
        match &self.origin {
            Origin::Command(clang) if clang.emits_bitcode() && !clang.is_for_real => Some(clang),
            _ => None,
        }
    }

    /// Whether other files can change its code when they are linked.
    pub fn is_relocatable(&self) -> bool {
        matches!(&self.origin, Origin::Command(it) if it.has("-fgpu-rdc") || it.has("-fopenmp"))
    }

    /// Whether the plugin can join the code generator that the job's own build uses.
    pub fn hooks_code_generator(&self, runner: &Runner) -> bool {
        let links = |passes: &Passes| self.compiler.links_with(&passes.plugin, runner);
        self.compiler.shows_frames(runner)
            && (self.linked_later().is_none() || self.compiler.passes(runner).is_ok_and(links))
    }
}
