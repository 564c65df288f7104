//! The register budget: which arrays fit beside what is live already, most accessed first.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};

use super::Candidate;
use super::declined::Reason;
use super::footprint::Footprint;
use super::plan::Plan;
use super::uses::Use;
use crate::llvm::{Function, Value};
use crate::order::Order;
use crate::pressure::{Pressure, accumulate};
use crate::target;

/// How many times a loop is assumed to run.
const LOOP_WEIGHT: f64 = 8.0;
/// The share of the registers that an array may add to a function that spills anyway.
const SPILLING_SHARE: i64 = 8;

/// Declines the arrays with run-time offsets that do not fit. An object with only constant offsets
/// is never declined: it becomes separate scalars, which the register allocator can spill one by one.
pub fn spend(function: &Function, order: &Order, candidates: &mut [Candidate]) {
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

    let limit = target::vgpr_limit(function);
    let spare_lds = LazyCell::new(|| target::spare_lds(function, lds_bytes(function, order)));
    let mut pressure = Pressure::of_values(function, order);
    for (_, Candidate { set, plan: outcome }) in ranked {
        let Ok(plan) = outcome else { continue };
        let Some((first, live)) = live_words(function, &pressure, plan, set.objects[0].alloca)
        else {
            continue;
        };
        let others = &mut pressure.live[first..];
        let totals: Vec<_> = others.iter().zip(&live).map(|(a, b)| a + b).collect();
        let needed = totals.iter().copied().max().unwrap_or(0);
        let spills_anyway = others.iter().any(|&others| others > limit);
        let is_small = live.iter().all(|&words| words <= limit / SPILLING_SHARE);
        // In a function that spills anyway, a small array only trades its scratch for spill slots.
        // That is a loss only if llc would have put the array in LDS.
        let is_even_trade = || {
            let bytes = plan.pointers.bytes() * target::max_threads(function);
            spills_anyway && is_small && !(function.is_kernel() && bytes <= *spare_lds)
        };
        if needed <= limit || is_even_trade() {
            others[..totals.len()].copy_from_slice(&totals);
        } else {
            *outcome = Err(Reason::OverBudget { needed, limit }.at(set.location()));
        }
    }
}

/// Expected accesses for each register spent.
fn spill_weight(function: &Function, plan: &Plan) -> f64 {
    let accesses = (plan.uses.iter()).filter(|(_, what)| what.accesses().next().is_some());
    let depths = accesses.map(|(user, _)| function.loops_around(user.block()).count() as i32);
    let bytes = plan.words.len() as i64 * function.store_size(plan.word);
    depths.map(|depth| LOOP_WEIGHT.powi(depth)).sum::<f64>() / bytes as f64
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

fn lds_bytes(function: &Function, order: &Order) -> i64 {
    let operands = order.instructions.iter().flat_map(|user| user.operands());
    let mut pending: Vec<_> = operands.collect();
    let (mut seen, mut bytes) = (HashSet::new(), 0i64);
    while let Some(value) = pending.pop() {
        if value.is_constant_expression() && seen.insert(value) {
            pending.extend(value.operands());
        } else if value.ty().address_space() == Some(target::LDS) && seen.insert(value) {
            let size = value
                .global_type()
                .and_then(|ty| function.allocation_size(ty));
            bytes = bytes.saturating_add(size.unwrap_or(0));
        }
    }
    bytes
}
