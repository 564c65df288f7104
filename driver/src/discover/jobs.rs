//! Turns a source or IR file into jobs, one for each target.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail, ensure};

use super::{Input, Kind};
use crate::isa::binary;
use crate::model::Target;
use crate::request::Request;
use crate::toolchain::{Compiler, Job, Module, Program, Source};

const DEFAULT_PROCESSORS: [&str; 2] = ["gfx942", "gfx950"];

pub struct Planner<'a> {
    request: &'a Request,
    /// Looked for only when something needs compiling.
    compiler: OnceLock<Result<Arc<Compiler>>>,
}

impl<'a> Planner<'a> {
    pub fn new(request: &'a Request) -> Planner<'a> {
        let compiler = OnceLock::new();
        Planner { request, compiler }
    }

    /// For the targets asked for; else those that the input names; else the defaults. Never empty.
    pub fn jobs(&self, input: &Input) -> Result<Vec<Job>> {
        let Request { runner, .. } = self.request;
        let compiler = || match self
            .compiler
            .get_or_init(|| Compiler::find(runner).map(Arc::new))
        {
            Ok(compiler) => Ok(compiler.clone()),
            Err(error) => Err(anyhow!("{error:#}")),
        };
        let program = match input.kind {
            Kind::Ir => {
                let bytes = input.bytes()?;
                // A host object that was built with -flto is bitcode.
                let is_object = binary::is_named_like_binary(&input.name) || !input.discovered;
                let is_unlinked =
                    is_object && binary::is_bitcode(&bytes) && binary::embeds_gpu_code(&bytes);
                ensure!(!is_unlinked, binary::NOT_LINKED);
                let module = Module::load(&*compiler()?, runner, &bytes, &input.name)?;
                Program::Ir(Arc::new(module))
            }
            Kind::Source(language) => Program::Source(Source {
                language,
                path: input.path.clone(),
                flags: self.request.clang_flags.clone(),
                line_tables: true,
            }),
            _ => bail!("this is compiled already: give LLVM IR, or a HIP or OpenCL source"),
        };
        let mut requested = self.request.targets.clone();
        requested.sort();
        requested.dedup();
        let choices = [requested, program.targets()];
        let targets = choices.into_iter().find(|targets| !targets.is_empty());
        let job = |target| {
            Ok(Job {
                name: input.name.clone(),
                program: program.clone(),
                compiler: compiler()?,
                target,
                optimize: !self.request.no_opt,
                max_elements: self.request.max_elements,
                launches: self.request.launches.clone(),
            })
        };
        let defaults = || DEFAULT_PROCESSORS.map(Target::new).into();
        targets
            .unwrap_or_else(defaults)
            .into_iter()
            .map(job)
            .collect()
    }
}
