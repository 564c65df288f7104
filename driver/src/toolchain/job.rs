//! A job: one program to build, for one target, with its own compiler and flags.

use std::sync::Arc;

use super::{Compiler, Module, Source};
use crate::model::{Launches, Target};

pub struct Job {
    /// The input's path, as reports show it.
    pub name: String,
    pub program: Program,
    pub compiler: Arc<Compiler>,
    pub target: Target,
    /// Whether IR gets `opt -O2` first.
    pub optimize: bool,
    /// The size gate, where it is not the default.
    pub max_elements: Option<u32>,
    pub launches: Launches,
}

impl Job {
    pub fn drop_line_tables(&mut self) {
        if let Program::Source(source) = &mut self.program {
            source.line_tables = false;
        }
    }
}

#[derive(Clone)]
pub enum Program {
    Ir(Arc<Module>),
    Source(Source),
}

impl Program {
    /// The targets that the IR, or the source's flags, name.
    pub fn targets(&self) -> Vec<Target> {
        match self {
            Program::Ir(module) => Vec::from_iter(module.target()),
            Program::Source(source) => source.targets(),
        }
    }
}
