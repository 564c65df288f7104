//! `wavefit-inventory`: one `Object` message for each alloca, with the use that keeps it in memory.
//!
//! It also renames each alloca to the message's label, by which llc's frame slots are then known.

use amdgpu::message::{Message, Object, Obstacle, Use};
use foldhash::HashSet;

use super::identify;
use super::trial::indexing_loops;
use crate::gate::Gate;
use crate::llvm::{Function, Op, Value, messages};
use crate::promote::{self, AliasSet, Candidate, Declined, Reason};
use crate::report::runtime_accesses;

pub fn run(function: &Function) -> bool {
    let mut labels = Vec::new();
    for Candidate { set, plan } in promote::survey(function, Gate::of(function, None)) {
        let indexed = runtime_accesses(&set).first().map(|&(user, _)| user);
        let declined = plan.err();
        let (reason, why, at) = blame(&set, indexed, declined.as_ref());
        let can_unroll = !indexing_loops(function, &set).is_empty();
        let callees: Vec<_> = receivers(&set).into_iter().map(Value::name).collect();
        let listing = at.listing();
        let kept_by = Use {
            reason,
            location: at.location(),
            instruction: listing.trim().split(", !").take(1).collect(),
        };
        let elements = match declined.map(|declined| declined.reason) {
            Some(Reason::OverGate { elements, .. }) => elements.try_into().ok(),
            _ => None,
        };
        for object in &set.objects {
            let label = format!("wavefit.{}", labels.len());
            let mut kept_by = kept_by.clone();
            if object.alloca.block() != function.entry() {
                kept_by.reason = Obstacle::DynamicAllocation;
            }
            messages::send(Message::Object(Object {
                function: function.name(),
                label: label.clone(),
                variable: identify(&set, object),
                bytes: object.bytes.map(|bytes| bytes as u64),
                is_array: object.is_array,
                can_unroll,
                is_volatile: set.users.iter().any(|user| user.is_volatile()),
                kept_by,
                why: why.clone(),
                elements,
                callees: callees.clone(),
            }));
            labels.push((object.alloca, label));
        }
    }
    for (alloca, label) in &labels {
        alloca.rename(label);
    }
    !labels.is_empty()
}

/// Why stock LLVM keeps the alias set in memory: the obstacle, a sentence and the use.
fn blame(
    set: &AliasSet,
    indexed: Option<Value>,
    declined: Option<&Declined>,
) -> (Obstacle, String, Value) {
    let is_access = |user: &Value| !matches!(user.op(), Op::LifetimeStart | Op::MemoryHint);
    let first_access = set.users.iter().copied().find(is_access);
    let telling = indexed.or(first_access).unwrap_or(set.location());
    match declined {
        Some(Declined { reason, at }) => {
            let about_size = matches!(reason, Reason::OverBudget { .. } | Reason::TooLarge);
            let at = if about_size { telling } else { *at };
            (reason.obstacle(), reason.to_string(), at)
        }
        None if indexed.is_some() => {
            let why = "it is accessed at an offset known only at run time";
            (Obstacle::RuntimeIndex, why.into(), telling)
        }
        None => {
            let why = "LLVM did not split it into registers";
            (Obstacle::NotSplit, why.into(), telling)
        }
    }
}

/// The functions with a body that are given the alias set's address, directly or by one another.
fn receivers(set: &AliasSet) -> Vec<Value> {
    let mut receivers = Vec::new();
    let mut pending = set.pointers.clone();
    let mut seen: HashSet<Value> = pending.iter().copied().collect();
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let mut passed_on = Vec::new();
            if let Op::Call(Some(callee)) = user.op()
                && let Some(parameters) = callee.parameters()
            {
                if !receivers.contains(&callee) {
                    receivers.push(callee);
                }
                let bound = user.operands().zip(parameters);
                passed_on.extend(bound.filter(|&(given, _)| given == pointer).map(|(_, p)| p));
            } else if promote::sources(user).is_some() {
                passed_on.push(user);
            }
            pending.extend(passed_on.into_iter().filter(|&next| seen.insert(next)));
        }
    }
    receivers
}
