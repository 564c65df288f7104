//! Turns a source or IR file into jobs, one for each target.

use std::collections::hash_map::{self, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::database::Entry;
use super::{Input, Kind};
use crate::containers::binary;
use crate::model::Target;
use crate::request::Request;
use crate::toolchain::{Compiler, DriverPlan, Job, Module, NotClang, Origin, Source, WithPasses};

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

    /// For the targets asked for; else those that the input names; else the one that it was launched on; else the defaults.
    ///
    /// Only a file of a build can have none: it has those of its commands that were asked for.
    pub fn jobs(&self, input: &Input) -> Result<Vec<Job>> {
        if !input.commands.is_empty() {
            return self.jobs_of_build(input);
        }
        let origin = match input.kind {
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
                Origin::Ir(Arc::new(module))
            }
            Kind::Source(language) => Origin::Source(Source {
                language,
                path: input.path.clone(),
                flags: self.request.clang_flags.clone(),
            }),
            _ => bail!("this is compiled already: give LLVM IR, or a HIP or OpenCL source"),
        };
        let mut requested = self.request.targets.clone();
        requested.sort();
        requested.dedup();
        let observed = self
            .request
            .launches
            .observed
            .iter()
            .flat_map(|observed| &observed.processor);
        let launched = observed
            .map(|processor| Target::new(processor))
            .filter(|target| target.facts().is_some());
        let choices = [requested, origin.targets(), launched.collect()];
        let targets = choices.into_iter().find(|targets| !targets.is_empty());
        let targets = targets.unwrap_or_else(|| DEFAULT_PROCESSORS.map(Target::new).into());
        let compiler = self.compiler(None)?;
        Ok(Vec::from_iter(targets.into_iter().map(|target| {
            self.request
                .job(&input.name, origin.clone(), &compiler, target)
        })))
    }

    fn jobs_of_build(&self, input: &Input) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        let (request, runner) = (self.request, &self.request.runner);
        for Entry { line, .. } in &input.commands {
            let compiler = match self.compiler(Some(line.compiler.as_ref())) {
                // A host compiler whose flags only happen to mention a GPU.
                Err(error) if error.is::<NotClang>() && !line.is_surely_for_gpu() => continue,
                compiler => compiler?,
            };
            let mut line = line.clone();
            line.compiler = compiler.own.clone().map_or(line.compiler, Into::into);
            line.add(&request.clang_flags);
            let plan = DriverPlan::ask(runner, &line, &[])?;
            for invocation in plan.invocations()? {
                let target = invocation.target().context("its command names no GPU")?;
                let passes = line.launcher.clone().or(invocation.passes.clone());
                let is_guarded = line.launcher.is_some() || invocation.passes.is_none();
                let mut job =
                    request.job(&input.name, Origin::Command(invocation), &compiler, target);
                job.is_guarded = is_guarded;
                match passes {
                    Some(passes) => take_over(&mut job, passes),
                    None => job.ships_as_stock = !request.asks_for_passes(),
                }
                jobs.extend(job.target.is_among(&request.targets).then_some(job));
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
                (hash_map::Entry::Occupied(entry), _) => entry.get().clone(),
                (hash_map::Entry::Vacant(entry), runner) => {
                    let found = path
                        .map_or_else(|| Compiler::find(runner), |path| Compiler::at(path, runner));
                    entry.insert(found?.into()).clone()
                }
            },
        )
    }
}

/// What the request leaves open is as the build has it.
fn take_over(job: &mut Job, passes: WithPasses) {
    (job.max_elements, job.skipped) = (job.max_elements.or(passes.max_elements), passes.skipped);
    if let Some(path) = passes.tuning.filter(|_| job.tuning.is_none()) {
        // `tune` may be about to write it, so only a build with it can fail.
        match crate::store::read_tuning(&path) {
            Ok(tuning) => job.tuning = Some(tuning.into()),
            Err(error) => job.unreadable_tuning = Some(format!("{error:#}")),
        }
    }
}

/// For a command that looks at one target, unless the input names several.
pub fn without_spare_defaults(jobs: &mut Vec<Job>, request: &Request) {
    if request.targets.is_empty() {
        jobs.dedup_by(|later, first| later.name == first.name && first.origin.targets().is_empty());
    }
}
