//! Which arrays fit in the register budget, beside what is live already, most accessed first.
//!
//! There are two limits. No array may exceed the VGPRs that the launch bounds allow, since that
//! only trades its scratch for spills. An array that no loop uses may not cost a wave either,
//! unless the user raised the size gate.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Candidate;
use super::declined::{Limit, Reason};
use super::footprint::Footprint;
use super::plan::Plan;
use super::uses::Use;
use crate::budget::{Budget, UNSEEN_REGISTERS};
use crate::gate::Gate;
use crate::llvm::{Function, Op, Value};
use crate::order::Order;
use crate::pressure::{LOOP_WEIGHT, Pressure, accumulate};
use crate::target;

/// Loads count as issued together if they are this few instructions apart, over at most so many.
const MAX_LOAD_GAP: usize = 8;
const MAX_LOAD_RUN: usize = 512;

/// Declines the arrays with run-time offsets that do not fit. An object with only constant offsets
/// is never declined: it becomes separate scalars, which the register allocator can spill one by one.
pub fn spend(function: &Function, order: &Order, gate: Gate, candidates: &mut [Candidate]) {
    let mut ranked: Vec<_> = (candidates.iter_mut())
        .filter_map(|candidate| {
            let plan = candidate.plan.as_ref().ok()?;
            let weight = plan
                .has_runtime_offset()
                .then(|| spill_weight(function, plan))?;
            Some((weight, candidate))
        })
        .collect();
    if ranked.is_empty() {
        return;
    }
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    let budget = Budget::of(function);
    let lds_bytes = target::lds_bytes(function, order);
    let mut pressure = Pressure::of_values(function, order);
    let mut peak = pressure.peak();
    for (_, Candidate { set, plan: outcome }) in ranked {
        let Ok(plan) = outcome else { continue };
        let Some((first, live)) = live_words(function, &pressure, plan, set.objects[0].alloca)
        else {
            continue;
        };
        let filling = registers_to_fill(order, &pressure, plan);
        let others = &mut pressure.live[first..];
        let totals: Vec<_> = others.iter().zip(&live).map(|(a, b)| a + b).collect();
        let highest = totals.iter().copied().max().unwrap_or(0);
        let is_free = highest <= peak.max(filling + UNSEEN_REGISTERS);
        let may_cost_waves = gate.is_raised() || plan.is_accessed_in_a_loop(function);
        let exceeded = if highest > budget.limit {
            let vgprs = budget.limit;
            Some((highest, Limit::LaunchBounds { vgprs }))
        } else {
            let needed = highest + UNSEEN_REGISTERS;
            (budget.step_lost(peak.max(filling), needed, lds_bytes))
                .filter(|_| !is_free && !may_cost_waves)
                .map(|(waves, vgprs)| (needed, Limit::Occupancy { vgprs, waves }))
        };
        if let Some((needed, limit)) = exceeded {
            *outcome = Err(Reason::OverBudget { needed, limit }.at(set.location()));
        } else {
            others[..totals.len()].copy_from_slice(&totals);
            peak = peak.max(highest);
        }
    }
}

/// The most VGPRs that are live while the array is filled, if it stays in memory. llc issues a
/// block's loads together, so all that the block moves from memory to the array is live at once.
fn registers_to_fill(order: &Order, pressure: &Pressure, plan: &Plan) -> i64 {
    let mut bytes_by_block = HashMap::default();
    let fills = plan.uses.iter().filter_map(|(user, what)| {
        let is_from_memory = match user.op() {
            Op::Store { value, .. } => matches!(value.op(), Op::Load(..)),
            _ => matches!(what, Use::Copy { from: None, .. }),
        };
        let to = (what.written()).filter(|to| is_from_memory && !to.is_runtime())?;
        let bytes = bytes_by_block.entry(user.block()).or_insert(0);
        *bytes += to.width;
        Some((
            plan.pointers.bytes().min(*bytes) / 4,
            order.position(*user)?,
        ))
    });
    fills.max().map_or(0, |(words, position)| {
        let nearby = &pressure.live[position..=end_of_loads(order, position)];
        words + nearby.iter().max().unwrap_or(&0)
    })
}

/// The last of the loads that follow `start` closely in its block, or else `start`.
fn end_of_loads(order: &Order, start: usize) -> usize {
    let block = order.instructions[start].block();
    let mut end = start;
    for (position, next) in (start..start + MAX_LOAD_RUN).zip(&order.instructions[start..]) {
        if next.block() != block || position > end + MAX_LOAD_GAP {
            break;
        }
        if matches!(next.op(), Op::Load(..)) {
            end = position;
        }
    }
    end
}

/// Expected accesses for each register spent.
fn spill_weight(function: &Function, plan: &Plan) -> f64 {
    let bytes = plan.words.len() as i64 * function.store_size(plan.word);
    let runs = plan
        .loop_depths(function)
        .map(|depth| LOOP_WEIGHT.powi(depth));
    runs.sum::<f64>() / bytes as f64
}

/// The registers that the plan's words take at each position, from the returned one on.
fn live_words(
    function: &Function,
    pressure: &Pressure,
    plan: &Plan,
    alloca: Value,
) -> Option<(usize, Vec<i64>)> {
    let word_bytes = function.store_size(plan.word);
    let restart = (plan.uses.iter()).find(|(_, what)| matches!(what, Use::Restart));
    let birth = restart.map_or(alloca, |&(user, _)| user);
    // A word that is never read ends where it starts.
    let mut spans: BTreeMap<i64, (usize, usize)> = BTreeMap::new();
    for (user, what) in &plan.uses {
        let span = pressure.span(*user, birth);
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
