//! `wavefit-reload`: loads a value again where it is needed, instead of spilling it.
//!
//! ```text
//! %a = load (%tile + 8)              %a = load (%tile + 8)
//! use %a                             use %a
//! ...  ; hundreds like it      =>    ...
//! use %a                             %zero = call asm sideeffect "", "=s,0"(0)
//!                                    %again = load (%tile + %zero + 8)
//!                                    use %again
//! ```
//!
//! LLVM merges loads of one address, and then holds the value though memory still has it. The zero
//! that it cannot see through stops it from merging them again.
//!
//! It is legal because the first load has run whenever its copy does, so the address is good, and
//! because memory is as it was: `unchanged` has that argument, and `races` the one for programs that
//! race. The copy runs in every lane in which the value is read, as [`lanes`](crate::lanes) shows.
//! What is copied besides the load only converts or scales it, and has no effect.
//!
//! It skips a function that has convergence tokens, since the hidden zero would need one too.

mod choose;
mod disguise;
mod races;
mod recipe;
mod unchanged;

use std::ffi::CStr;

use amdgpu::setting::ALWAYS_RELOAD;
use foldhash::HashSet;

use crate::budget::Budget;
use crate::llvm::{Builder, Function, Remark, Severity, Value};
use crate::order::Order;
use crate::pressure::{self, Pressure, Uniformity};
use choose::{Aim, Reload};
use recipe::Recipes;

const PASS: &CStr = c"wavefit-reload";

/// With `always`, it frees all that it can.
pub fn run(function: &Function, always: bool) -> bool {
    let budget = Budget::of(function);
    let aim = match (always, function.attribute(ALWAYS_RELOAD)) {
        (true, _) => Aim::Down(0),
        (_, Some(_)) => Aim::Down(budget.roomy_at_full_occupancy()),
        _ => Aim::EndSpills,
    };
    let (allowed, least) = match aim {
        Aim::Down(vgprs) => (vgprs, 0),
        Aim::EndSpills => (budget.limit, budget.limit - budget.roomy()),
    };
    // Most functions load too little to matter, and this finds that out soonest.
    let loads = function.instructions().filter(|it| it.is_load());
    let size = |load| pressure::registers(function, load, Uniformity::Ignored);
    if loads.map(size).sum::<i64>() <= least {
        return false;
    }
    let survey = || {
        let order = Order::new(function.instructions().collect());
        (Recipes::of(function, &order), order)
    };
    let (recipes, order) = survey();
    let has_tokens = || order.instructions.iter().any(|it| it.ty().is_token());
    if recipes.registers() <= least || has_tokens() {
        return false;
    }
    let twins = choose::held_for_twins(function, &order, &recipes);
    let is_over = |uniformity| {
        let live = Pressure::new(function, &order, uniformity).live;
        live.iter()
            .zip(&twins)
            .any(|(own, more)| own + more > allowed)
    };
    if !is_over(Uniformity::Ignored) || !is_over(Uniformity::Analysed) {
        return false;
    }
    let reload = |recipes: &Recipes, order: &Order| {
        let reloads = choose::reloads(function, order, recipes, aim);
        let Some(first) = reloads.first() else {
            return false;
        };
        if function.wants_remarks(PASS) {
            (Remark::new(Severity::Passed, PASS, "Reloaded"))
                .field("Values", reloads.len() as i64)
                .text(" values are loaded again where they are used, instead of being held")
                .emit(function, first.value);
        }
        apply(function, recipes, &reloads);
        true
    };
    if twins.iter().all(|&held| held == 0) {
        return reload(&recipes, &order);
    }
    // llc would merge them, and only then can that be undone where it does harm.
    function.attempt(|| {
        function.merge_repeats();
        let (recipes, order) = survey();
        reload(&recipes, &order)
    })
}

/// Whether reloads would end the function's spills, or clearly lessen them.
pub fn would_relieve(function: &Function) -> bool {
    let order = Order::new(function.instructions().collect());
    let recipes = Recipes::of(function, &order);
    !choose::reloads(function, &order, &recipes, Aim::EndSpills).is_empty()
}

/// `reloads` are in program order.
fn apply(function: &Function, recipes: &Recipes, reloads: &[Reload]) {
    let (mut places, mut replacements) = (recipes.in_vgprs(function), Vec::new());
    for Reload { value, users } in reloads {
        let build = Builder::before(function, users[0]);
        let mut copies: Vec<(Value, Value)> = Vec::new();
        for step in recipes.steps(*value) {
            let copy = build.copy_of(step);
            places.extend(recipes.place(step).map(|place| (copy, place)));
            for &(original, earlier) in &copies {
                copy.replace_operand(original, earlier);
            }
            copies.push((step, copy));
        }
        replacements.push((users, copies[copies.len() - 1]));
    }
    // Only now, so that every recipe was copied as it was found.
    for &(users, (original, copy)) in &replacements {
        users
            .iter()
            .for_each(|user| user.replace_operand(original, copy));
    }
    let mut blocks = Vec::from_iter(reloads.iter().map(|reload| reload.users[0].block()));
    blocks.dedup();
    let mut spare = Vec::from_iter(places.keys().map(|load| load.operand(0)));
    disguise::loads_of(function, &blocks, &places);

    spare.extend(replacements.iter().flat_map(|(_, pair)| [pair.0, pair.1]));
    let mut seen = HashSet::default();
    spare.retain(|&it| it.is_instruction() && it.uses_up_to(1) == 0 && seen.insert(it));
    function.erase_with_operands(&spare);
}
