//! Whether memory still holds what a load found, at a later instruction.
//!
//! - **This lane.** No path from the load to that instruction has a store to the same kind of
//!   memory, unless LLVM knows that nothing writes the place.
//! - **Other waves.** No such path has a barrier, fence, atomic, volatile access, or call or assembly
//!   with effects. So a write elsewhere that is ordered after the load is ordered after its copy too.
//!   One that is not ordered races with the first load, whose value was undefined already.
//!   Programs do race so, and `races` leaves those loads alone.
//! - **Other lanes of this wave.** They run in step, and programs rely on that with no barrier. So a
//!   store counts whatever its offset, and also on a branch that this lane does not take.

use foldhash::{HashMap, HashSet};

use crate::llvm::{Block, Function, MemoryPlace, Op, Value};
use crate::order::Order;
use crate::planted;
use crate::target::{CONSTANT, GLOBAL, LDS, PRIVATE};

/// A longer way between a load and its use is not followed.
const MAX_BLOCKS: usize = 256;

/// What a load must not be repeated across.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Hazard {
    Synchronising,
    /// These two include the first.
    WritingLds,
    WritingGlobal,
}

const HAZARDS: [Hazard; 3] = [
    Hazard::Synchronising,
    Hazard::WritingLds,
    Hazard::WritingGlobal,
];

impl Hazard {
    fn to(place: MemoryPlace) -> Hazard {
        match place.base.ty().address_space() {
            Some(LDS) => Hazard::WritingLds,
            _ if place.is_never_written => Hazard::Synchronising,
            _ => Hazard::WritingGlobal,
        }
    }

    fn is_in(self, instruction: Value) -> bool {
        match instruction.op() {
            Op::Store { pointer, .. } if !instruction.is_volatile() && !instruction.is_atomic() => {
                match pointer.ty().address_space() {
                    _ if planted::bug("reload-past-store") => false,
                    Some(PRIVATE) => false,
                    Some(LDS) => self == Hazard::WritingLds,
                    Some(GLOBAL | CONSTANT) => self == Hazard::WritingGlobal,
                    _ => self != Hazard::Synchronising,
                }
            }
            _ if planted::bug("reload-past-barrier") => false,
            Op::Load(_) => instruction.is_volatile() || instruction.is_atomic(),
            Op::LifetimeStart | Op::MemoryHint => false,
            // A callee, or assembly with no `memory` clobber, may still be a barrier.
            _ => match (instruction.assembly(), instruction.effects()) {
                (Some(text), effects) => !text.is_empty() || effects.reads_memory,
                (None, effects) => {
                    effects.has_side_effects || instruction.is_call() && !instruction.is_intrinsic()
                }
            },
        }
    }
}

pub struct Memory<'a> {
    function: &'a Function,
    order: &'a Order,
    /// For each kind of hazard, its positions in order.
    hazards: [Vec<usize>; 3],
    is_clear: HashMap<(Block, Block, Hazard), bool>,
}

impl<'a> Memory<'a> {
    pub fn new(function: &'a Function, order: &'a Order) -> Self {
        let positions = |hazard: Hazard| {
            let all = 0..order.instructions.len();
            all.filter(|&at| hazard.is_in(order.instructions[at]))
                .collect()
        };
        Memory {
            function,
            order,
            hazards: HAZARDS.map(positions),
            is_clear: HashMap::default(),
        }
    }

    /// `load` dominates `later`.
    pub fn is_unchanged(&mut self, load: Value, place: MemoryPlace, later: Value) -> bool {
        let (hazard, from, to) = (Hazard::to(place), load.block(), later.block());
        if from == to {
            return !self.has(hazard, load, later);
        }
        if self.has(hazard, load, from.terminator())
            || hazard.is_in(from.terminator())
            || self.has(hazard, to.first(), later)
        {
            return false;
        }
        if let Some(&known) = self.is_clear.get(&(from, to, hazard)) {
            return known;
        }
        let is_clear = |block: &Block| {
            !self.has(hazard, block.first(), block.terminator())
                && !hazard.is_in(block.terminator())
        };
        let found = (self.between(from, to)).is_some_and(|blocks| blocks.iter().all(is_clear));
        self.is_clear.insert((from, to, hazard), found);
        found
    }

    /// From `first` up to `end`, which is left out. Both are in one block.
    fn has(&self, hazard: Hazard, first: Value, end: Value) -> bool {
        let place = |value| self.order.position(value).expect("the block is reachable");
        let positions = &self.hazards[hazard as usize];
        let next = positions.partition_point(|&at| at < place(first));
        positions.get(next).is_some_and(|&at| at < place(end))
    }

    /// The blocks that a wave may run whole, after it has left `from` and before it is in `to`.
    fn between(&self, from: Block, to: Block) -> Option<HashSet<Block>> {
        // Lanes that have left a loop wait while others go round it again.
        let own_loop = self.function.loops_around(from).next();
        if own_loop.is_some_and(|own| self.function.loops_around(to).all(|it| it != own)) {
            return None;
        }
        let before = |block: Block| {
            let can_run = |from: &Block| self.order.position(from.first()).is_some();
            block.predecessors().filter(can_run).collect()
        };
        let mut blocks = reach(to, before, |block| block != from)?;
        // Lanes on another branch wait where it joins the way on from `to`. At the head of a loop
        // they may not: llc can have them go round first.
        let headers = HashSet::from_iter(self.function.loops_around(from));
        let is_beside = |block| {
            block != to && (headers.contains(&block) || !self.function.post_dominates(block, to))
        };
        let beside = reach(from, |block| block.successors().collect(), is_beside)?;
        if !beside.is_disjoint(&headers) {
            return None;
        }
        blocks.extend(beside);
        Some(blocks)
    }
}

/// What one or more steps lead to from `start`, through blocks that `passes`.
fn reach(
    start: Block,
    step: impl Fn(Block) -> Vec<Block>,
    passes: impl Fn(Block) -> bool,
) -> Option<HashSet<Block>> {
    let (mut pending, mut found) = (step(start), HashSet::default());
    while let Some(block) = pending.pop() {
        if passes(block) && found.insert(block) {
            pending.extend(step(block));
        }
        if found.len() > MAX_BLOCKS {
            return None;
        }
    }
    Some(found)
}
