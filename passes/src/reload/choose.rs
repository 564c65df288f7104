//! Which values to let go of. Where too many are live, it is those whose next use is furthest off.

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::recipe::Recipes;
use super::unchanged::Memory;
use crate::budget::Budget;
use crate::lanes::CrossLaneReads;
use crate::llvm::{Function, Value};
use crate::order::Order;
use crate::pressure::{self, Pressure, Uniformity, accumulate};

/// A smaller saving can be lost in what else the scheduler then does differently.
const MIN_SAVING: i64 = 16;

/// With more reloads than these for each register that would spill, the spills are cheaper.
const MAX_FOR_A_SPILL: i64 = 20;

/// A value that is used again within so many instructions is cheaper to hold.
const MIN_WAIT: usize = 48;

/// A new copy of `value` goes before the first of `users`, and serves them all.
pub struct Reload {
    pub value: Value,
    pub users: Vec<Value>,
}

/// A stretch over which a value waits for its next use.
struct Wait {
    value: Value,
    user: Value,
    start: usize,
    end: usize,
    registers: i64,
    may_end: bool,
    /// Whether llc's scheduler can end it, by moving a load down to its first use.
    is_avoidable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    EndSpills,
    /// To so many VGPRs, whether or not the function spills.
    Down(i64),
}

/// In program order.
pub fn reloads(function: &Function, order: &Order, recipes: &Recipes, aim: Aim) -> Vec<Reload> {
    let pressure = Pressure::of_values(function, order);
    let mut memory = Memory::new(function, order);
    let cross_lane = CrossLaneReads::of(order);
    let mut may_repeat = |value: Value, user: Value| {
        let steps = recipes.steps(value).into_iter();
        let mut loads = steps.filter_map(|step| Some((step, recipes.place(step)?)));
        !user.must_lead_its_block()
            && cross_lane.allow_copy(value, user)
            && loads.all(|(load, place)| memory.is_unchanged(load, place, user))
    };
    let values = Vec::from_iter(
        order
            .instructions
            .iter()
            .copied()
            .filter(|&it| recipes.has(it)),
    );
    let mut waits = Vec::new();
    for &value in &values {
        let registers = pressure::registers(function, value, Uniformity::Analysed);
        let mut start = order.position(value).expect("it is reachable");
        let mut made_at = value;
        for (number, user) in users(order, value).into_iter().enumerate() {
            // A phi at the head of a loop uses its value at the loop's end.
            let edges = user.is_phi().then(|| user.incoming()).into_iter().flatten();
            let ends = edges.filter(|it| it.0 == value).map(|it| it.1.terminator());
            let at = ends.max_by_key(|&it| order.position(it));
            let at = at
                .filter(|&it| order.position(it).is_some())
                .unwrap_or(user);
            let end = *pressure.span(at, made_at).end();
            let is_long = aim == Aim::Down(0) || start + MIN_WAIT <= end;
            let may_end = registers > 0 && is_long && may_repeat(value, user);
            let is_avoidable =
                number == 0 && user.block() == value.block() && may_repeat(value, user);
            if start < end {
                waits.push(Wait {
                    value,
                    user,
                    start,
                    end,
                    registers,
                    may_end,
                    is_avoidable,
                });
            }
            // What is loaded again in a loop waits between its uses there like anything else.
            if may_end && user.block() != made_at.block() {
                (made_at, start) = (user, order.position(user).expect("it is reachable"));
            } else {
                start = start.max(end);
            }
        }
    }
    let others = pressure.live_without(|value| recipes.has(value));
    let live_with = |counts: fn(&&Wait) -> bool| {
        let held = waits
            .iter()
            .filter(counts)
            .map(|wait| (wait.start, wait.end, wait.registers));
        let held = accumulate(0, order.instructions.len(), held);
        Vec::from_iter(held.iter().zip(&others).map(|(held, others)| held + others))
    };
    let before = live_with(|wait| !wait.is_avoidable)
        .into_iter()
        .max()
        .unwrap_or(0);
    let live = live_with(|_| true);
    let budget = Budget::of(function);
    let wanted = match aim {
        Aim::EndSpills => budget.roomy(),
        Aim::Down(vgprs) => vgprs,
    };
    let (ended, peak) = end_waits(&mut waits, &live, wanted);
    let is_worth_it = match aim {
        Aim::Down(0) => true,
        _ if before - peak < MIN_SAVING => false,
        Aim::Down(vgprs) => before > vgprs,
        Aim::EndSpills => {
            ended.len() as i64 <= MAX_FOR_A_SPILL * (before - budget.limit)
                && budget.is_relief(before, peak)
        }
    };
    if !is_worth_it {
        return Vec::new();
    }
    let mut reloads = Vec::new();
    for &value in &values {
        let mut latest = None::<usize>;
        for user in users(order, value) {
            let serves = |&at: &usize| {
                let own: &Reload = &reloads[at];
                !user.is_phi() && function.dominates(own.users[0], user)
            };
            let is_ended = ended.contains(&(value, user));
            match latest.filter(serves) {
                Some(at) if !is_ended => reloads[at].users.push(user),
                _ if is_ended || latest.is_some() && may_repeat(value, user) => {
                    latest = Some(reloads.len());
                    reloads.push(Reload {
                        value,
                        users: vec![user],
                    });
                }
                _ => {}
            }
        }
    }
    reloads.sort_by_key(|reload| order.position(reload.users[0]));
    reloads
}

/// After each instruction, the VGPRs that llc will hold once it has merged loads of one place.
pub fn held_for_twins(function: &Function, order: &Order, recipes: &Recipes) -> Vec<i64> {
    let (mut memory, mut latest, mut spans) = (None, HashMap::default(), Vec::new());
    for (position, &load) in order.instructions.iter().enumerate() {
        if let Some(place) = recipes.place(load)
            && let Some((twin, start)) = latest.insert((place.base, place.offset), (load, position))
            && function.dominates(twin, load)
            && (memory.get_or_insert_with(|| Memory::new(function, order)))
                .is_unchanged(twin, place, load)
        {
            spans.push((
                start,
                position,
                pressure::registers(function, load, Uniformity::Analysed),
            ));
        }
    }
    accumulate(0, order.instructions.len(), spans.into_iter())
}

/// Those that can run, in program order.
fn users(order: &Order, value: Value) -> Vec<Value> {
    let mut users = Vec::from_iter(value.users().filter(|&user| order.position(user).is_some()));
    users.sort_by_key(|&user| order.position(user));
    users.dedup();
    users
}

/// Returns the value and the user of each wait that is ended, and the peak that is left.
fn end_waits(waits: &mut Vec<Wait>, live: &[i64], wanted: i64) -> (HashSet<(Value, Value)>, i64) {
    waits.retain(|wait| wait.may_end);
    waits.sort_by_key(|wait| wait.start);
    let (mut open, mut next, mut ended) = (BinaryHeap::new(), 0, HashSet::default());
    let (mut freed, mut returning, mut peak) = (0, vec![0; live.len() + 1], 0);
    for (position, &live) in live.iter().enumerate() {
        freed -= returning[position];
        while let Some(wait) = waits.get(next).filter(|wait| wait.start <= position) {
            open.push((wait.end, next));
            next += 1;
        }
        while live - freed > wanted
            && let Some((end, at)) = open.pop().filter(|&(end, _)| end > position + 1)
        {
            let wait = &waits[at];
            ended.insert((wait.value, wait.user));
            freed += wait.registers;
            returning[end] += wait.registers;
        }
        peak = peak.max(live - freed);
    }
    (ended, peak)
}
