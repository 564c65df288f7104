//! An estimate of the VGPRs that are live at each point of a function.
//!
//! As in linear-scan allocation, a value is live from its definition to its last use in program
//! order, and throughout any loop that uses it and does not define it.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use super::footprint::Footprint;
use super::order::Order;
use super::plan::Plan;
use super::uses::Use;
use crate::llvm::{Block, Function, Op, Value};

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
                pressure.loops.insert(
                    header,
                    position(header.first())..=position(block.terminator()),
                );
            }
        }
        // Backwards, so that a value's users have found their places before it finds its own.
        let mut uses: HashMap<Value, Vec<Value>> = HashMap::new();
        for &phi in order
            .instructions
            .iter()
            .filter(|phi| matches!(phi.op(), Op::Phi))
        {
            for (value, from) in phi.incoming() {
                let at = Some(from.terminator()).filter(|&at| order.position(at).is_some());
                uses.entry(value).or_default().extend(at);
            }
        }
        let mut spans = Vec::new();
        for &value in order.instructions.iter().rev() {
            let used_at = uses.remove(&value).unwrap_or_default();
            let place = pressure.place_after_sinking(value, &used_at);
            if let Some(end) = used_at
                .iter()
                .map(|&at| *pressure.span(at, place).end())
                .max()
            {
                spans.push((position(place), end, registers(function, value)));
            }
            for operand in value.operands().filter(|operand| operand.is_instruction()) {
                uses.entry(operand)
                    .or_default()
                    .extend((!matches!(value.op(), Op::Phi)).then_some(place));
            }
        }
        pressure.live = accumulate(0, order.instructions.len(), spans.into_iter());
        pressure
    }

    /// llc sinks a computation into the one block that uses it, and its operands live until then.
    fn place_after_sinking(&self, value: Value, used_at: &[Value]) -> Value {
        let first = used_at
            .iter()
            .copied()
            .min_by_key(|&at| self.order.position(at));
        let innermost_loop = |at: Value| self.function.loops_around(at.block()).next();
        let sinks = |&first: &Value| {
            first.block() != value.block()
                && used_at.iter().all(|at| at.block() == first.block())
                && innermost_loop(first) == innermost_loop(value)
                && value.only_computes()
        };
        first.filter(sinks).unwrap_or(value)
    }

    /// The positions over which something made at `birth` is kept alive by a use at `user`.
    fn span(&self, user: Value, birth: Value) -> RangeInclusive<usize> {
        let holds_birth = |header| {
            self.function
                .loops_around(birth.block())
                .any(|other| other == header)
        };
        let outermost = self
            .function
            .loops_around(user.block())
            .take_while(|&header| !holds_birth(header));
        let here = self.order.position(user).expect("the use is reachable");
        outermost
            .last()
            .map_or(here..=here, |header| self.loops[&header].clone())
    }

    /// The registers that the plan's words take at each position, from the returned one on.
    pub fn of_words(&self, plan: &Plan, alloca: Value) -> Option<(usize, Vec<i64>)> {
        let word_bytes = self.function.store_size(plan.word);
        let restart = plan
            .uses
            .iter()
            .find(|(_, what)| matches!(what, Use::Restart));
        let birth = restart.map_or(alloca, |&(user, _)| user);
        // A word that is never read ends where it starts.
        let mut spans: BTreeMap<i64, (usize, usize)> = BTreeMap::new();
        for (user, what) in &plan.uses {
            let span = self.span(*user, birth);
            for (access, end) in [(what.read(), *span.end()), (what.written(), 0)] {
                let footprint = access.and_then(|access| Footprint::of(access, word_bytes));
                for word in footprint.iter().flat_map(Footprint::words) {
                    let known = spans.entry(word).or_insert((*span.start(), end));
                    *known = (known.0.min(*span.start()), known.1.max(end));
                }
            }
        }
        spans.retain(|_, (start, end)| start < end);
        let first = spans.values().map(|span| span.0).min()?;
        let last = spans.values().map(|span| span.1).max()?;
        let spans = spans
            .into_values()
            .map(|(start, end)| (start, end, word_bytes / 4));
        Some((first, accumulate(first, last, spans)))
    }
}

/// For each position in `first..last`, the sum of the weights of the `start..end` that hold it.
fn accumulate(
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

fn registers(function: &Function, value: Value) -> i64 {
    // Uniform values and conditions live in SGPRs; a constant offset folds into its access.
    let is_free = match value.op() {
        Op::Gep { .. } => value.operands().skip(1).all(Value::is_constant),
        _ => value.ty().scalar().integer_bits() == Some(1),
    };
    if is_free || function.allocation_size(value.ty()).is_none() || !function.is_divergent(value) {
        return 0;
    }
    (function.store_size(value.ty()) + 3) / 4
}
