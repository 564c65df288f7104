//! Whether an array is cheaper in registers than in scratch.
//!
//! A scratch access costs the same whatever the array's size, and a divergent index into registers
//! takes a select for each of them. So a large array that a loop indexes is better off in memory.
//! Costs are in vector instructions, and each access counts as often as it may run.

use super::Candidate;
use super::declined::Reason;
use super::footprint::Footprint;
use super::plan::Plan;
use super::uses::{Access, Length, Use};
use crate::gate::Gate;
use crate::index;
use crate::llvm::{Function, Value};

/// An index that reaches no more than these is always served from registers.
const ALWAYS_CHEAP_BYTES: i64 = 32 * 4;
/// How often a loop is taken to run if nothing bounds it.
const HOT_LOOP: u32 = 1024;
/// The time that the L1 cache gives to one word of a wave's access, as instructions of one of the
/// four SIMDs that share it. It takes 16 lanes a cycle if they are at one offset, and otherwise 4.
const SCRATCH_WORD_UNIFORM: f64 = 4.0;
const SCRATCH_WORD_DIVERGENT: f64 = 16.0;

#[derive(Default)]
struct Costs {
    in_registers: f64,
    in_scratch: f64,
}

/// Whoever raises the gate asks for registers at any price.
pub fn decline_slower(function: &Function, gate: Gate, candidates: &mut [Candidate]) {
    for Candidate { set, plan: outcome } in candidates {
        let Some(plan) = outcome.as_ref().ok().filter(|plan| {
            is_large(plan) && plan.is_accessed_in_a_loop(function) && !gate.is_raised()
        }) else {
            continue;
        };
        let mut total = Costs::default();
        for (user, what) in &plan.uses {
            let runs = runs(function, *user, what, plan);
            for (access, is_write) in [(what.read(), false), (what.written(), true)] {
                let costs = access
                    .map(|access| costs(function, plan, access, is_write))
                    .unwrap_or_default();
                total.in_registers += runs * costs.in_registers;
                total.in_scratch += runs * costs.in_scratch;
            }
        }
        if total.in_registers > total.in_scratch {
            let ratio = total.in_registers / total.in_scratch;
            *outcome = Err(Reason::Slower { ratio }.at(set.location()));
        }
    }
}

fn is_large(plan: &Plan) -> bool {
    let objects = plan
        .pointers
        .layout
        .iter()
        .map(|bytes| bytes.end - bytes.start);
    let reach = |access: &Access| {
        let starts = access.starts.filter(|_| access.is_runtime())?;
        Some((starts.last - starts.first) as i64 + access.width)
    };
    let reaches = plan
        .uses
        .iter()
        .flat_map(|(_, what)| what.accesses())
        .filter_map(reach);
    objects.max().min(reaches.max()) > Some(ALWAYS_CHEAP_BYTES)
}

/// A branch does not lower it: a wave runs whatever one of its lanes does.
fn runs(function: &Function, user: Value, what: &Use, plan: &Plan) -> f64 {
    let turns = |header| function.max_trips(header).unwrap_or(HOT_LOOP).min(HOT_LOOP);
    let steps = match what {
        Use::Fill { length, .. } | Use::Copy { length, .. } => match *length {
            Length::Runtime { unit } => plan.pointers.bytes() / unit,
            Length::Fixed(_) => 1,
        },
        _ => 1,
    };
    let loops = function.loops_around(user.block());
    loops.map(turns).map(f64::from).product::<f64>() * steps as f64
}

fn costs(function: &Function, plan: &Plan, access: &Access, is_write: bool) -> Costs {
    let word_bytes = function.store_size(plan.word);
    let Some(footprint) = Footprint::of(access, word_bytes) else {
        return Costs::default();
    };
    let is_divergent = access.is_divergent(function);
    let column = index::Column {
        lanes: footprint.choices as u32,
        lane_bits: 8 * word_bytes,
        is_write,
        is_divergent,
    };
    let word = if is_divergent {
        SCRATCH_WORD_DIVERGENT
    } else {
        SCRATCH_WORD_UNIFORM
    };
    Costs {
        in_registers: column.least_cost(function, footprint.length),
        in_scratch: word * ((access.width + 3) / 4) as f64,
    }
}
