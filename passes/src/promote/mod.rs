//! `wavefit-promote`: private arrays become registers.
//!
//! ```text
//! %a = alloca [4 x {float, i32}]             ; words w0..w7, each an SSA value
//! %p = gep %a, 0, %i, 1                 =>   %v = <w1, w3, w5, w7>
//! %x = load i32, %p                          %x = extractelement %v, %i
//! ```
//!
//! An object is a row of words, and an access is a byte offset and a width. That is legal when
//! every use of the object's address is in sight: then nothing can tell where it lives, and the
//! pass may pick any layout. An access outside the object is undefined behaviour, so each access
//! needs to be right only for the offsets inside it.
//!
//! It declines, with a [`Declined`], whatever lets the address out, volatile and atomic accesses,
//! spans over the gate, arrays that the register budget cannot hold, those that are faster in
//! memory, and those around which arithmetic might then round differently.

mod address;
mod alias_set;
mod cancellation;
mod declined;
mod fit;
mod footprint;
mod offset;
mod outside;
mod pack;
mod plan;
mod pointers;
mod rewrite;
mod rounding;
mod split;
mod uses;
mod weigh;
mod words;

use std::cell::LazyCell;
use std::ffi::CStr;

pub use alias_set::{AliasSet, Object, sources};
pub use declined::{Declined, Reason};
pub use rewrite::RuntimeOffset;

use foldhash::HashSet;

use crate::gate::Gate;
use crate::llvm::{Function, Op, Remark, Severity, Value};
use crate::order::Order;
use plan::Plan;
use rewrite::Edits;

const PASS: &CStr = c"wavefit-promote";

pub struct Promoted {
    pub changed: bool,
    pub offsets: Vec<RuntimeOffset>,
}

/// What promotion would do with one alias set.
pub struct Candidate {
    pub set: AliasSet,
    pub plan: Result<Plan, Declined>,
}

/// Looks at every private object of the function, and changes nothing.
pub fn survey(function: &Function, gate: Gate) -> Vec<Candidate> {
    let instructions: Vec<_> = function.instructions().collect();
    if !instructions.iter().copied().any(Value::is_alloca) {
        return Vec::new();
    }
    let order = Order::new(instructions);
    let mut candidates: Vec<_> = (alias_set::find(function, &order).into_iter())
        .map(|set| Candidate {
            plan: plan::plan(function, &order, &set, gate),
            set,
        })
        .collect();
    weigh::decline_slower(function, gate, &mut candidates);
    rounding::protect(function, &mut candidates);
    fit::spend(function, &order, gate, &mut candidates);
    candidates
}

pub fn run(function: &Function, gate: Gate) -> Promoted {
    let (mut changed, mut edits) = (false, Edits::default());
    // Promoting one object can free another: one that it was copied to, or whose address it held.
    loop {
        let candidates = survey(function, gate);
        if candidates.iter().all(|candidate| candidate.plan.is_err()) {
            if split_large_objects(function, &candidates, gate, &mut edits) {
                changed = true;
                continue;
            }
            for Candidate { set, plan } in &candidates {
                if let Err(declined) = plan {
                    remark_declined(function, set, declined);
                }
            }
            let offsets = edits.offsets;
            return Promoted { changed, offsets };
        }
        rewrite::hoist_static_allocas(function);
        let mut rewritten: HashSet<Value> = HashSet::default();
        for Candidate { set, plan } in &candidates {
            let Ok(plan) = plan else { continue };
            if set.users.iter().all(|user| !rewritten.contains(user)) {
                rewritten.extend(&set.users);
                remark_promoted(function, set, plan);
                rewrite::apply(function, set, plan, &mut edits);
            }
        }
        edits.finish_round(function);
        changed = true;
    }
}

fn split_large_objects(
    function: &Function,
    candidates: &[Candidate],
    gate: Gate,
    edits: &mut Edits,
) -> bool {
    let order = LazyCell::new(|| Order::new(function.instructions().collect()));
    let mut rewritten: HashSet<Value> = HashSet::default();
    let mut splits = Vec::new();
    for Candidate { set, plan } in candidates {
        if let Err(Declined {
            reason: Reason::OverGate { .. },
            ..
        }) = plan
            && set.users.iter().all(|user| !rewritten.contains(user))
            && let Some(split) = split::plan(function, &order, set, gate)
        {
            rewritten.extend(&set.users);
            splits.push((set, split));
        }
    }
    for (set, split) in &splits {
        split::apply(function, set, split, edits);
    }
    if !splits.is_empty() {
        edits.finish_round(function);
    }
    !splits.is_empty()
}

/// Erases the markers, and the other freezes that turned out to have no use.
pub fn erase_dead_freezes(function: &Function) {
    let is_dead =
        |value: &Value| matches!(value.op(), Op::Freeze) && value.users().next().is_none();
    function.erase_with_operands(&Vec::from_iter(function.instructions().filter(is_dead)));
}

fn remark_promoted(function: &Function, set: &AliasSet, plan: &Plan) {
    if !function.wants_remarks(PASS) {
        return;
    }
    for object in set.objects.iter().filter(|object| object.is_array) {
        let remark = object.describe(Remark::new(Severity::Passed, PASS, "Promoted"));
        remark
            .text(" is now in registers")
            .emit(function, set.location());
    }
    for (name, what, at) in plan.notable_rewrites(set) {
        Remark::new(Severity::Passed, PASS, name)
            .text(what)
            .emit(function, at);
    }
}

fn remark_declined(function: &Function, set: &AliasSet, declined: &Declined) {
    for object in set.objects.iter().filter(|_| function.wants_remarks(PASS)) {
        let name = format!("{:?}", declined.reason.obstacle());
        (object.describe(Remark::new(Severity::Missed, PASS, &name)))
            .text(" is not promoted: ")
            .field("Reason", &declined.reason)
            .emit(function, declined.at);
    }
}
