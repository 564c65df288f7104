//! An estimate of the VGPRs that are live at each point of a function.
//!
//! As in linear-scan allocation, a value is live from its definition to its last use in program
//! order, and throughout any loop that uses it and does not define it. Vectors count lane by lane,
//! and moving lanes about is free.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::llvm::{Block, Function, Op, Value};
use crate::order::Order;

/// The positions of the first and the last use of a lane.
type Demand = Option<(usize, usize)>;

fn merge(a: Demand, b: Demand) -> Demand {
    let both = a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
    both.or(a).or(b)
}

#[derive(Default)]
struct Demands(HashMap<Value, Vec<Demand>>);

impl Demands {
    /// Adds to one lane of an instruction's result, or to all of them.
    fn add(&mut self, value: Value, lane: Option<usize>, demand: Demand) {
        if demand.is_none() || !value.is_instruction() {
            return;
        }
        let length = || value.ty().lanes().unwrap_or(1) as usize;
        let lanes = self.0.entry(value).or_insert_with(|| vec![None; length()]);
        let (skip, take) = lane.map_or((0, usize::MAX), |lane| (lane, 1));
        for known in lanes.iter_mut().skip(skip).take(take) {
            *known = merge(*known, demand);
        }
    }

    /// If `value` only moves lanes, hands their uses on to where they come from.
    fn pass_through(&mut self, value: Value, lanes: &[Demand]) -> bool {
        let constant = |index: Value| index.as_unsigned().map(|lane| lane as usize);
        let sources: Vec<Option<(Value, usize)>> = match value.op() {
            Op::Extract(vector, index) if index.is_constant() => {
                vec![constant(index).map(|lane| (vector, lane))]
            }
            Op::Insert(vector, element, index) if index.is_constant() => (0..lanes.len())
                .map(|lane| match constant(index) == Some(lane) {
                    true => Some((element, 0)),
                    false => Some((vector, lane)),
                })
                .collect(),
            Op::Shuffle => value.shuffled_lanes(),
            Op::Freeze => (0..lanes.len())
                .map(|lane| Some((value.operand(0), lane)))
                .collect(),
            Op::BitCast(source) => {
                self.add(source, None, lanes.iter().copied().fold(None, merge));
                Vec::new()
            }
            _ => return false,
        };
        for (source, &demand) in sources.into_iter().zip(lanes) {
            if let Some((source, lane)) = source {
                self.add(source, Some(lane), demand);
            }
        }
        true
    }
}

pub struct Pressure<'a> {
    function: &'a Function,
    order: &'a Order,
    /// The positions that each loop spans, by its header.
    loops: HashMap<Block, RangeInclusive<usize>>,
    /// The VGPRs live after each instruction.
    pub live: Vec<i64>,
}

impl<'a> Pressure<'a> {
    pub fn of_values(function: &'a Function, order: &'a Order) -> Self {
        let mut pressure = Self {
            function,
            order,
            loops: HashMap::new(),
            live: Vec::new(),
        };
        let position = |instruction| order.position(instruction).expect("the block is reachable");
        for block in function.blocks() {
            for header in function.loops_around(block) {
                let span = position(header.first())..=position(block.terminator());
                pressure.loops.insert(header, span);
            }
        }
        let mut demands = Demands::default();
        for &phi in order.instructions.iter().filter(|phi| phi.is_phi()) {
            for (value, from) in phi.incoming() {
                let end = order.position(from.terminator());
                demands.add(value, None, end.map(|at| (at, at)));
            }
        }
        // Backwards, so that a value's users have found their places before it finds its own.
        let mut spans = Vec::new();
        for (position, &value) in order.instructions.iter().enumerate().rev() {
            let lanes = demands.0.remove(&value).unwrap_or_default();
            if demands.pass_through(value, &lanes) {
                continue;
            }
            let demand = lanes.iter().copied().fold(None, merge);
            let start = pressure.sunk(value, demand).unwrap_or(position);
            let bits = demand.map_or(0, |_| lane_bits(function, value));
            for (_, last) in lanes.into_iter().flatten().filter(|_| bits > 0) {
                let end = *pressure.span(order.instructions[last], value).end();
                spans.push((start, end, bits));
            }
            if !value.is_phi() {
                value
                    .operands()
                    .for_each(|operand| demands.add(operand, None, Some((start, start))));
            }
        }
        let live_bits = accumulate(0, order.instructions.len(), spans.into_iter());
        pressure.live = live_bits.into_iter().map(|bits| (bits + 31) / 32).collect();
        pressure
    }

    /// llc sinks a computation into the one block that uses it, and its operands live until then.
    fn sunk(&self, value: Value, demand: Demand) -> Option<usize> {
        let (first, last) = demand?;
        let block = |position: usize| self.order.instructions[position].block();
        let innermost_loop = |block| self.function.loops_around(block).next();
        let sinks = block(first) != value.block()
            && block(first) == block(last)
            && innermost_loop(block(first)) == innermost_loop(value.block())
            && value.only_computes();
        sinks.then_some(first)
    }

    /// The positions over which something made at `birth` is kept alive by a use at `user`.
    pub fn span(&self, user: Value, birth: Value) -> RangeInclusive<usize> {
        let loops = |value: Value| self.function.loops_around(value.block());
        let outermost = loops(user).take_while(|&header| loops(birth).all(|other| other != header));
        let here = self.order.position(user).expect("the use is reachable");
        outermost
            .last()
            .map_or(here..=here, |header| self.loops[&header].clone())
    }
}

/// For each position in `first..last`, the sum of the weights of the `start..end` that hold it.
pub fn accumulate(
    first: usize,
    last: usize,
    spans: impl Iterator<Item = (usize, usize, i64)>,
) -> Vec<i64> {
    let mut sums = vec![0; last - first + 1];
    for (start, end, weight) in spans.filter(|(start, end, _)| start < end) {
        sums[start - first] += weight;
        sums[end - first] -= weight;
    }
    sums.pop();
    for position in 1..sums.len() {
        sums[position] += sums[position - 1];
    }
    sums
}

/// The VGPR bits that each lane of a value takes.
fn lane_bits(function: &Function, value: Value) -> i64 {
    let ty = value.ty();
    // Uniform values and conditions live in SGPRs; a constant offset folds into its access.
    let is_free = match value.op() {
        Op::Gep { .. } => value.operands().skip(1).all(Value::is_constant),
        _ => ty.scalar().integer_bits() == Some(1),
    };
    if is_free || function.allocation_size(ty).is_none() || !function.is_divergent(value) {
        return 0;
    }
    match ty.lanes() {
        Some(_) => function.bits(ty.scalar()),
        None => (function.store_size(ty) + 3) / 4 * 32,
    }
}
