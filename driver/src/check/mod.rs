//! The regression check: a build against its baseline, or against another build.
//!
//! This file does the I/O. `identity` and `renamed` pair the kernels, `verdicts` holds each pair to the
//! `policy`, and `comparison` sums up.

mod comparison;
mod identity;
mod policy;
mod renamed;
#[cfg(test)]
mod tests;
mod verdicts;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use comparison::{Comparison, Total, TotalTime};
pub use policy::Policy;

use crate::containers::{MachineCode, Visitor};
use crate::discover::survey;
use crate::measure::{Scope, launches, measure, time};
use crate::model::{Kernel, Report, Time};
use crate::request::Request;
use crate::store::{self, StoredKernel, StoredReport, baseline};
use crate::system::files;
use crate::text::count;

const MOST_RUN_UNCHANGED: usize = 200;

/// There is nothing to compare with, until [`update`] is run.
#[derive(Debug, thiserror::Error)]
pub enum NoBaseline {
    #[error("{}: there is no such baseline; create it", .0.display())]
    Absent(PathBuf),
    #[error("{}: the baseline has none of the kernels asked for; add them", .0.display())]
    OtherKernels(PathBuf),
}

/// Holds the request's kernels to the baseline in a file.
pub fn check(request: &Request, baseline: &Path, policy: &Policy) -> Result<Comparison> {
    ensure!(baseline.exists(), NoBaseline::Absent(baseline.into()));
    let old = files::read_text(baseline).and_then(|text| store::read(&text));
    let mut old = old.with_context(|| baseline.display().to_string())?;
    old.kernels.retain(|kernel| request.covers(kernel));
    let mut scope = scope(request, Some(baseline));
    // Against a baseline with no estimates, a large library would be run for nothing.
    scope.time &= policy.saves_time || old.measured().any(|kernel| kernel.estimate().is_some());
    scope.known = known(&old, policy);
    let mut new = measure_new(request, &scope, &old, policy)?;
    narrow(request, &mut old, &mut new)?;
    ensure!(
        !old.kernels.is_empty(),
        NoBaseline::OtherKernels(baseline.into())
    );
    Ok(Comparison::new(&old, &new, policy, request))
}

/// Writes the present figures to the baseline, unless some could not be measured.
///
/// Budgets do not move with the baseline, so the result can still fail.
pub fn update(request: &Request, baseline: &Path, policy: &Policy) -> Result<Comparison> {
    let (observer, name) = (&request.runner.observer, baseline.display());
    let load = || load_for_update(request, baseline).with_context(|| name.to_string());
    let mut scope = scope(request, Some(baseline));
    // A bad baseline is refused before the long work.
    let (before, _) = load()?;
    scope.known = known(&before, policy);
    let new = measure_new(request, &scope, &before, policy);
    let is_complete = new.as_ref().is_ok_and(|new| new.errors.is_empty());
    if !is_complete {
        observer.note(&format!("{name} is left as it was"));
    }
    let mut new = new?;
    // Another run may be updating other kernels.
    let _lock = files::Lock::beside(baseline)?;
    let (mut old, mut kernels) = load()?;
    let files = identity::portable_paths(&new.kernels);
    for (kernel, file) in new
        .measured()
        .zip(files)
        .filter(|(kernel, _)| request.covers(kernel))
    {
        let stored = StoredKernel::of(kernel);
        kernels.push(StoredKernel { file, ..stored });
    }
    narrow(request, &mut old, &mut new)?;
    let accepted = Comparison::new(&old, &new, policy, request);
    if !is_complete {
        return Ok(accepted);
    }
    for entry in &accepted.entries {
        let had_estimate = entry.old.iter().any(|old| old.estimate().is_some());
        match &entry.kernel.time {
            Time::NoDisassembler(_) if !had_estimate => {}
            Time::Unread(why) | Time::NoDisassembler(why) => bail!(
                "{name} is left as it was, since it would lack estimates (--resources-only does without): {why}"
            ),
            _ => {}
        }
    }
    let text = baseline::write(&new.toolchain, &kernels);
    files::replace(baseline, text.as_bytes())?;
    let written = count(kernels.len(), "kernel");
    observer.note(&format!("wrote {written} to {name}"));
    if !old.kernels.is_empty() {
        observer.note(&format!("accepted: {}", accepted.headline()));
    }
    Ok(Comparison::new(&new, &new, policy, request))
}

/// Writes a first baseline, and the default policy beside it unless a check would find one. Nothing is overwritten.
pub fn init(request: &Request, baseline: &Path) -> Result<Comparison> {
    let (observer, name) = (&request.runner.observer, baseline.display());
    ensure!(
        !baseline.exists(),
        "{name} exists already; `wavefit check --update` renews it"
    );
    let first = update(request, baseline, &Policy::default())?;
    let reasons = first.entries.iter().map(|entry| entry.kernel.no_estimate());
    if let reasons @ [why, ..] = &Vec::from_iter(reasons.flatten())[..] {
        let kernels = count(reasons.len(), "kernel");
        observer.note(&format!(
            "{kernels} will be checked for resources only, and not for slowdowns: {why}"
        ));
    }
    if let Some(path) = Policy::usual_path(Some(baseline)) {
        observer.note(&format!("{} is left as it is", path.display()));
    } else if baseline.exists() {
        let path = baseline.with_file_name(policy::FILE_NAME);
        files::replace(&path, policy::DEFAULT.as_bytes())?;
        observer.note(&format!("wrote {}", path.display()));
    }
    Ok(first)
}

/// Compares the request's kernels with those of an earlier build.
pub fn diff(request: &Request, old: &Path, policy: &Policy) -> Result<Comparison> {
    let (old, mut scope) = ([old.to_owned()], scope(request, None));
    let mut earlier = request.clone();
    earlier.launches.observed = request.old_launches.clone().or(earlier.launches.observed);
    if request.old_launches.is_none()
        && request
            .launches
            .observed
            .as_ref()
            .is_some_and(|observed| observed.recordings > 1)
    {
        request.runner.observer.note(
            "the recordings add up, on both sides; --old-launches gives the earlier build its own",
        );
    }
    if scope.time {
        scope.known = unchanged([&earlier, request], &old);
    }
    let mut old = measure(&earlier, &old, &scope)?;
    let mut new = measure_new(request, &scope, &old, policy)?;
    narrow(request, &mut old, &mut new)?;
    Ok(Comparison::new(&old, &new, policy, request))
}

/// A launch follows a kernel to its new name. That name is known only once it is measured, so it is then measured again.
fn measure_new(request: &Request, scope: &Scope, old: &Report, policy: &Policy) -> Result<Report> {
    let mut new = measure(request, &request.paths, scope)?;
    let mut following = request.clone();
    let pairs = (!request.launches.rules.is_empty()).then(|| comparison::pairs(old, &new, policy));
    for (before, after) in pairs
        .into_iter()
        .flatten()
        .filter_map(|(old, new)| old.zip(new))
    {
        following
            .launches
            .rules
            .extend(request.launches.rules_after_renaming(before, after));
    }
    if following.launches.rules.len() > request.launches.rules.len() {
        new = measure(&following, &request.paths, scope)?;
    }
    launches::verify(&following, new.measured())?;
    Ok(new)
}

fn scope<'a>(request: &Request, baseline: Option<&'a Path>) -> Scope<'a> {
    Scope {
        time: !request.resources_only,
        baseline,
        ..Scope::default()
    }
}

/// The baseline's estimates that still hold for unchanged code.
fn known(old: &Report, policy: &Policy) -> HashMap<String, Time> {
    let is_enough = |kernel: &&Kernel| {
        // A budget needs each slowdown's line, which a baseline does not keep.
        let mut budgets = policy.budgets.iter();
        let needs_lines = budgets.any(|budget| !budget.without.is_empty() && budget.covers(kernel));
        !needs_lines && kernel.estimate().map(|old| old.model) == Some(estimate::MODEL)
    };
    let entry = |kernel: &Kernel| Some((kernel.digest.clone()?, kernel.time.clone()));
    old.measured().filter(is_enough).filter_map(entry).collect()
}

/// Of two large libraries, the kernels that have the same code in both are not run.
fn unchanged([earlier, request]: [&Request; 2], old: &[PathBuf]) -> HashMap<String, Time> {
    let visit: Visitor = &|code, kernels| match code {
        MachineCode::Object(bytes) => time::add_digests(bytes, &mut Vec::from_iter(kernels)),
        MachineCode::Assembly(_) => Ok(()),
    };
    let digests = |request, paths| {
        let kernels = survey(request, paths, Some(visit))
            .unwrap_or_default()
            .into_iter();
        // The total needs all that are launched.
        BTreeSet::from_iter(
            kernels
                .filter(|kernel| kernel.usage.is_none())
                .filter_map(|kernel| kernel.digest),
        )
    };
    let before = digests(earlier, old);
    if before.len() <= MOST_RUN_UNCHANGED {
        return HashMap::new();
    }
    let same = &before & &digests(request, &request.paths);
    HashMap::from_iter(same.into_iter().map(|digest| (digest, Time::NotAsked)))
}

fn narrow(request: &Request, old: &mut Report, new: &mut Report) -> Result<()> {
    (request.kernels).filter([&mut old.kernels, &mut new.kernels])?;
    new.denied = request.denied(new);
    Ok(())
}

/// The kernels that this run replaces, and those that it keeps as they are stored.
///
/// A damaged baseline is replaced, as long as all that this run does not measure can be kept.
fn load_for_update(request: &Request, path: &Path) -> Result<(Report, Vec<StoredKernel>)> {
    let text = path.exists().then(|| files::read_text(path)).transpose()?;
    let text = text.unwrap_or_default();
    let split = |text: &str| {
        let mut stored: StoredReport = store::parse(text)?;
        let is_kept = |kernel: &mut StoredKernel| !request.covers(&kernel.clone().open());
        let kept = Vec::from_iter(stored.kernels.extract_if(.., is_kept));
        anyhow::Ok((stored.open(), kept))
    };
    if !store::is_damaged(&text) {
        return split(&text);
    }
    if text.trim().is_empty() || request.targets.is_empty() && request.kernels.is_everything() {
        return Ok(Default::default());
    }
    let text_of = |kept| baseline::write(&BTreeSet::new(), kept);
    match baseline::sides_of_conflict(&text).map(|side| split(&side)) {
        [Ok((_, ours)), Ok((_, theirs))] if text_of(&ours) == text_of(&theirs) => {
            Ok((Report::default(), ours.clone()))
        }
        _ => bail!(
            "it has a merge conflict or other damage among kernels that this run does not measure: \
             mend it, or update without --target and --kernel"
        ),
    }
}
