//! Keeps arithmetic around an array rounding as it does in stock's code.
//!
//! Memory hides what is stored from what is loaded, and a store holds its value in a block. Registers
//! do neither, so llc could fuse a stored product with a later sum, or sink a sum away from its
//! product. A [seal](fusion::seal) stands in for the memory wherever that matters.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::Candidate;
use super::alias_set::AliasSet;
use super::declined::{Declined, Reason};
use super::plan::{Plan, Seals};
use super::uses::Use;
use crate::fusion::{self, Placement};
use crate::llvm::{Block, Function, Op, Value};
use crate::planted;
use crate::target::PRIVATE;

/// Gives each plan its seals, or declines it.
pub fn protect(function: &Function, candidates: &mut [Candidate]) {
    let has_plan = candidates.iter().any(|candidate| candidate.plan.is_ok());
    if planted::bug("array-unsealed")
        || !has_plan
        || !function.instructions().any(fusion::may_consume)
    {
        return;
    }
    let (delicate, sources) = (
        fusion::delicate(function),
        fusion::sources_of_links(function),
    );
    let placement = LazyCell::new(|| Placement::of(function));
    let parted = parted_producers(function, &delicate, |producer, consumer| {
        placement.joins(producer, consumer)
    });
    let allocas = candidates
        .iter()
        .flat_map(|candidate| &candidate.set.objects);
    let allocas = Vec::from_iter(allocas.map(|object| object.alloca));
    let vectorised = LazyCell::new(|| function.vectorised_by_llc(&allocas));
    for Candidate { set, plan: outcome } in candidates {
        let Ok(plan) = outcome else { continue };
        let seals = seals(function, set, plan, &delicate, &sources).and_then(|mut seals| {
            let stays = |&(user, _): &(Value, Value)| placement.block(user) == user.block();
            // What llc promotes by itself has no seals in stock's code.
            let is_in_memory = || {
                set.objects
                    .iter()
                    .all(|it| !vectorised.contains(&it.alloca))
            };
            if !parted.is_empty() && is_in_memory() {
                seals.blocks = stores_that_part_links(function, set, &parted);
            }
            let is_empty = seals.loads.is_empty() && seals.inputs.is_empty();
            match is_empty || seals.inputs.iter().all(stays) && is_in_memory() {
                true => Ok(seals),
                false => Err(Reason::Rounding.at(set.location())),
            }
        });
        match seals {
            Ok(seals) => plan.seals = seals,
            Err(declined) => *outcome = Err(declined),
        }
    }
}

fn seals(
    function: &Function,
    set: &AliasSet,
    plan: &Plan,
    delicate: &HashSet<Value>,
    sources_of_links: &HashSet<Value>,
) -> Result<Seals, Declined> {
    let holds_arithmetic = set.users.iter().any(|user| match user.op() {
        Op::Store { value, .. } => fusion::origins(value).into_iter().any(fusion::may_produce),
        // Another array may have handed it on.
        Op::Copy(_) => true,
        _ => false,
    });
    let mut seals = Seals {
        loads: HashSet::default(),
        inputs: inputs_to_seal(set, delicate),
        blocks: Vec::new(),
    };
    for (user, what) in &plan.uses {
        if let Use::Load(access, _) = what {
            let meets_a_sum = holds_arithmetic && reaches_a_consumer(*user);
            // In registers, such a value may be merged with another, be hoisted or become a constant.
            let has_twin = || {
                user.operand(0)
                    .users()
                    .filter(|other| other.is_load())
                    .count()
                    > 1
            };
            let is_settled =
                || !access.is_runtime() || has_twin() || is_loop_invariant(function, *user);
            seals.loads.extend(
                (meets_a_sum || sources_of_links.contains(user) && is_settled()).then_some(*user),
            );
        }
        // The access would get branches of its own, which cut its block in two.
        let cuts_block = user
            .operands()
            .any(|operand| plan.pointers.is_mixed(operand));
        let lanes = match user.op() {
            Op::Store { value, .. } => fusion::origins(value),
            _ => Vec::from_iter(user.is_load().then_some(*user)),
        };
        if cuts_block && user.block().instructions().any(|it| delicate.contains(&it))
            || lanes
                .into_iter()
                .any(|lane| lane.is_instruction() && fusion::feeds_a_link_by_chance(lane))
        {
            return Err(Reason::Rounding.at(*user));
        }
    }
    let inputs = seals.inputs.iter().map(|&(_, input)| input);
    match seals
        .loads
        .iter()
        .copied()
        .chain(inputs)
        .all(|it| fusion::can_seal(function, it))
    {
        true => Ok(seals),
        false => Err(Reason::Rounding.at(set.location())),
    }
}

/// The blocks of the producers that stock leaves in another block than a consumer.
fn parted_producers(
    function: &Function,
    delicate: &HashSet<Value>,
    are_joined: impl Fn(Value, Value) -> bool,
) -> Vec<Block> {
    let is_parted = |&producer: &Value| {
        let is_apart = |consumer| !are_joined(producer, consumer);
        delicate.contains(&producer) && fusion::consumers(producer).into_iter().any(is_apart)
    };
    let producers = function.instructions().filter(is_parted);
    let mut blocks = Vec::from_iter(producers.map(Value::block));
    blocks.dedup();
    blocks
}

/// A conditional store keeps the blocks before and after it apart. With the store gone, llc would
/// drop the branch and merge them.
fn stores_that_part_links(function: &Function, set: &AliasSet, parted: &[Block]) -> Vec<Value> {
    let mut seen = HashSet::default();
    let is_all_its_block_does = |user: &Value| {
        let block = user.block();
        let is_after = |&early: &Block| early != block && function.block_dominates(early, block);
        let stays = |other: Value| other.effects().has_side_effects && !is_to_private(other);
        user.effects().has_side_effects
            && seen.insert(block)
            && parted.iter().any(is_after)
            && !block.instructions().any(stays)
    };
    set.users
        .iter()
        .copied()
        .filter(is_all_its_block_does)
        .collect()
}

fn is_to_private(instruction: Value) -> bool {
    (instruction.operands()).any(|operand| operand.ty().address_space() == Some(PRIVATE))
}

/// The last floating-point value on each way from delicate arithmetic to an access, with its user.
fn inputs_to_seal(set: &AliasSet, delicate: &HashSet<Value>) -> Vec<(Value, Value)> {
    let (mut found, mut pending) = (Vec::new(), set.users.clone());
    let mut seen = HashSet::from_iter(set.users.iter().copied());
    while let Some(user) = pending.pop() {
        for input in user.operands().filter(|input| delicate.contains(input)) {
            match input.ty().is_float() {
                true => found.push((user, input)),
                false => pending.extend(seen.insert(input).then_some(input)),
            }
        }
    }
    found.dedup();
    found
}

/// A phi may turn out to have only one value.
fn reaches_a_consumer(load: Value) -> bool {
    let (mut pending, mut seen) = (fusion::destinations(load), HashSet::default());
    while let Some(user) = pending.pop() {
        if fusion::may_consume(user) {
            return true;
        }
        if user.is_phi() && seen.insert(user) {
            pending.extend(fusion::destinations(user));
        }
    }
    false
}

fn is_loop_invariant(function: &Function, load: Value) -> bool {
    let Some(own_loop) = function.loops_around(load.block()).next() else {
        return false;
    };
    let is_inside = |value: &Value| {
        value.is_instruction()
            && function
                .loops_around(value.block())
                .any(|it| it == own_loop)
    };
    let (mut pending, mut seen) = (vec![load.operand(0)], HashSet::default());
    while let Some(value) = pending.pop() {
        if is_inside(&value) && seen.insert(value) {
            if value.is_phi() {
                return false;
            }
            pending.extend(value.operands());
        }
    }
    true
}
