//! Which kernels to look at first: their severity, and their templates.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::{Kernel, readable_names, split_template};

/// A step that asks for no more than this, in thousandths of a resource, is just out of reach.
const NEAR: u32 = 50;

/// The share of its time that a kernel is taken to lose to a lack of waves, against all of it for worse troubles.
const LESSER_STAKE: f64 = 0.1;

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    CannotLaunch,
    ScratchInLoops,
    SpillsToScratch,
    Scratch,
    Slowdown,
    JustOverAStep,
    SpillsToRegisters,
    LowOccupancy,
    Unknown,
    None,
}

impl Trouble {
    pub const ALL: [Trouble; 10] = {
        use Trouble::*;
        [
            CannotLaunch,
            ScratchInLoops,
            SpillsToScratch,
            Scratch,
            Slowdown,
            JustOverAStep,
            SpillsToRegisters,
            LowOccupancy,
            Unknown,
            None,
        ]
    };

    pub fn words(self) -> &'static str {
        match self {
            Trouble::CannotLaunch => "cannot launch",
            Trouble::ScratchInLoops => "scratch in loops",
            Trouble::SpillsToScratch => "spills to scratch",
            Trouble::Scratch => "scratch",
            Trouble::Slowdown => "slowdown",
            Trouble::JustOverAStep => "just over a step",
            Trouble::SpillsToRegisters => "spills to registers",
            Trouble::LowOccupancy => "low occupancy",
            Trouble::Unknown => "occupancy unknown",
            Trouble::None => "fine",
        }
    }
}

impl Kernel {
    pub fn trouble(&self) -> Trouble {
        let (figures, distance) = (&self.figures, self.distance_to_step());
        match figures.uses_scratch() {
            _ if figures.occupancy == Some(0) => Trouble::CannotLaunch,
            true if self.scratch_in_loops > Some(0) => Trouble::ScratchInLoops,
            true if figures.vgpr_spills > Some(0) => Trouble::SpillsToScratch,
            true => Trouble::Scratch,
            _ if self.slowdowns().next().is_some() => Trouble::Slowdown,
            _ if distance.is_some_and(|distance| distance <= NEAR) => Trouble::JustOverAStep,
            _ if figures.has_spills() => Trouble::SpillsToRegisters,
            _ if distance.is_some() => Trouble::LowOccupancy,
            _ if figures.occupancy.is_none() => Trouble::Unknown,
            _ => Trouble::None,
        }
    }

    /// Sorts the worst first. Where launches are known, that goes by the time at stake. Then it goes by trouble,
    /// the most scratch accesses in loops, the most scratch, the fewest waves and the nearest step.
    pub fn severity(&self) -> impl Ord + use<> {
        let trouble = self.trouble();
        let weight = match trouble {
            Trouble::CannotLaunch => f64::INFINITY,
            Trouble::None => 0.0,
            _ if trouble <= Trouble::Slowdown => self.total_seconds().unwrap_or(0.0),
            _ => self.total_seconds().unwrap_or(0.0) * LESSER_STAKE,
        };
        (
            Reverse(weight.to_bits()),
            trouble,
            Reverse(self.scratch_in_loops),
            Reverse(self.figures.scratch_bytes),
            self.figures.occupancy,
            self.distance_to_step(),
            self.by_time(),
        )
    }
}

/// All instantiations of one template, on all targets.
#[derive(Serialize)]
pub struct Group<'a> {
    pub template: String,
    pub count: usize,
    /// The worst among them, and how many have it. All kinds of scratch count as one here.
    pub trouble: Trouble,
    pub affected: usize,
    /// What the affected ones have in common, and some of the others do not.
    pub shared_arguments: Vec<SharedArgument>,
    pub shared_target: Option<&'a str>,
    #[serde(rename = "worst", serialize_with = "symbol")]
    pub worst: &'a Kernel,
}

#[derive(Serialize)]
pub struct SharedArgument {
    /// From 1.
    pub position: usize,
    pub value: String,
}

fn symbol<S: serde::Serializer>(kernel: &&Kernel, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&kernel.name)
}

/// The worst first.
pub fn groups(kernels: &[Kernel]) -> Vec<Group<'_>> {
    let names = readable_names(kernels.iter().map(|kernel| &*kernel.name));
    let parts: HashMap<_, _> = names
        .iter()
        .map(|(&symbol, name)| (symbol, split_template(name)))
        .collect();
    let mut members: HashMap<&str, Vec<&Kernel>> = HashMap::new();
    for kernel in kernels {
        members
            .entry(parts[&*kernel.name].0)
            .or_default()
            .push(kernel);
    }
    let mut groups = Vec::new();
    for (template, mut members) in members {
        members.sort_by_cached_key(|kernel| kernel.severity());
        let (worst, trouble) = (members[0], members[0].trouble());
        let is_alike = |kernel: &&Kernel| {
            kernel.trouble() == trouble
                || trouble != Trouble::CannotLaunch && kernel.figures.uses_scratch()
        };
        let (affected, others) = members.split_at(members.partition_point(is_alike));
        let sets_apart = |is_same: &dyn Fn(&&Kernel) -> bool| {
            affected.iter().all(is_same) && !others.iter().all(is_same)
        };
        let arguments = parts[&*worst.name].1.iter().enumerate();
        let shared = arguments.filter(|&(at, value)| {
            sets_apart(&|kernel| parts[&*kernel.name].1.get(at) == Some(value))
        });
        groups.push(Group {
            template: template.to_owned(),
            count: members.len(),
            trouble,
            affected: affected.len(),
            shared_arguments: shared
                .map(|(at, value)| SharedArgument {
                    position: at + 1,
                    value: value.to_string(),
                })
                .collect(),
            shared_target: sets_apart(&|kernel| kernel.target == worst.target)
                .then_some(&worst.target),
            worst,
        });
    }
    groups.sort_by_cached_key(|group| (group.worst.severity(), group.template.clone()));
    groups
}
