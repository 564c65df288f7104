//! The dry run: one work-group of a kernel, with real lane numbers and arguments, but without data.
//!
//! Every value is a number, and has a [`Basis`] that says which assumptions it rests on. What memory
//! holds is a stand-in. The result is a list of events for each wave, in which some count many
//! times. It knows nothing of time.

mod banks;
mod basis;
mod execute;
mod loops;
mod memory;
mod program;
mod start;
mod touch;

use isa::instruction::Flow;
use isa::operand::{FILE, REGISTERS};
use rustc_hash::FxHashMap;

pub use basis::Basis;
use loops::Visit;
use memory::Memory;
pub use program::{Loop, Program, Site};
pub use start::{ARGUMENTS, DISPATCH_PACKET, Hardware, Start, buffer, buffer_of};
use touch::Footprint;
pub use touch::Touch;

use crate::executable::Next;
use crate::state::Wave;

/// A wave may run this many instructions, and this many more for each that the program has.
const BUDGET: (usize, usize) = (300_000, 20);
const MAX_CALL_DEPTH: usize = 64;

/// An instruction that ran.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its place in the program.
    pub site: usize,
    /// How many times it counts.
    pub weight: f64,
    /// How many lanes were on.
    pub lanes: u32,
    /// That of its address if it has one, and else of its sources.
    pub basis: Basis,
    /// Whether it decides which lanes or instructions run.
    pub steers: bool,
    pub touch: Option<Box<Touch>>,
}

pub struct Trace {
    pub waves: Vec<Vec<Event>>,
    /// The branches by which loops were left, since their ends rest on assumptions and were not in sight.
    pub cut_short: Vec<usize>,
}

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

struct Runner<'a> {
    program: &'a Program<'a>,
    start: &'a Start,
    wave: Wave,
    memory: Memory<'a>,
    footprint: Footprint,
    /// For each register.
    bases: Vec<Basis>,
    /// For each lane of a VGPR that holds an SGPR.
    spilled: FxHashMap<(usize, u64), Basis>,
    /// What the last change to `exec` rested on.
    last_mask: Basis,
    /// The VGPRs and the AGPRs up to the last that was written.
    used: [usize; 2],
    events: Vec<Event>,
    visits: Vec<Visit>,
    calls: Vec<Call>,
    cut_short: Vec<usize>,
}

/// Runs each wave, which is given by its work-group and its number in that, to its end.
///
/// They share LDS and a cache. An error comes with the site that the run had got to.
pub fn run<'a>(
    program: &'a Program<'a>,
    start: &'a Start,
    waves: impl IntoIterator<Item = ([u32; 3], usize)>,
) -> Result<Trace, (usize, Stop)> {
    let mut runner = Runner {
        program,
        start,
        wave: Wave::new(start.hardware.lanes),
        memory: Memory::new(start),
        footprint: Footprint::default(),
        bases: vec![Basis::default(); REGISTERS.into()],
        spilled: FxHashMap::default(),
        last_mask: Basis::default(),
        used: [3, 0],
        events: Vec::new(),
        visits: Vec::new(),
        calls: Vec::new(),
        cut_short: Vec::new(),
    };
    let run = |(group, number)| {
        runner.bases.fill(Basis::default());
        start.set_up(
            &mut runner.wave,
            runner.used,
            group,
            number,
            &mut runner.bases,
        );
        runner.footprint.next_wave();
        runner.follow()?;
        runner.calls.clear();
        runner.leave_loops(0);
        Ok(std::mem::take(&mut runner.events))
    };
    let waves = waves.into_iter().map(run).collect::<Result<_, _>>()?;
    Ok(Trace {
        waves,
        cut_short: runner.cut_short,
    })
}

impl Runner<'_> {
    fn follow(&mut self) -> Result<(), (usize, Stop)> {
        let (mut site, mut last) = (0, 0);
        for _ in 0..BUDGET.0 + BUDGET.1 * self.program.sites.len() {
            let line = self
                .program
                .sites
                .get(site)
                .ok_or((last, Stop::PastTheEnd))?;
            self.enter(site);
            let lanes = self.wave.active().count_ones();
            let effect = self.execute(site);
            let (basis, steers) = (effect.basis, effect.steers);
            self.events.push(Event {
                site,
                weight: 1.0,
                lanes,
                basis,
                steers,
                touch: effect.touch,
            });
            if let Some(visit) = self.visits.last_mut().filter(|_| steers) {
                visit.steering |= basis;
            }
            last = site;
            site = match (effect.flow, line.branch) {
                (Next::End | Next::Trap, _) => return Ok(()),
                (flow, Some(target)) => self.branch(site, target, flow != Next::Following, basis),
                (Next::Following, None) => site + 1,
                (Next::Jump(address), None) => self
                    .call_or_return(site, address, basis)
                    .map_err(|stop| (site, stop))?,
            };
        }
        let header = self
            .visits
            .first()
            .map(|visit| self.program.loops[visit.id].header);
        Err((header.unwrap_or(site), Stop::Endless))
    }

    /// How many of the loops that the wave is in belong to callers.
    fn callers_loops(&self) -> usize {
        self.calls.last().map_or(0, |call| call.loops_around)
    }

    /// Keeps track of loops as the wave gets to a site.
    fn enter(&mut self, site: usize) {
        let (program, outer) = (self.program, self.callers_loops());
        let within = program.sites[site].within;
        if within != self.visits[outer..].last().map(|visit| visit.id) {
            let mut around = Vec::from_iter(program.loops_around(site));
            around.reverse();
            let pairs = self.visits[outer..].iter().zip(&around);
            let kept = pairs.take_while(|(visit, id)| visit.id == **id).count();
            self.leave_loops(outer + kept);
            self.visits.extend(
                around[kept..]
                    .iter()
                    .map(|&id| Visit::new(id, self.events.len())),
            );
        }
        if within.is_some_and(|id| program.loops[id].header == site)
            && let Some(mut visit) = self.visits.pop()
        {
            self.begin_turn(&mut visit);
            self.visits.push(visit);
        }
    }

    fn leave_loops(&mut self, remaining: usize) {
        for visit in self.visits.split_off(remaining).iter().rev() {
            self.leave(visit);
        }
    }

    fn branch(&mut self, site: usize, target: usize, is_taken: bool, basis: Basis) -> usize {
        let (taken, other) = if is_taken {
            (target, site + 1)
        } else {
            (site + 1, target)
        };
        let is_conditional = self.program.sites[site].instruction.flow == Flow::Branch;
        let is_inside = |line, id| self.program.loops_around(line).any(|around| around == id);
        let is_way_out = |visit: &Visit| {
            visit.is_to_be_left(basis, self.events.len())
                && is_inside(taken, visit.id)
                && !is_inside(other, visit.id)
        };
        if is_conditional && self.visits[self.callers_loops()..].iter().any(is_way_out) {
            self.cut_short.push(site);
            return other;
        }
        taken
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

    /// All that a turn of a loop can pass on to the next.
    fn state(&mut self) -> [&mut [u32]; 4] {
        let (vgprs, agprs) = self.wave.vectors.split_at_mut(FILE);
        [
            &mut self.wave.scalars,
            vgprs[..self.used[0]].as_flattened_mut(),
            agprs[..self.used[1]].as_flattened_mut(),
            self.memory.scratch.as_flattened_mut(),
        ]
    }
}
