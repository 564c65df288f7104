//! Turns a source or IR file into jobs, one for each target.

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail, ensure};

use super::{Input, Kind};
use crate::isa::binary;
use crate::model::Target;
use crate::request::Request;
use crate::toolchain::{Compiler, Job, Module, NotClang, Program, Source, invocation};

const DEFAULT_PROCESSORS: [&str; 2] = ["gfx942", "gfx950"];

pub struct Planner<'a> {
    request: &'a Request,
    /// Each is looked for only when something needs it. `None` stands for wavefit's own LLVM.
    compilers: Mutex<HashMap<Option<PathBuf>, Arc<Compiler>>>,
}

impl<'a> Planner<'a> {
    pub fn new(request: &'a Request) -> Planner<'a> {
        let compilers = Mutex::default();
        Planner { request, compilers }
    }

    /// For the targets asked for; else those that the input names; else the defaults.
    ///
    /// Only a file of a build can have none: it has those of its commands that were asked for.
    pub fn jobs(&self, input: &Input) -> Result<Vec<Job>> {
        if !input.commands.is_empty() {
            return self.jobs_of_build(input);
        }
        let program = match input.kind {
            Kind::Ir => {
                let bytes = input.bytes()?;
                // A host object that was built with -flto is bitcode.
                let is_object = binary::is_named_like_binary(&input.name) || !input.discovered;
                let is_unlinked =
                    is_object && binary::is_bitcode(&bytes) && binary::embeds_gpu_code(&bytes);
                ensure!(!is_unlinked, binary::NOT_LINKED);
                let module = Module::load(
                    &*self.compiler(None)?,
                    &self.request.runner,
                    &bytes,
                    &input.name,
                )?;
                Program::Ir(Arc::new(module))
            }
            Kind::Source(language) => Program::Source(Source {
                language,
                path: input.path.clone(),
                flags: self.request.clang_flags.clone(),
            }),
            _ => bail!("this is compiled already: give LLVM IR, or a HIP or OpenCL source"),
        };
        let mut requested = self.request.targets.clone();
        requested.sort();
        requested.dedup();
        let choices = [requested, program.targets()];
        let targets = choices.into_iter().find(|targets| !targets.is_empty());
        let targets = targets.unwrap_or_else(|| DEFAULT_PROCESSORS.map(Target::new).into());
        let compiler = self.compiler(None)?;
        Ok(Vec::from_iter(targets.into_iter().map(|target| {
            self.request
                .job(&input.name, program.clone(), &compiler, target)
        })))
    }

    fn jobs_of_build(&self, input: &Input) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for entry in &input.commands {
            let compiler = match self.compiler(Some(&entry.compiler)) {
                // A host compiler whose flags only happen to mention a GPU.
                Err(error) if error.is::<NotClang>() => continue,
                compiler => compiler?,
            };
            let mut command = entry.command(compiler.own.as_ref().unwrap_or(&entry.compiler));
            command.args(&self.request.clang_flags);
            for invocation in invocation::ask_driver(&self.request.runner, &command, &[])? {
                let target = invocation.target();
                let target = target.filter(|target| target.is_among(&self.request.targets));
                jobs.extend(target.map(|target| {
                    self.request
                        .job(&input.name, Program::Command(invocation), &compiler, target)
                }));
            }
        }
        Ok(jobs)
    }

    /// The one that was asked for, else the build's, else wavefit's.
    fn compiler(&self, of_build: Option<&Path>) -> Result<Arc<Compiler>> {
        let path = self.request.compiler.as_deref().or(of_build);
        let mut known = (self.compilers.lock()).unwrap_or_else(PoisonError::into_inner);
        Ok(
            match (known.entry(path.map(Path::to_owned)), &self.request.runner) {
                (Entry::Occupied(entry), _) => entry.get().clone(),
                (Entry::Vacant(entry), runner) => {
                    let found =
                        path.map_or_else(|| Compiler::find(runner), |it| Compiler::at(it, runner));
                    entry.insert(found?.into()).clone()
                }
            },
        )
    }
}
