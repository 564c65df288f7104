//! Which settings are worth trying on a kernel, and in what order.

use std::collections::VecDeque;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::setting::{SWITCHES, Setting};
use estimate::result::Bound;

use super::limits::{Aim, Limits};
use crate::judge::gains_by_waves;
use crate::model::pressure::HolderKind;
use crate::model::{Figures, Kernel, SlowdownKind};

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

/// Whether a full GPU waits for it, so that more overlap could gain. If so, whether that is for loads in a loop.
fn waits(kernel: &Kernel) -> Option<bool> {
    let (bound, detail) = (kernel.estimate()?.bound, kernel.detail()?);
    let in_loop = (detail.hottest_loop.iter()).any(|mix| mix.round_trips > 0.0 && mix.share > 0.2);
    let has_trips = detail.executed.round_trips > 2.0;
    let is_serial = kernel
        .slowdowns()
        .any(|found| found.kind == SlowdownKind::SerialLoads);
    (is_serial || matches!(bound, Bound::Latency | Bound::Grid) && has_trips).then_some(in_loop)
}

/// Whether a search could gain anything.
pub fn is_promising(kernel: &Kernel, limits: &Limits) -> bool {
    let timed = (limits.aim == Aim::Time).then_some(kernel);
    kernel.figures.uses_scratch()
        || kernel.is_limited_by_registers() && timed.is_none_or(gains_by_waves)
        || timed.and_then(waits).is_some()
}

/// `figures` are those of the build that the search starts from. `timed` is that build, if the search aims at time.
pub fn plan(
    stock: &Kernel,
    figures: &Figures,
    timed: Option<&Kernel>,
    hints: &Hints,
    limits: &Limits,
    has_switches: bool,
) -> VecDeque<Move> {
    let allowed = stock
        .allocation
        .as_ref()
        .map(|allocation| allocation.allowed_sizes());
    let is_tighter = |size: &u32| allowed.is_some_and(|all| *all.start() == 1 && size < all.end());
    let may_lose_waves = limits.trade_waves || timed.is_some();
    let against_scratch = [
        stock
            .largest_block()
            .filter(is_tighter)
            .map(Setting::BlockSize),
        // The least gate that lets arrays cost waves. It compiles far sooner than a high one.
        hints
            .has_array
            .then_some(Setting::MaxElements(DEFAULT_MAX_ELEMENTS + 1)),
        hints.largest_array.map(Setting::MaxElements),
        (figures.spills_to_memory() && may_lose_waves).then_some(Setting::WavesPerEu(1)),
    ];
    let settings = against_scratch.into_iter().flatten();
    let mut moves = VecDeque::from_iter(settings.map(Move::AgainstScratch));
    let lists: &[&str] = match timed.and_then(waits) {
        Some(true) => &[UNROLLING, SCHEDULING],
        Some(false) => &[SCHEDULING],
        None => &[],
    };
    let names = lists.iter().flat_map(|list| list.split(", "));
    let against_latency = names.map(|names| Move::Add(named(names)));
    let against_pressure = against_pressure(stock, has_switches).into_iter();
    if figures.spills_to_memory() {
        moves.extend(against_pressure.chain(against_latency));
    } else if timed.is_none_or(gains_by_waves) {
        moves.extend(against_latency.chain(against_pressure));
    } else {
        moves.extend(against_latency);
    }
    moves
}

fn against_pressure(kernel: &Kernel, has_switches: bool) -> Vec<Move> {
    let mut holders = kernel
        .pressure
        .iter()
        .flat_map(|pressure| &pressure.holders);
    let is_in_loop =
        holders.any(|holder| matches!(holder.kind, HolderKind::Hoisted | HolderKind::AcrossLoop));
    let placed = [ORDER, FIRST_IN_A_LOOP, UNROLLING]
        .into_iter()
        .flat_map(|list| list.split([' ', ',']));
    let new = (SWITCHES.iter().map(|switch| switch.name))
        .filter(|&name| placed.clone().all(|old| old != name));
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
