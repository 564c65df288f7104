//! Compiles kernels with settings. One compile measures many kernels, each with its own.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use amdgpu::message::Message;
use amdgpu::tuning::{Entry, Subject, Tuning};
use anyhow::{Context, Result};

use super::search::Hints;
use crate::isa::loop_weighted;
use crate::model::Kernel;
use crate::system::process::ToolError;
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

/// No larger array leaves room for anything else.
const MAX_GATE: u64 = 256;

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

/// The kernels in `only`, or all of them if it is empty; and the build that they came from.
pub fn untuned(build: &Build, only: &[&str]) -> Result<(Vec<Untuned>, Compiled)> {
    let optimized = match only {
        [] => build.optimized()?.to_owned(),
        _ => build.part(only)?,
    };
    let (compiled, messages) = build.tuned(&optimized, &[], &Tuning::default(), false)?;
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
    Ok((untuned.collect::<Result<_>>()?, compiled))
}

/// Each entry's kernel, or `None` where its settings make the compiler fail.
pub fn each(
    build: &Build,
    part: &Path,
    entries: &[Entry],
    verifies: bool,
) -> Result<Vec<Option<Measured>>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let names = Vec::from_iter(entries.iter().map(|entry| entry.subject.kernel.as_str()));
    let tuning = Tuning {
        entries: entries.to_vec(),
    };
    match build.tuned(part, &names, &tuning, verifies) {
        Ok((compiled, _)) => {
            let all = kernels(&compiled).into_iter();
            let mut all: HashMap<_, _> = all.map(|each| (each.kernel.name.clone(), each)).collect();
            Ok(names.iter().map(|&name| all.remove(name)).collect())
        }
        // A time limit would make the answer depend on the machine, so that stays an error.
        Err(error)
            if matches!(
                error.downcast_ref(),
                Some(ToolError::Failed { .. } | ToolError::Crashed { .. })
            ) =>
        {
            let [_, _, ..] = entries else {
                return Ok(vec![None]);
            };
            let (first, second) = entries.split_at(entries.len() / 2);
            let mut found = each(build, part, first, verifies)?;
            found.extend(each(build, part, second, verifies)?);
            Ok(found)
        }
        Err(error) => Err(error),
    }
}
