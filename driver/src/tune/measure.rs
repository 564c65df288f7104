//! Compiles kernels with settings. One compile measures many kernels, each with its own.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use amdgpu::message::Message;
use amdgpu::setting::MAX_GATE;
use amdgpu::tuning::{Entry, Subject, Tuning};
use anyhow::{Context, Result};

use super::moves::Hints;
use crate::model::tuning::in_words;
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::system::process::cpu_spent;
use crate::time::{self, Depth, Earlier};
use crate::toolchain::{Build, Compiled, Recipe, Trial};

pub struct Measured {
    pub kernel: Kernel,
    /// Loop-weighted instructions, with those of its callees.
    pub weight: f64,
}

/// A kernel as it is built with the passes and no settings.
pub struct Untuned {
    pub measured: Measured,
    pub subject: Subject,
    /// Whether the passes changed it, or a function that it calls.
    pub is_rewritten: bool,
    pub hints: Hints,
}

/// What the first build leaves for the search, besides its kernels.
pub struct FirstBuild {
    pub assembly: String,
    /// The CPU time after which a trial is given up.
    pub patience: Duration,
}

/// A setting can make llc very slow. A trial may take as long as so many untuned builds, and a
/// margin for small ones.
const PATIENCE_BUILDS: u32 = 4;
const PATIENCE_MARGIN: Duration = Duration::from_secs(5);

/// The kernels that are `wanted`, each with its timing.
pub fn kernels(
    request: &Request,
    compiled: &Compiled,
    wanted: impl Fn(&Kernel) -> bool,
    (earlier, depth): (Earlier, Depth),
) -> Result<Vec<Measured>> {
    let mut kernels = Vec::from_iter(
        compiled
            .report
            .kernels
            .iter()
            .filter(|it| wanted(it))
            .cloned(),
    );
    time::add_from_assembly(request, &compiled.assembly, &mut kernels, earlier, depth)?;
    let measured = |kernel: Kernel| Measured {
        weight: compiled.calls.weight(&kernel.name),
        kernel,
    };
    Ok(kernels.into_iter().map(measured).collect())
}

/// Builds the kernels in `only`, or all of them if it is empty. Returns those that are `wanted`, the
/// build, and its report.
pub fn untuned(
    request: &Request,
    build: &Build,
    only: &[String],
    wanted: impl Fn(&Kernel) -> bool,
) -> Result<(Vec<Untuned>, FirstBuild, Report)> {
    let recipe = Recipe {
        part: Some(build.part(only)?),
        tuning: Some(Tuning::default()),
        ..Recipe::default()
    };
    let start = cpu_spent();
    let mut compiled = build.run(&recipe)?;
    let patience = (cpu_spent() - start) * PATIENCE_BUILDS + PATIENCE_MARGIN;
    let (mut subjects, mut rewritten, mut arrays) =
        (HashMap::new(), HashSet::new(), HashMap::new());
    let mut with_arrays = HashSet::new();
    for message in compiled.messages.drain(..) {
        match message {
            Message::Subject(subject) => drop(subjects.insert(subject.kernel.clone(), subject)),
            Message::Rewrote(function) => drop(rewritten.insert(function)),
            Message::Finding(finding) if finding.is_warning() => {
                with_arrays.insert(finding.function.clone());
                let registers = finding.bytes.unwrap_or(0).div_ceil(4);
                if (u64::from(amdgpu::DEFAULT_MAX_ELEMENTS) + 1..=MAX_GATE.into())
                    .contains(&registers)
                {
                    let largest = arrays.entry(finding.function).or_insert(0);
                    *largest = (registers as u32).max(*largest);
                }
            }
            _ => {}
        }
    }
    let chosen = kernels(request, &compiled, wanted, (&|_| None, Depth::Detail))?.into_iter();
    let untuned = chosen.map(|measured| {
        let name = &measured.kernel.name;
        let reaches = |functions: &HashSet<String>| {
            compiled
                .calls
                .reachable(name)
                .iter()
                .any(|each| functions.contains(*each))
        };
        Ok(Untuned {
            subject: subjects
                .remove(name)
                .with_context(|| format!("the plugin did not see `{name}`"))?,
            is_rewritten: reaches(&rewritten),
            hints: Hints {
                has_array: reaches(&with_arrays),
                largest_array: arrays.get(name).copied(),
                callee_vgprs: compiled.calls.callee_vgprs(name),
            },
            measured,
        })
    });
    let untuned = untuned.collect::<Result<_>>()?;
    let assembly = compiled.assembly;
    Ok((untuned, FirstBuild { assembly, patience }, compiled.report))
}

/// Each entry's kernel, or `None` where its settings make the compiler fail or run far too long.
pub fn each(
    request: &Request,
    build: &Build,
    base: &Recipe,
    entries: &[Entry],
    timing: (Earlier, Depth),
) -> Result<Vec<Option<Measured>>> {
    let names = Vec::from_iter(entries.iter().map(|entry| entry.subject.kernel.clone()));
    let mut recipe = base.clone();
    recipe.kernels.clone_from(&names);
    recipe.tuning.insert(Tuning::default()).entries = entries.to_vec();
    let why = match build.try_out(&recipe)? {
        Trial::Built(compiled) => {
            let all =
                kernels(request, &compiled, |it| names.contains(&it.name), timing)?.into_iter();
            let mut all: HashMap<_, _> = all.map(|each| (each.kernel.name.clone(), each)).collect();
            return Ok(names.iter().map(|name| all.remove(name)).collect());
        }
        Trial::OutOfTime => "takes too long to compile",
        _ => "makes the compiler fail",
    };
    if let [entry] = entries {
        build.runner.observer.note(&format!(
            "{}: `{}` {why}, and is left out",
            names[0],
            in_words(&entry.settings)
        ));
        return Ok(vec![None]);
    }
    let (first, second) = entries.split_at(entries.len() / 2);
    let mut found = each(request, build, base, first, timing)?;
    found.extend(each(request, build, base, second, timing)?);
    Ok(found)
}
