//! Where the values that are live at one instruction come from, and where they are last needed.

use std::collections::BTreeMap;
use std::ops::Range;

use super::effects::{Set, set_of};
use super::{Liveness, named};
use crate::instruction::HINT;
use crate::operand::{FIRST_VGPR, Register};
use crate::roles::Role;

/// What one VGPR or AGPR holds. Instructions are given by index.
#[derive(Default)]
pub struct Value {
    pub register: Register,
    /// The first of the writes that reach here. `None` for what the kernel is given.
    pub produced: Option<usize>,
    pub last_read: Option<usize>,
    /// Of the loop around this place, if any: whether it writes the value, and whether it reads it.
    pub written_in_loop: bool,
    pub read_in_loop: bool,
}

impl Liveness<'_> {
    /// The instructions of the outermost loop around one.
    pub fn loop_around(&self, instruction: usize) -> Vec<Range<usize>> {
        let outermost = self.graph.loops_around(instruction).first();
        let blocks = self.graph.blocks.iter();
        let inside = blocks.filter(|block| outermost.is_some() && block.loops.first() == outermost);
        inside.map(|block| block.instructions.clone()).collect()
    }

    pub fn values_at(&self, instruction: usize) -> Vec<Value> {
        let (mut live, is_after) = self.live_around(instruction);
        live.remove_range(..2 * usize::from(FIRST_VGPR));
        let outermost = self.graph.loops_around(instruction).first();
        let is_in_loop =
            |at| outermost.is_some() && self.graph.loops_around(at).first() == outermost;
        let mut values: BTreeMap<usize, Value> = BTreeMap::new();
        for half in live.ones() {
            values.entry(half / 2).or_default().register = (half / 2) as Register;
        }
        let point = instruction + usize::from(is_after);
        for forward in [false, true] {
            self.search(
                instruction,
                point,
                forward,
                live.clone(),
                &mut |at, half| {
                    let value = values.entry(half / 2).or_default();
                    if forward {
                        value.last_read = value.last_read.max(Some(at));
                        value.read_in_loop |= is_in_loop(at);
                    } else if self.function.instructions[at].mnemonic != HINT {
                        value.produced = Some(value.produced.map_or(at, |first| first.min(at)));
                        value.written_in_loop |= is_in_loop(at);
                    }
                },
            );
        }
        for value in values.values_mut() {
            let is_given = self.given[2 * usize::from(value.register)];
            value.produced = value.produced.or((!is_given).then_some(instruction));
        }
        values.into_values().collect()
    }

    /// Follows each half from `point` until it is written, and reports its reads on the way forward
    /// or its writes on the way back.
    fn search(
        &self,
        instruction: usize,
        point: usize,
        forward: bool,
        live: Set,
        found: &mut dyn FnMut(usize, usize),
    ) {
        let (blocks, start) = (&self.graph.blocks, self.graph.block_of(instruction));
        let own = &blocks[start].instructions;
        let first = if forward {
            point..own.end
        } else {
            own.start..point
        };
        let mut entered = vec![set_of([]); blocks.len()];
        // Blocks are taken in order, with all that has reached them, so that few are read twice.
        let mut pending = BTreeMap::new();
        let mut next = Some((start, first, live));
        while let Some((block, mut instructions, mut open)) = next {
            while let Some(at) = if forward {
                instructions.next()
            } else {
                instructions.next_back()
            } {
                let seen = named(&self.effects, at, |role| (role == Role::Read) == forward);
                seen.filter(|&half| open[half])
                    .for_each(|half| found(at, half));
                named(&self.effects, at, |role| role == Role::Write)
                    .for_each(|half| open.remove(half));
            }
            let neighbours = match forward {
                true => &blocks[block].successors,
                false => &blocks[block].predecessors,
            };
            for &neighbour in neighbours {
                let mut new = open.clone();
                new.difference_with(&entered[neighbour]);
                if !new.is_clear() {
                    entered[neighbour].union_with(&new);
                    (pending.entry(neighbour).or_insert_with(|| set_of([]))).union_with(&new);
                }
            }
            let taken = if forward {
                pending.pop_first()
            } else {
                pending.pop_last()
            };
            next = taken.map(|(block, open)| (block, blocks[block].instructions.clone(), open));
        }
    }
}
