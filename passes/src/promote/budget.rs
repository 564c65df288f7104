//! The register budget: which arrays fit beside what is live already, hottest first.
//!
//! The pressure is an estimate. As in linear-scan allocation, a value is live from its definition
//! to its last use in program order, and throughout any loop that uses it and does not define it.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use super::Verdict;
use super::declined::Reason;
use super::footprint::Footprint;
use super::order::Order;
use super::plan::Plan;
use super::uses::Use;
use crate::llvm::{Block, Function, Op, Value};
use crate::target;

/// How many times a loop is assumed to run.
const LOOP_WEIGHT: f64 = 8.0;

/// Declines the arrays with run-time offsets that do not fit. Without one, an object is plain
/// scalars, and the register allocator can spill each better than the whole.
pub fn spend(function: &Function, order: &Order, verdicts: &mut [Verdict]) {
    let mut candidates: Vec<_> = (verdicts.iter_mut())
        .filter_map(|verdict| {
            let plan = verdict
                .plan
                .as_ref()
                .ok()
                .filter(|plan| plan.has_runtime_offset())?;
            Some((heat(function, plan), verdict))
        })
        .collect();
    if candidates.is_empty() {
        return;
    }
    candidates.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    let limit = target::vgpr_limit(function);
    let mut pressure = Pressure::of_values(function, order);
    for (
        _,
        Verdict {
            family,
            plan: outcome,
        },
    ) in candidates
    {
        let Ok(plan) = outcome else { continue };
        let Some((first, live)) = pressure.of_words(plan, family.objects[0].alloca) else {
            continue;
        };
        let others = &mut pressure.live[first..];
        let needed = others
            .iter()
            .zip(&live)
            .map(|(others, words)| others + words)
            .max()
            .unwrap_or(0);
        if std::env::var_os("WF_DEBUG").is_some() {
            eprintln!(
                "budget {} needed {needed} limit {limit} words {}",
                function.value().name(),
                plan.words.len()
            );
        }
        if needed <= limit || std::env::var_os("WF_ALL").is_some() {
            others
                .iter_mut()
                .zip(live)
                .for_each(|(others, words)| *others += words);
        } else {
            *outcome = Err(Reason::OverBudget { needed, limit }.at(family.location()));
        }
    }
}

/// Expected accesses for each register spent.
fn heat(function: &Function, plan: &Plan) -> f64 {
    let accesses = plan
        .uses
        .iter()
        .filter(|(_, what)| what.accesses().next().is_some());
    let depths = accesses.map(|(user, _)| function.loops_around(user.block()).count() as i32);
    let bytes = plan.words.len() as i64 * function.store_size(plan.word);
    depths.map(|depth| LOOP_WEIGHT.powi(depth)).sum::<f64>() / bytes as f64
}

struct Pressure<'a> {
    function: &'a Function,
    order: &'a Order,
    /// The positions that each loop spans, by its header.
    loops: HashMap<Block, RangeInclusive<usize>>,
    /// The VGPRs live after each instruction.
    live: Vec<i64>,
}

impl<'a> Pressure<'a> {
    fn of_values(function: &'a Function, order: &'a Order) -> Self {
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
        let mut ends: HashMap<Value, usize> = HashMap::new();
        for &user in &order.instructions {
            let uses = match user.op() {
                Op::Phi => (user.incoming().into_iter())
                    .map(|(value, from)| (value, from.terminator()))
                    .collect(),
                _ => user
                    .operands()
                    .map(|value| (value, user))
                    .collect::<Vec<_>>(),
            };
            for (value, at) in uses {
                if let (Some(_), Some(_)) = (order.position(value), order.position(at)) {
                    let end = ends.entry(value).or_default();
                    *end = (*end).max(*pressure.span(at, value).end());
                }
            }
        }
        let spans = order
            .instructions
            .iter()
            .enumerate()
            .filter_map(|(start, &value)| {
                Some((start, *ends.get(&value)?, registers(function, value)))
            });
        pressure.live = accumulate(0, order.instructions.len(), spans);
        pressure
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
    fn of_words(&self, plan: &Plan, alloca: Value) -> Option<(usize, Vec<i64>)> {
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
