//! The inputs under some paths, from when built code is read until the jobs' results are in.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::forms::Covered;
use super::{Input, Kind, Planner, built, walk};
use crate::containers::Visitor;
use crate::model::application::Application;
use crate::model::{Failure, Kernel, Report, Target};
use crate::request::{NothingMeasured, Request};
use crate::store;
use crate::system::files;
use crate::toolchain::{Job, NotForAmdGpu};

pub struct Found<'a> {
    request: &'a Request,
    paths: &'a [PathBuf],
    inputs: Vec<Input>,
    /// What each input has given so far.
    parts: Vec<Report>,
    /// The paths that could not be opened.
    unopened: Report,
}

impl<'a> Found<'a> {
    /// Reads what is built, in parallel, and returns the jobs that build the rest.
    pub fn read(
        request: &'a Request,
        paths: &'a [PathBuf],
        baseline: Option<&Path>,
        visit: Option<Visitor>,
    ) -> (Found<'a>, Vec<Job>) {
        let (mut inputs, unopened) = match &request.build {
            Some(build) => walk::of_build(request, build, paths),
            None => walk::walk(request, paths, baseline),
        };
        // `out/*` also names the baselines that are kept there.
        if baseline.is_some() && inputs.len() > 1 {
            inputs.retain(|input| !is_baseline(input));
        }
        let needs_compiling = |input: &Input| matches!(input.kind, Kind::Source(_) | Kind::Ir);
        let step = request.runner.observer.progress("measuring", inputs.len());
        let read = |input| {
            let part = (!needs_compiling(input)).then(|| built::read(input, request, visit));
            step();
            part.map(|part| named(input, part)).unwrap_or_default()
        };
        let mut parts: Vec<Report> = inputs.par_iter().with_max_len(1).map(read).collect();

        let (covered, planner) = (Covered::new(&inputs, &parts), Planner::new(request));
        let pending = (inputs.par_iter().zip(&mut parts))
            .filter(|(input, _)| needs_compiling(input) && !covered.program(input));
        let jobs = pending.flat_map(|(input, part)| {
            planner.jobs(input).unwrap_or_else(|error| {
                *part = named(input, Err(error));
                Vec::new()
            })
        });
        let jobs = jobs.collect();
        let found = Found {
            request,
            paths,
            inputs,
            parts,
            unopened,
        };
        (found, jobs)
    }

    /// Runs the jobs, and puts their kernels and the built ones together, each kernel once.
    pub fn with<K: AsRef<Kernel> + AsMut<Kernel> + Send>(
        mut self,
        jobs: &[Job],
        run: impl Fn(&Job) -> Result<Report<K>> + Sync,
        of_built: impl Fn(Kernel) -> K,
    ) -> Result<Report<K>> {
        let (request, observer) = (self.request, &self.request.runner.observer);
        let step = observer.progress("compiling", jobs.len());
        let run = |job: &Job| {
            let result = run(job).with_context(|| format!("cannot compile for {}", job.target));
            step();
            result
        };
        // One job a task: their sizes differ too much to share them out in advance.
        let results: Vec<_> = jobs.par_iter().with_max_len(1).map(run).collect();
        drop(step);
        let convert = |part: Report| part.convert(|kernel| Some(of_built(kernel)));
        let mut parts = Vec::from_iter(self.parts.drain(..).map(convert));
        let names = self.inputs.iter().map(|input| &input.name);
        let positions: HashMap<&String, usize> = names.zip(0..).collect();
        for (job, mut result) in jobs.iter().zip(results) {
            let at = positions[&job.name];
            if let Ok(report) = &mut result {
                report.add_features_to_variants(&job.target);
            }
            parts[at].absorb(named(&self.inputs[at], result));
            // A broken source fails in the same way for every target.
            parts[at].errors.truncate(1);
        }
        let covered = Covered::new(&self.inputs, &parts);
        for (input, part) in self.inputs.iter().zip(&mut parts) {
            part.kernels
                .retain(|kernel| !covered.kernel(input, kernel.as_ref()));
        }
        self.drop_old_reports(&mut parts);

        let mut report = convert(self.unopened);
        let mut barren = Vec::new();
        for (input, mut part) in self.inputs.iter().zip(parts) {
            if part.kernels.is_empty()
                && part.errors.is_empty()
                && part.caveats.is_empty()
                && !input.discovered
            {
                barren.push(format!("{}: no kernel found", input.name));
            }
            (part.kernels).retain(|kernel| kernel.as_ref().target_id().is_among(&request.targets));
            if part.kernels.is_empty() {
                part.toolchain.clear();
            }
            report.absorb(part);
        }
        if report.errors.is_empty() {
            let paths = [self.paths, request.build.as_slice()].concat();
            let found = BTreeSet::from_iter(report.measured().map(Kernel::target_id));
            report
                .errors
                .extend(nothing_found(&found, &paths, &request.targets));
        }
        let barren = barren.iter().filter(|_| !report.kernels.is_empty());
        (barren.chain(&report.caveats)).for_each(|warning| observer.warning(warning));
        (report.errors.iter()).for_each(|failure| observer.error(&failure.to_string()));
        if report.kernels.is_empty() {
            return Err(NothingMeasured(report.errors).into());
        }
        if let Some(observed) = &request.launches.observed {
            report.application = Some(Application::of(observed, report.measured_mut().collect()));
        }
        Ok(report)
    }

    /// A saved report must not stand in for a build that is here to be measured, or was.
    fn drop_old_reports<K: AsRef<Kernel> + AsMut<Kernel>>(&self, parts: &mut [Report<K>]) {
        let pairs = self.inputs.iter().zip(parts);
        let (saved, fresh): (Vec<_>, Vec<_>) = pairs
            .filter(|(_, part)| !part.kernels.is_empty())
            .partition(|(input, _)| input.kind == Kind::Saved);
        if saved.is_empty() {
            return;
        }
        let fresh = Vec::from_iter(fresh.iter().map(|(input, _)| &input.path));
        let beside_fresh: HashSet<_> = fresh.iter().flat_map(directory_of).collect();
        let roots = Vec::from_iter(self.paths.iter().filter(|path| path.is_dir()));
        let real_roots = Vec::from_iter(roots.iter().flat_map(|root| root.canonicalize()));
        let is_searched = |directory: PathBuf| {
            beside_fresh.contains(&directory)
                || real_roots.iter().any(|root| directory.starts_with(root))
        };
        for (input, part) in saved {
            let shares_root = |root: &&PathBuf| {
                input.path.starts_with(root) && fresh.iter().any(|path| path.starts_with(root))
            };
            let files: HashSet<_> = part.measured().map(|kernel| &kernel.file).collect();
            let describes_here = files.iter().flat_map(directory_of).any(is_searched)
                && directory_of(&input.path).is_some_and(is_searched);
            if describes_here || input.discovered && roots.iter().any(shares_root) {
                let why = "it is a saved report, in a place where the build itself is measured";
                *part = Report::default();
                part.caveats
                    .insert(format!("{} is not read: {why}", input.name));
            }
        }
    }
}

fn directory_of(file: impl AsRef<Path>) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.parent()?.canonicalize().ok()
}

fn is_baseline(input: &Input) -> bool {
    let is_marked = |bytes: Cow<[u8]>| files::text(&bytes).contains(store::baseline::MARK);
    input.kind == Kind::Saved && input.bytes().is_ok_and(is_marked)
}

/// Gives kernels their file, and numbers those that nothing else tells apart.
fn named<K: AsRef<Kernel> + AsMut<Kernel>>(input: &Input, result: Result<Report<K>>) -> Report<K> {
    let mut report = match result {
        Ok(report) if input.kind == Kind::Saved => return report,
        Ok(report) => report,
        // A build directory is full of such files.
        Err(error) if input.discovered && error.is::<NotForAmdGpu>() => {
            return Report::default();
        }
        Err(error) if input.discovered && input.kind == Kind::Binary => {
            return Report::failed(&input.name, &walk::with_advice(error));
        }
        Err(error) => return Report::failed(&input.name, &error),
    };
    report.prefix_files(&input.name);
    let mut copies = HashMap::new();
    for kernel in report.measured_mut() {
        let key = [&kernel.file, &kernel.name, &kernel.target].map(String::clone);
        let count = copies.entry((key, kernel.variant.clone())).or_insert(0);
        *count += 1;
        if *count > 1 {
            kernel.add_to_variant(&format!("#{count}"));
        }
    }
    report
}

/// Measuring nothing must not look like measuring no fault.
fn nothing_found(
    found: &BTreeSet<Target>,
    paths: &[PathBuf],
    targets: &[Target],
) -> Option<Failure> {
    let absent = |target: &&Target| !found.iter().any(|built| built.agrees_with(target));
    let message = match targets.iter().find(absent) {
        Some(target) => format!("no kernel found for {target}"),
        None if found.is_empty() => "no kernel found".into(),
        None => return None,
    };
    let names: Vec<String> = paths.iter().map(|path| super::name_of(path)).collect();
    Some(Failure {
        file: names.join(", "),
        message,
    })
}
