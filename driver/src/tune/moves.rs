//! Which settings are worth trying on a kernel, and in what order.

use std::collections::VecDeque;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::setting::{SWITCHES, Setting};

use super::limits::{Aim, Limits};
use crate::judge::Pace;
use crate::model::pressure::HolderKind;
use crate::model::timing::{Bound, Timing};
use crate::model::{Figures, Kernel, Resource};

/// Each is tried on top of the moves that have helped.
pub enum Move {
    Add(Vec<Setting>),
    /// The same, but only while the kernel has scratch.
    AgainstScratch(Setting),
    /// The same, but only while freeing registers could gain something.
    AgainstPressure(Vec<Setting>),
    /// Ask the compiler for the next step.
    AskForWaves,
    /// Compute again as many values as the next step needs.
    Recompute,
}

/// What the first build of a kernel shows about the settings that could help it.
#[derive(Default)]
pub struct Hints {
    /// Whether the passes left an array in memory, in it or in what it calls.
    pub has_array: bool,
    /// The most registers that one of its own would take, of those over the gate.
    pub largest_array: Option<u32>,
    /// Settings bind only the kernel, so none gets it under the VGPRs of what it calls.
    pub callee_vgprs: u32,
}

/// Those that helped most corpus kernels come first. A new switch is tried before these, until it is given a place.
const ORDER: &str = "recompute, waves, no-slsr, scheduler=iterative-minreg, no-clauses no-clustering, \
    no-scheduler, waves, anchor, reload, recompute, waves, no-vectorizer, scheduler=iterative-maxocc, \
    no-machine-licm sink, no-machine-cse";
/// Before that comes what the kernel's peak suggests: what loops hoist, or else what the scheduler does.
const FIRST_IN_A_LOOP: &str = "waves, no-machine-licm trackers, no-lsr";
const FIRST_ELSEWHERE: &str = "waves, trackers";
const WITHOUT_SWITCHES: &str =
    "waves, scheduler=iterative-minreg, waves, scheduler=iterative-maxocc";
/// These put more loads under way, and may take registers for it.
const UNROLLING: &str = "unroll=4, unroll=2";
const SCHEDULING: &str = "scheduler=max-ilp, scheduler=max-memory-clause";

pub fn named(names: &str) -> Vec<Setting> {
    let setting = |name: &str| name.parse().expect("the name of a setting");
    names.split(' ').map(setting).collect()
}

/// Whether registers, and nothing else, keep it from the next step.
pub fn is_limited_by_registers(kernel: &Kernel) -> bool {
    let mut limits = kernel
        .occupancy_limit
        .iter()
        .flat_map(|limit| &limit.limited_by);
    kernel.next_step().is_some()
        && limits.all(|each| matches!(each, Resource::Vgpr | Resource::Sgpr))
}

/// SGPRs spill to VGPRs, and only those to memory.
pub fn spills_to_memory(figures: &Figures) -> bool {
    figures.uses_scratch() && figures.vgpr_spills > Some(0)
}

/// Whether the most waves that a SIMD holds would make it faster. Without an estimate, they may.
pub fn gains_by_waves(timing: Option<&Timing>) -> bool {
    let detail = timing.and_then(|timing| timing.detail.as_ref());
    detail.is_none_or(|detail| Pace::of(detail.with_most_waves) == Pace::Faster)
}

/// Whether a full GPU waits for it, so that more overlap could gain. If so, whether that is for loads in a loop.
fn waits(timing: Option<&Timing>) -> Option<bool> {
    let (estimate, detail) = (timing?.estimate.as_ref()?, timing?.detail.as_ref()?);
    let in_loop = (detail.hottest_loop.iter()).any(|it| it.round_trips > 0.0 && it.share > 0.2);
    let has_trips = detail.executed.round_trips > 2.0;
    (matches!(estimate.bound, Bound::Latency | Bound::Grid) && has_trips).then_some(in_loop)
}

/// Whether a search could gain anything.
pub fn is_promising(kernel: &Kernel, limits: &Limits) -> bool {
    let timing = kernel.timing().filter(|_| limits.aim == Aim::Time);
    kernel.figures.uses_scratch()
        || is_limited_by_registers(kernel) && gains_by_waves(timing.as_deref())
        || waits(timing.as_deref()).is_some()
}

/// `figures` and `timing` are those that the search starts from. It has no timing if it aims at waves.
pub fn plan(
    kernel: &Kernel,
    (figures, timing): (&Figures, Option<&Timing>),
    hints: &Hints,
    limits: &Limits,
    has_switches: bool,
) -> VecDeque<Move> {
    let own = kernel.allocation.as_ref();
    let is_tighter = |&size: &u32| {
        own.is_some_and(|it| it.min_workgroup_size == 1 && size < it.max_workgroup_size)
    };
    let may_lose_waves = limits.trade_waves || timing.is_some();
    let against_scratch = [
        kernel
            .launch
            .block_size
            .filter(is_tighter)
            .map(Setting::BlockSize),
        // The least gate that lets arrays cost waves. It compiles far sooner than a high one.
        hints
            .has_array
            .then_some(Setting::MaxElements(DEFAULT_MAX_ELEMENTS + 1)),
        hints.largest_array.map(Setting::MaxElements),
        (spills_to_memory(figures) && may_lose_waves).then_some(Setting::WavesPerEu(1)),
    ];
    let mut moves = VecDeque::from_iter(
        against_scratch
            .into_iter()
            .flatten()
            .map(Move::AgainstScratch),
    );

    let lists = waits(timing).map(|in_loop| [in_loop.then_some(UNROLLING), Some(SCHEDULING)]);
    let names = lists
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|list| list.split(", "));
    let against_latency = names.map(|names| Move::Add(named(names)));
    match spills_to_memory(figures) {
        true => moves.extend(
            against_pressure(kernel, has_switches)
                .into_iter()
                .chain(against_latency),
        ),
        false if gains_by_waves(timing) => {
            moves.extend(against_latency.chain(against_pressure(kernel, has_switches)))
        }
        false => moves.extend(against_latency),
    }
    moves
}

fn against_pressure(kernel: &Kernel, has_switches: bool) -> Vec<Move> {
    let mut holders = kernel.pressure.iter().flat_map(|each| &each.holders);
    let is_in_loop =
        holders.any(|each| matches!(each.kind, HolderKind::Hoisted | HolderKind::AcrossLoop));
    let placed = [ORDER, FIRST_IN_A_LOOP, UNROLLING]
        .into_iter()
        .flat_map(|list| list.split([' ', ',']));
    let new =
        (SWITCHES.iter().map(|each| each.name)).filter(|&name| placed.clone().all(|it| it != name));
    let first = if is_in_loop {
        FIRST_IN_A_LOOP
    } else {
        FIRST_ELSEWHERE
    };
    let lists = match has_switches {
        true => [first].into_iter().chain(new).chain([ORDER]).collect(),
        false => vec![WITHOUT_SWITCHES],
    };
    let to_move = |names| match names {
        "waves" => Move::AskForWaves,
        "recompute" => Move::Recompute,
        _ => Move::AgainstPressure(named(names)),
    };
    Vec::from_iter(lists.iter().flat_map(|list| list.split(", ")).map(to_move))
}
