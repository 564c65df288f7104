//! Compiles kernels with settings. One compile measures many kernels, each with its own.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use amdgpu::message::Message;
use amdgpu::tuning::{Entry, Subject, Tuning};
use anyhow::{Context, Result};

use super::search::Hints;
use crate::isa::loop_weighted;
use crate::model::tuning::in_words;
use crate::model::{Kernel, Report};
use crate::system::process::{ToolError, cpu_spent};
use crate::toolchain::{Build, Compiled};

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

/// No larger array leaves room for anything else.
const MAX_GATE: u64 = 256;

/// A setting can make llc very slow. A trial may take as long as so many untuned builds, and a
/// margin for small ones.
const PATIENCE_BUILDS: u32 = 4;
const PATIENCE_MARGIN: Duration = Duration::from_secs(5);

pub fn kernels(compiled: &Compiled) -> Vec<Measured> {
    let weights = loop_weighted(&compiled.assembly);
    let measured = |kernel: &Kernel| Measured {
        kernel: kernel.clone(),
        weight: (compiled.calls.reachable(&kernel.name).iter())
            .filter_map(|name| weights.get(name))
            .sum(),
    };
    compiled.report.kernels.iter().map(measured).collect()
}

/// The kernels in `only`, or all of them if it is empty; the build that they came from, and its report.
pub fn untuned(build: &Build, only: &[&str]) -> Result<(Vec<Untuned>, FirstBuild, Report)> {
    let optimized = match only {
        [] => build.optimized()?.to_owned(),
        _ => build.part(only)?,
    };
    let start = cpu_spent();
    let (compiled, messages) =
        build.tuned(&optimized, &[], &Tuning::default(), false, Duration::MAX)?;
    let patience = (cpu_spent() - start) * PATIENCE_BUILDS + PATIENCE_MARGIN;
    let (mut subjects, mut rewritten, mut arrays) =
        (HashMap::new(), HashSet::new(), HashMap::new());
    for message in messages {
        match message {
            Message::Subject(subject) => drop(subjects.insert(subject.kernel.clone(), subject)),
            Message::Rewrote(function) => drop(rewritten.insert(function)),
            Message::Finding(finding) if finding.is_warning() => {
                let registers = finding.bytes.unwrap_or(0).div_ceil(4);
                if (u64::from(amdgpu::DEFAULT_MAX_ELEMENTS) + 1..=MAX_GATE).contains(&registers) {
                    let largest = arrays.entry(finding.function).or_insert(0);
                    *largest = (registers as u32).max(*largest);
                }
            }
            _ => {}
        }
    }
    let chosen = kernels(&compiled)
        .into_iter()
        .filter(|each| only.is_empty() || only.contains(&&*each.kernel.name));
    let untuned = chosen.map(|measured| {
        let name = &measured.kernel.name;
        Ok(Untuned {
            subject: subjects
                .remove(name)
                .with_context(|| format!("the plugin did not see `{name}`"))?,
            is_rewritten: compiled
                .calls
                .reachable(name)
                .iter()
                .any(|each| rewritten.contains(*each)),
            hints: Hints {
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

/// Why some kernels are built.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Stock,
    /// It is given up after so much CPU time.
    Trial(Duration),
    /// With LLVM's machine verifier.
    Verify,
}

/// Each entry's kernel, or `None` where its settings make the compiler fail or run far too long.
pub fn each(
    build: &Build,
    part: &Path,
    entries: &[Entry],
    purpose: Purpose,
) -> Result<Vec<Option<Measured>>> {
    let names = Vec::from_iter(entries.iter().map(|entry| entry.subject.kernel.as_str()));
    let tuning = Tuning {
        entries: entries.to_vec(),
    };
    let cpu_limit = match purpose {
        Purpose::Trial(limit) => limit,
        Purpose::Stock | Purpose::Verify => Duration::MAX,
    };
    let error = match build.tuned(part, &names, &tuning, purpose == Purpose::Verify, cpu_limit) {
        Ok((compiled, _)) => {
            let all = kernels(&compiled).into_iter();
            let mut all: HashMap<_, _> = all.map(|each| (each.kernel.name.clone(), each)).collect();
            return Ok(names.iter().map(|&name| all.remove(name)).collect());
        }
        Err(error) => error,
    };
    let why = match error.downcast_ref() {
        Some(ToolError::Failed { .. } | ToolError::Crashed { .. }) => "makes the compiler fail",
        // The limit on the clock stays an error, or the answer would depend on the machine's load.
        Some(ToolError::TimedOut { limit, .. }) if *limit == cpu_limit => {
            "takes too long to compile"
        }
        _ => return Err(error),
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
    let mut found = each(build, part, first, purpose)?;
    found.extend(each(build, part, second, purpose)?);
    Ok(found)
}
