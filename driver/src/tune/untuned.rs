//! The first build: each kernel with the passes and no settings, and what that shows about it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::Message;
use amdgpu::setting::MAX_GATE;
use amdgpu::tuning::{Subject, Tuning};
use anyhow::{Context, Result, bail};

use super::limits::Limits;
use super::moves::{Hints, is_promising};
use crate::experiment::Experiment;
use crate::measure::{pressure, time};
use crate::model::{Kernel, Report};
use crate::system::process::cpu_spent;
use crate::toolchain::{Ending, Recipe};

/// A setting can make llc very slow. A trial may take as long as so many untuned builds, and a
/// margin for small ones.
const PATIENCE_BUILDS: u32 = 4;
const PATIENCE_MARGIN: Duration = Duration::from_secs(5);

pub struct Untuned {
    pub kernel: Kernel,
    pub subject: Subject,
    /// Whether the passes changed it, or a function that it calls.
    pub is_rewritten: bool,
    pub hints: Hints,
}

pub struct FirstBuild {
    pub chosen: Vec<Untuned>,
    /// It has the other kernels.
    pub report: Report,
    /// The CPU time after which a trial is given up.
    pub patience: Duration,
}

/// Builds the kernels in `only`, or all of them if it is empty.
pub fn build(
    experiment: &Experiment,
    limits: &Limits,
    only: &[String],
    is_chosen: impl Fn(&Kernel) -> bool,
) -> Result<FirstBuild> {
    let recipe = Recipe {
        part: Some(experiment.build.part(only)?),
        tuning: Some(Tuning::default()),
        ..Recipe::default()
    };
    let (start, runner) = (cpu_spent(), experiment.build.runner);
    let mut compiled = match experiment.compile(recipe)? {
        Ending::Built(compiled) => compiled,
        Ending::Failed(why) => bail!("{why}"),
        Ending::OutOfTime | Ending::SameAs(_) => bail!("there was no time for the first build"),
    };
    let patience = (cpu_spent() - start) * PATIENCE_BUILDS + PATIENCE_MARGIN;
    let (mut subjects, mut rewritten) = (HashMap::new(), HashSet::new());
    // By function, the registers that each array would take which the passes left in memory.
    let mut arrays: HashMap<String, Vec<u32>> = HashMap::new();
    for message in compiled.messages.drain(..) {
        match message {
            Message::Subject(subject) => drop(subjects.insert(subject.kernel.clone(), subject)),
            Message::Rewrote(function) => drop(rewritten.insert(function)),
            Message::Finding(finding) if finding.is_warning() => {
                let registers = u32::try_from(finding.bytes.unwrap_or(0).div_ceil(4));
                arrays
                    .entry(finding.function)
                    .or_default()
                    .extend(registers);
            }
            _ => {}
        }
    }
    let mut kernels = Vec::from_iter(
        compiled
            .report
            .kernels
            .extract_if(.., |kernel| is_chosen(kernel)),
    );
    time::add(runner, compiled.code(), &mut kernels);
    let promising = kernels
        .iter_mut()
        .filter(|kernel| is_promising(kernel, limits));
    pressure::add(runner, compiled.code(), &mut Vec::from_iter(promising))?;
    let untuned = |kernel: Kernel| {
        let (name, reached) = (&kernel.name, compiled.calls.reachable(&kernel.name));
        let over_the_gate = |size: &u32| (DEFAULT_MAX_ELEMENTS + 1..=MAX_GATE).contains(size);
        let own_arrays = arrays.get(name).into_iter().flatten().copied();
        let subject = subjects.remove(name);
        Ok(Untuned {
            subject: subject.with_context(|| format!("the plugin did not see `{name}`"))?,
            is_rewritten: reached.iter().any(|&name| rewritten.contains(name)),
            hints: Hints {
                has_array: reached.iter().any(|&name| arrays.contains_key(name)),
                largest_array: own_arrays.filter(over_the_gate).max(),
                callee_vgprs: compiled.calls.callee_vgprs(name),
            },
            kernel,
        })
    };
    Ok(FirstBuild {
        chosen: kernels.into_iter().map(untuned).collect::<Result<_>>()?,
        report: compiled.report,
        patience,
    })
}
