//! A job: one program to build, for one target, with its own compiler and flags.

use std::sync::Arc;

use super::{Compiler, DebugInfo, Invocation, Module, Source, TuningFile};
use crate::model::{Launches, Target};

pub struct Job {
    /// The input's path, as reports show it.
    pub name: String,
    pub program: Program,
    pub compiler: Arc<Compiler>,
    pub target: Target,
    /// Whether IR gets `opt -O2` first.
    pub optimize: bool,
    pub debug_info: DebugInfo,
    /// The size gate, where it is not the default.
    pub max_elements: Option<u32>,
    pub launches: Launches,
    pub tuning: Option<Arc<TuningFile>>,
}

#[derive(Clone)]
pub enum Program {
    Ir(Arc<Module>),
    Source(Source),
    /// A source with the command that a build has for it.
    Command(Invocation),
}

impl Program {
    /// The targets that the IR, or the source's flags, name.
    pub fn targets(&self) -> Vec<Target> {
        match self {
            Program::Ir(module) => Vec::from_iter(module.target()),
            Program::Source(source) => source.targets(),
            Program::Command(invocation) => Vec::from_iter(invocation.target()),
        }
    }
}
