//! An input that wavefit compiles itself: IR, or a HIP or OpenCL source.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Input, Kind};
use crate::model::Target;
use crate::toolchain::{Build, Compiler, Language, Module};

const DEFAULT_PROCESSORS: [&str; 2] = ["gfx942", "gfx950"];

pub enum Program<'a> {
    Ir(Module),
    Source(Language, &'a Path, Vec<Target>),
}

impl<'a> Program<'a> {
    pub fn load(compiler: &Compiler, input: &'a Input) -> Result<Program<'a>> {
        match input.kind {
            Kind::Ir => Ok(Program::Ir(Module::load(
                compiler,
                &input.bytes()?,
                &input.name,
            )?)),
            Kind::Source(language) => Ok(Program::Source(
                language,
                &input.path,
                compiler.source_targets(),
            )),
            _ => bail!("this is compiled already: give LLVM IR, or a HIP or OpenCL source"),
        }
    }

    /// The targets asked for; else those that the input or clang's flags name; else the defaults. Never empty.
    pub fn targets(&self, requested: &[Target]) -> Vec<Target> {
        if !requested.is_empty() {
            return requested.to_vec();
        }
        let named = match self {
            Program::Ir(module) => Vec::from_iter(module.target()),
            Program::Source(_, _, targets) => targets.clone(),
        };
        if named.is_empty() {
            DEFAULT_PROCESSORS.map(Target::new).into()
        } else {
            named
        }
    }

    pub fn build<'b>(&'b self, compiler: &'b Compiler, target: &Target) -> Result<Build<'b>> {
        match self {
            Program::Ir(module) => Build::of_ir(compiler, module, target),
            Program::Source(language, path, _) => {
                Build::of_source(compiler, *language, path, target)
            }
        }
    }
}
