//! The regression check: a build against its baseline, or against another build.
//!
//! This file does the I/O. `identity` and `renamed` pair the kernels, `restate` makes each pair comparable,
//! `verdicts` holds it to the `policy`, `comparison` sums up, and `baseline` writes the figures that were accepted.

mod baseline;
mod comparison;
mod entry;
mod identity;
mod init;
mod policy;
mod renamed;
mod restate;
mod time;
mod verdicts;

use std::collections::BTreeSet;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

pub use comparison::{Comparison, Total};
pub use entry::{Entry, Observation, Outcome, Subject};
pub use init::init;
pub use policy::{Policy, Verdict};

use crate::discover::survey;
use crate::isa::Keep;
use crate::model::pressure::Code;
use crate::model::{Kernel, Report, Timing, saved};
use crate::report::{Built, Known, Purpose, denied, measure};
use crate::request::Request;
use crate::system::files;
use crate::text::count;

const POLICY_FILE: &str = "wavefit.toml";
const MOST_RUN_UNCHANGED: usize = 200;

/// There is nothing to compare with, until [`update`] is run.
#[derive(Debug, thiserror::Error)]
pub enum NoBaseline {
    #[error("{}: there is no such baseline; create it", .0.display())]
    Absent(PathBuf),
    #[error("{}: the baseline has none of the kernels asked for; add them", .0.display())]
    OtherKernels(PathBuf),
}

impl Policy {
    /// The file `named`; else `wavefit.toml` beside the baseline or in this directory; else the defaults.
    pub fn find(named: Option<&Path>, baseline: Option<&Path>) -> Result<Policy> {
        let beside_baseline = baseline.map(|baseline| baseline.with_file_name(POLICY_FILE));
        let mut usual = beside_baseline.into_iter().chain([POLICY_FILE.into()]);
        let found = usual.find(|path| path.is_symlink() || path.exists());
        let Some(path) = named.or(found.as_deref()) else {
            return Ok(Policy::default());
        };
        let policy = files::read_text(path).and_then(|text| Policy::parse(&text));
        policy.with_context(|| path.display().to_string())
    }
}

/// Holds the request's kernels to the baseline in a file.
pub fn check(request: &Request, baseline: &Path, policy: &Policy) -> Result<Comparison> {
    ensure!(baseline.exists(), NoBaseline::Absent(baseline.into()));
    let old = files::read_text(baseline).and_then(|text| saved::parse(&text));
    let mut old = old.with_context(|| baseline.display().to_string())?;
    // A budget needs each slowdown's line, which a baseline does not keep.
    let known = known(&old.kernels, |kernel| {
        policy
            .budgets
            .iter()
            .all(|each| each.without.is_empty() || !each.covers(kernel))
    });
    let mut new = measure(
        request,
        &request.paths,
        Purpose::Check(baseline),
        built(policy, &known),
    )?;
    old.keep_shipped();
    old.kernels.retain(|kernel| is_in_scope(request, kernel));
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
    // A bad baseline is refused before the long work.
    let known = known(&load()?.kernels, |_| true);
    let new = measure(
        request,
        &request.paths,
        Purpose::Check(baseline),
        built(policy, &known),
    );
    let is_complete = new.as_ref().is_ok_and(|new| new.errors.is_empty());
    if !is_complete {
        observer.note(&format!("{name} is left as it was"));
    }
    let mut new = new?;
    // Another run may be updating other kernels.
    let _lock = files::Lock::beside(baseline)?;
    let mut old = load()?;

    let in_scope = |kernel: &Kernel| is_in_scope(request, kernel);
    let mut kernels;
    (old.kernels, kernels) = mem::take(&mut old.kernels).into_iter().partition(in_scope);
    kernels.extend(
        baseline::portable(&new.kernels)
            .into_iter()
            .filter(in_scope),
    );
    narrow(request, &mut old, &mut new)?;
    let accepted = Comparison::new(&old, &new, policy, request);
    if !is_complete {
        return Ok(accepted);
    }

    files::replace(
        baseline,
        baseline::write(&new.toolchain, &kernels).as_bytes(),
    )?;
    observer.note(&format!(
        "wrote {} to {name}",
        count(kernels.len(), "kernel")
    ));
    if !old.kernels.is_empty() {
        observer.note(&format!("accepted: {}", accepted.headline()));
    }
    Ok(Comparison::new(&new, &new, policy, request))
}

/// Compares the request's kernels with those of an earlier build.
pub fn diff(request: &Request, old: &Path, policy: &Policy) -> Result<Comparison> {
    let (old, known) = ([old.to_owned()], unchanged(request, old));
    let old = measure(request, &old, Purpose::Diff, Built::All(&known));
    let (mut new, mut old) = (
        measure(request, &request.paths, Purpose::Diff, Built::All(&known))?,
        old?,
    );
    narrow(request, &mut old, &mut new)?;
    Ok(Comparison::new(&old, &new, policy, request))
}

fn built<'a>(policy: &Policy, known: &'a Known) -> Built<'a> {
    if policy.checks_time() {
        Built::All(known)
    } else {
        Built::Assembly
    }
}

fn known(kernels: &[Kernel], is_enough: impl Fn(&Kernel) -> bool) -> Known {
    let timings = kernels
        .iter()
        .filter(|kernel| is_enough(kernel))
        .filter_map(Kernel::timing);
    timings
        .filter_map(|timing| Some((timing.digest.clone()?, timing)))
        .collect()
}

/// Of two large libraries, the kernels that have the same code in both are not run.
fn unchanged(request: &Request, old: &Path) -> Known {
    let visit = |code: &Code, kernels: &mut [Kernel]| match code {
        Code::Object(bytes) => {
            crate::time::add_digests(request, bytes, &mut Vec::from_iter(kernels))
        }
        Code::Assembly(_) => Ok(()),
    };
    let digests = |paths: &[PathBuf]| {
        known(
            &survey(request, paths, Keep::Code(&visit)).unwrap_or_default(),
            |_| true,
        )
    };
    let mut same = if request.resources_only {
        Known::new()
    } else {
        digests(&[old.to_owned()])
    };
    if same.len() <= MOST_RUN_UNCHANGED {
        return Known::new();
    }
    let (new, skipped) = (digests(&request.paths), Arc::new(Timing::default()));
    same.retain(|digest, _| new.contains_key(digest));
    same.into_keys()
        .map(|digest| (digest, skipped.clone()))
        .collect()
}

/// What `--target` and `--kernel` leave out is neither judged nor updated.
fn is_in_scope(request: &Request, kernel: &Kernel) -> bool {
    kernel.target_id().is_among(&request.targets) && request.kernels.matches(kernel)
}

fn narrow(request: &Request, old: &mut Report, new: &mut Report) -> Result<()> {
    (request.kernels).filter([&mut old.kernels, &mut new.kernels])?;
    new.denied = denied(request, new);
    Ok(())
}

/// A damaged baseline is replaced, as long as all that this run does not measure can be kept.
fn load_for_update(request: &Request, baseline: &Path) -> Result<Report> {
    let text = baseline
        .exists()
        .then(|| files::read_text(baseline))
        .transpose()?
        .unwrap_or_default();
    if !saved::is_damaged(&text) {
        return saved::parse(&text);
    }
    if text.trim().is_empty() || request.targets.is_empty() && request.kernels.is_everything() {
        return Ok(Report::default());
    }
    let [ours, theirs] = baseline::sides_of_conflict(&text).map(|text| {
        let mut side = saved::parse(&text).ok()?;
        side.kernels.retain(|kernel| !is_in_scope(request, kernel));
        Some(side)
    });
    let text_of = |side: &Report| baseline::write(&BTreeSet::new(), &side.kernels);
    let agreed = ours.filter(|ours| theirs.is_some_and(|theirs| text_of(ours) == text_of(&theirs)));
    agreed.context(
        "it has a merge conflict or other damage among kernels that this run does not measure: \
         mend it, or update without --target and --kernel",
    )
}
