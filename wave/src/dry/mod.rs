//! The dry run: one work-group of a kernel, with real lane numbers and arguments, but without data.
//!
//! Every value is a number, and has a [`Basis`] that says where it came from. What memory holds is
//! a stand-in, unless it was recorded. The result is a list of events for each wave, in which some count many times. It
//! knows nothing of time.

mod banks;
mod basis;
mod execute;
mod guards;
mod loops;
mod memory;
mod overlap;
pub mod pointers;
mod program;
mod start;
mod touch;
mod trace;
mod transfer;
pub mod uses;

use std::collections::VecDeque;
use std::mem::swap;

use isa::instruction::Flow;
use isa::operand::REGISTERS;
use rustc_hash::{FxHashMap, FxHashSet};

pub use basis::Basis;
use basis::Counters;
use loops::Visit;
use memory::{Lds, Memory};
pub use program::{Loop, Program, Site};
pub use start::{ARGUMENTS, DISPATCH_PACKET, Guess, Hardware, Region, Start, buffer, buffer_of};
use touch::{Footprint, Toucher};
pub use touch::{Touch, TouchedLine};
pub use trace::{Amount, ByGroup, Event, Trace, period};

use crate::executable::Next;
use crate::state::Wave;

/// A wave may run this many instructions, and this many more for each that the program has.
const BUDGET: (usize, usize) = (500_000, 30);
/// Of waves that run so many instructions on stand-ins and all alike, the second stands for the rest.
const LONG_WAVE: usize = 50_000;
const MAX_CALL_DEPTH: usize = 64;

/// Why a kernel cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("a loop does not end, or its end cannot be foreseen")]
    Endless,
    #[error("it calls a function through a pointer")]
    Indirect,
    #[error("it calls `{0}`, which is not in this file")]
    Undefined(String),
    #[error("its calls are nested over {MAX_CALL_DEPTH} deep")]
    Recursion,
    #[error("it runs past the end of its code")]
    PastTheEnd,
}

/// A call that is under way.
struct Call {
    returns_to: usize,
    loops_around: usize,
}

/// What the waves of a run have in common. The one that is running holds it.
#[derive(Default)]
struct Shared {
    footprint: Footprint,
    trace: Trace,
    /// The guards that some lane has passed by itself.
    passed_guards: FxHashSet<usize>,
    /// The turns of each loop that was too short to skip when it last ran.
    short_loops: FxHashMap<usize, u64>,
}

/// One wave.
struct Runner<'a> {
    program: &'a Program<'a>,
    start: &'a Start,
    toucher: Toucher,
    shared: Shared,
    wave: Wave,
    memory: Memory<'a>,
    /// The site to run next.
    site: usize,
    /// The instructions that it has run, and how many it may.
    effort: usize,
    budget: usize,
    /// For each register.
    bases: Vec<Basis>,
    /// For each SGPR that rests on an assumption, the bits that another assumption could change.
    open_bits: [u32; 128],
    /// For each lane of a VGPR that holds an SGPR.
    spilled: FxHashMap<(usize, u64), Basis>,
    /// What the last change to `exec` rested on, and the last instruction that steered.
    last_mask: Basis,
    last_steering: Basis,
    /// The loops whose branches or addresses follow their counters unevenly.
    uneven: Counters,
    /// Whether a branch or an address has rested on a skipped value, since the last jump.
    misses_a_value: bool,
    /// Whether it was steered past a guard, and has entered no loop since.
    was_steered: bool,
    /// The arguments that have counted the turns of a loop.
    counts: Basis,
    /// The VGPRs and the AGPRs up to the last that was written.
    used: [usize; 2],
    events: Vec<Event>,
    visits: Vec<Visit>,
    calls: Vec<Call>,
}

/// Runs up to 64 waves, each of which is given by its work-group and its number in that.
///
/// They share LDS and a cache, and take turns at barriers. An error comes with the site that the run had got to.
pub fn run<'a>(
    program: &'a Program<'a>,
    start: &'a Start,
    waves: impl IntoIterator<Item = ([u32; 3], usize)>,
) -> Result<Trace, (usize, Stop)> {
    let (mut shared, mut lds) = (Shared::default(), Lds::default());
    let mut unstarted = waves
        .into_iter()
        .enumerate()
        .map(|(number, (group, in_group))| Runner::new(program, start, number, group, in_group));
    let mut waiting = VecDeque::new();
    while let Some(mut runner) = unstarted.next().or_else(|| waiting.pop_front()) {
        swap(&mut runner.shared, &mut shared);
        swap(&mut runner.memory.lds, &mut lds);
        let has_ended = runner.follow()?;
        swap(&mut runner.shared, &mut shared);
        swap(&mut runner.memory.lds, &mut lds);
        if has_ended {
            let trace = &mut shared.trace;
            trace
                .waves
                .resize_with(trace.waves.len().max(runner.toucher.number + 1), Vec::new);
            trace.waves[runner.toucher.number] = runner.events;
            trace.effort += runner.effort;
            runner.wave.clear(runner.used);
            program.spare_waves.borrow_mut().push(runner.wave);
            if let [first, second] = &trace.waves[..]
                && waiting.is_empty()
                && are_long_and_alike(first, second)
            {
                let copy = second.clone();
                trace.waves.resize(2 + unstarted.by_ref().count(), copy);
            }
        } else {
            waiting.push_back(runner);
        }
    }
    overlap::settle(&mut shared.trace, program, start.hardware.line_bytes);
    shared.trace.lines = shared.footprint.into_lines();
    Ok(shared.trace)
}

fn are_long_and_alike(first: &[Event], second: &[Event]) -> bool {
    second.len() > LONG_WAVE
        && first.len().abs_diff(second.len()) < second.len() / 8
        && second
            .iter()
            .any(|event| event.steers && event.basis.has(Basis::DATA))
}

impl<'a> Runner<'a> {
    fn new(
        program: &'a Program<'a>,
        start: &'a Start,
        number: usize,
        group: [u32; 3],
        in_group: usize,
    ) -> Runner<'a> {
        let spare = program.spare_waves.borrow_mut().pop();
        let mut wave = spare.unwrap_or_else(|| Wave::new(start.hardware.lanes));
        let mut bases = vec![Basis::default(); REGISTERS.into()];
        start.set_up(&mut wave, group, in_group, &mut bases);
        Runner {
            program,
            start,
            toucher: Toucher {
                number,
                ..Toucher::default()
            },
            shared: Shared::default(),
            wave,
            memory: Memory::new(start),
            site: 0,
            effort: 0,
            budget: start
                .in_full
                .unwrap_or(BUDGET.0 + BUDGET.1 * program.sites.len()),
            bases,
            open_bits: [!0; 128],
            spilled: FxHashMap::default(),
            last_mask: Basis::default(),
            last_steering: Basis::default(),
            uneven: 0,
            misses_a_value: false,
            was_steered: false,
            counts: Basis::default(),
            used: [3, 0],
            events: Vec::new(),
            visits: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// Runs up to the next barrier. Returns whether the wave has ended instead.
    fn follow(&mut self) -> Result<bool, (usize, Stop)> {
        while self.effort < self.budget {
            if self.start.only_first == Some(self.effort) {
                return Ok(true);
            }
            self.effort += 1;
            if self.site >= self.program.sites.len() {
                let last = self.events.last().map_or(0, |event| event.site);
                return Err((last, Stop::PastTheEnd));
            }
            let site = self.enter(self.site);
            let line = &self.program.sites[site];
            let (flow, event) = self.execute(site);
            let basis = event.basis;
            self.note(event);
            self.site = match (flow, line.branch) {
                (Next::End | Next::Trap, _) => {
                    self.leave_loops(0);
                    return Ok(true);
                }
                (flow, Some(target)) => self.branch(site, target, flow != Next::Following, basis),
                (Next::Following, None) => site + 1,
                (Next::Jump(address), None) => self
                    .call_or_return(site, address, basis)
                    .map_err(|stop| (site, stop))?,
            };
            if line.is_barrier {
                return Ok(false);
            }
        }
        let outermost = self.visits.first();
        let header = outermost.map(|visit| self.program.loops[visit.id].header);
        Err((header.unwrap_or(self.site), Stop::Endless))
    }

    fn note(&mut self, event: Event) {
        let is_global = |touch: &Touch| touch.space == crate::Space::Global;
        if event.steers || event.touch.as_deref().is_some_and(is_global) {
            self.uneven |= event.basis.uneven();
            self.misses_a_value |= event.basis.has(Basis::SKIPPED) && !event.basis.has(Basis::DATA);
        }
        if event.steers {
            self.last_steering = event.basis;
            self.shared.trace.by_group.note(event.basis);
            if let Some(visit) = self.visits.last_mut() {
                visit.steering |= event.basis;
            }
        }
        self.events.push(event);
    }

    /// How many of the loops that the wave is in belong to callers.
    fn callers_loops(&self) -> usize {
        self.calls.last().map_or(0, |call| call.loops_around)
    }

    /// Keeps track of loops as the wave gets to a site. Returns the site to run, which is another if a jump is undone.
    fn enter(&mut self, site: usize) -> usize {
        let (program, outer) = (self.program, self.callers_loops());
        let within = program.sites[site].within;
        if within != self.visits[outer..].last().map(|visit| visit.id) {
            let mut around = Vec::from_iter(program.loops_around(site));
            around.reverse();
            let pairs = self.visits[outer..].iter().zip(&around);
            let kept = pairs.take_while(|(visit, id)| visit.id == **id).count();
            while self.visits.len() > outer + kept {
                let mut visit = self.visits.pop().expect("there are more than those kept");
                if self.undoes_overshoot(&mut visit) {
                    let header = program.loops[visit.id].header;
                    self.visits.push(visit);
                    return header;
                }
                self.leave(visit);
            }
            for &id in &around[kept..] {
                let visit = self.visit(id);
                self.visits.push(visit);
            }
        }
        if within.is_some_and(|id| program.loops[id].header == site)
            && let Some(mut visit) = self.visits.pop()
        {
            self.begin_turn(&mut visit);
            self.visits.push(visit);
        }
        site
    }

    fn leave_loops(&mut self, remaining: usize) {
        for visit in self.visits.split_off(remaining).into_iter().rev() {
            self.leave(visit);
        }
    }

    fn branch(&mut self, site: usize, target: usize, is_taken: bool, basis: Basis) -> usize {
        let (chosen, other) = match is_taken {
            true => (target, site + 1),
            false => (site + 1, target),
        };
        if self.program.sites[site].instruction.flow != Flow::Branch {
            return chosen;
        }
        let is_way_out = |visit: &Visit| {
            self.is_lost_in(visit, basis)
                && self.program.is_inside(chosen, visit.id)
                && !self.program.is_inside(other, visit.id)
        };
        let own = self.callers_loops();
        if let Some(level) = self.visits[own..].iter().position(is_way_out) {
            self.visits[own + level].is_cut_short = true;
            return other;
        }
        match self.overrules(site, is_taken, basis) {
            true => other,
            false => chosen,
        }
    }

    fn call_or_return(&mut self, site: usize, address: u64, basis: Basis) -> Result<usize, Stop> {
        let target = Program::site_at(address);
        let is_call = self.program.sites[site].instruction.is_call();
        if self
            .calls
            .last()
            .is_some_and(|call| call.returns_to == target)
            && !is_call
        {
            self.leave_loops(self.callers_loops());
            self.calls.pop();
            return Ok(target);
        }
        if basis.has(Basis::ASSUMED)
            || self
                .program
                .functions
                .iter()
                .all(|&(_, first)| first != target)
        {
            let name = self.program.symbol_at(address);
            return Err(name.map_or(Stop::Indirect, |name| Stop::Undefined(name.into())));
        }
        if is_call {
            self.calls.push(Call {
                returns_to: site + 1,
                loops_around: self.visits.len(),
            });
        }
        if self.calls.len() > MAX_CALL_DEPTH {
            Err(Stop::Recursion)
        } else {
            Ok(target)
        }
    }
}
