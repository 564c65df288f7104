//! `wavefit-anchor`: keeps a computation beside the loads that feed it.
//!
//! ```text
//! %a = load ...   ; 64 of them            %a = load ...
//! %sum = ...      ; adds them up     =>   %sum = ...
//! br i1 %masked, ...                      call void asm sideeffect "", "v"(%sum)
//! ...                                     br i1 %masked, ...
//! store %sum
//! ```
//!
//! LLVM sinks the sum to the block that uses it. The loads cannot follow, so 64 registers stay
//! live where one would do. A use at the end of the loads' block stops llc from doing that. If the
//! optimiser has done it already, the sum moves back first.
//!
//! It is legal because the assembly is empty, touches no memory, and may be given poison. What
//! moves back reads no memory, is not convergent, cannot fail, and loses its promises that a
//! value is defined. It goes to a block that dominates its own and that its operands reach.
//! No arithmetic moves past what may change the floating-point `mode`, and `rounding` keeps each
//! product fused with its sum, or not fused, as it is in stock's code.

mod earlier;
mod groups;
mod mode;
mod overlap;
mod rounding;
mod slow_load;

use std::cell::LazyCell;
use std::ffi::CStr;

use amdgpu::setting::ALWAYS_ANCHOR;

use crate::budget::Budget;
use crate::fusion::{self, Placement};
use crate::llvm::{Block, Builder, Function, Mobility, Remark, Severity, Value};
use crate::order::Order;
use crate::pressure::{Pressure, Uniformity};
use crate::reload;
use groups::{Delayed, Group};
use mode::ModeChanges;
use rounding::Apart;

const PASS: &CStr = c"wavefit-anchor";

/// A smaller saving can be lost in what else the scheduler then does differently.
const MIN_SAVING: i64 = 16;
/// An anchor can leave another group as the last to need an input.
const MAX_ROUNDS: usize = 8;

/// What freeing registers is for.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    None,
    /// These hide no more latency than loads that overlap, so they may not cost any.
    Waves,
    Spills,
    Asked,
}

impl Need {
    fn at(peak: i64, budget: &Budget) -> Need {
        match peak {
            _ if budget.is_near_spilling(peak) => Need::Spills,
            _ if budget.is_near_first_step(peak) => Need::Waves,
            _ => Need::None,
        }
    }
}

pub fn run(function: &Function, always: bool) -> bool {
    if function.is_marked("strictfp") {
        return false;
    }
    let is_asked = always || function.attribute(ALWAYS_ANCHOR).is_some();
    let budget = Budget::of(function);
    let peak = LazyCell::new(|| Pressure::of_values(function, &in_order(function)).peak());
    let need = || {
        if is_asked {
            Need::Asked
        } else {
            Need::at(*peak, &budget)
        }
    };
    let choose_among = |delayed: Vec<Delayed>| {
        let least = if is_asked { 1 } else { MIN_SAVING };
        let rough = groups::worth_anchoring(function, &delayed, Uniformity::Ignored, 0);
        if rough.iter().map(|group| group.saving).sum::<i64>() < least {
            return None;
        }
        let chosen = fitting(function, &delayed, need());
        let saving = chosen.iter().map(|each| each.group.saving).sum::<i64>();
        (saving >= least).then_some(chosen)
    };
    let choose =
        || choose_among(will_sink(function)).or_else(|| choose_among(earlier::hoistable(function)));
    choose().is_some()
        && function.attempt(|| {
            let before = Pressure::scheduled_peak(function, &in_order(function));
            // llc merges twin products before it sinks them, and that decides what it fuses.
            if function.instructions().any(fusion::may_produce) {
                function.merge_repeats();
            }
            let rounds = std::iter::from_fn(choose).take(MAX_ROUNDS);
            let remarks = Vec::from_iter(rounds.flat_map(|chosen| apply(function, &chosen)));
            let stays = !remarks.is_empty() && (is_asked || is_relief(function, before));
            for (remark, at) in remarks
                .into_iter()
                .filter(|_| stays && function.wants_remarks(PASS))
            {
                remark.emit(function, at);
            }
            stays
        })
}

fn in_order(function: &Function) -> Order {
    Order::new(function.instructions().collect())
}

/// Whether the function is clearly better off than at its old peak, once it has had its reloads too.
fn is_relief(function: &Function, before: i64) -> bool {
    let (budget, after) = (
        Budget::of(function),
        Pressure::scheduled_peak(function, &in_order(function)),
    );
    match before <= budget.limit {
        true => before - after >= MIN_SAVING,
        false => budget.is_relief(before, after) || reload::would_relieve(function),
    }
}

fn will_sink(function: &Function) -> Vec<Delayed> {
    let delayed = |(value, late): (Value, _)| Delayed {
        value,
        early: value.block(),
        late,
    };
    function.sinking().into_iter().map(delayed).collect()
}

struct Chosen {
    group: Group,
    to_seal: Vec<Apart>,
}

/// The groups that round as stock's code does, and whose cost in time fits the need.
fn fitting(function: &Function, delayed: &[Delayed], need: Need) -> Vec<Chosen> {
    let under_way = match need {
        Need::None => return Vec::new(),
        Need::Asked => 0,
        Need::Waves | Need::Spills => Budget::of(function).for_loads_under_way(),
    };
    let mut groups = groups::worth_anchoring(function, delayed, Uniformity::Analysed, under_way);
    if need == Need::Waves {
        let order = Order::new(function.instructions().collect());
        groups.retain(|group| !overlap::adds_round_trip(function, &order, group));
    }
    let (stock, mut mode_changes) = (Placement::of(function), ModeChanges::of(function));
    groups.retain(|group| {
        !group
            .members
            .iter()
            .any(|member| mode_changes.bear_on(member))
    });
    let choose = |group: Group| {
        let to_seal = rounding::to_seal(function, &stock, &group.to_anchor)?;
        Some(Chosen { group, to_seal })
    };
    groups.into_iter().filter_map(choose).collect()
}

/// Returns a remark for each group, with its place.
fn apply(function: &Function, chosen: &[Chosen]) -> Vec<(Remark, Value)> {
    let (mut has_moved, mut remarks) = (false, Vec::new());
    for Chosen { group, .. } in chosen {
        let mut name = "Anchored";
        for member in &group.members {
            if hoist(function, member.value, member.early) {
                (name, has_moved) = ("MovedBack", true);
            }
        }
        let remark = (Remark::new(Severity::Passed, PASS, name))
            .text("a computation stays beside its inputs, which frees ")
            .field("Registers", group.saving)
            .text(" VGPRs sooner");
        remarks.push((remark, group.to_anchor[0].value));
    }
    for Chosen { group, to_seal } in chosen {
        for &Apart { consumer, operand } in to_seal {
            let sealed = fusion::seal(
                &Builder::before(function, consumer),
                operand,
                Mobility::Free,
            );
            consumer.replace_operand(operand, sealed);
            has_moved = true;
        }
        for member in &group.to_anchor {
            let build = Builder::before(function, member.value.block().terminator());
            build.use_in_vgprs(build.in_dwords(member.value));
        }
    }
    // Anchors alone leave the analyses true, since nothing uses what they add.
    if has_moved {
        function.forget_analyses();
    }
    remarks
}

/// Moves `value` up to `block`, with those of its operands that are made after that. `hoistable`
/// has found all of them safe to move. Returns whether any had to.
fn hoist(function: &Function, value: Value, block: Block) -> bool {
    let is_late = |it: &Value| it.is_instruction() && !function.block_dominates(it.block(), block);
    let mut pending = Vec::from_iter(Some(value).filter(is_late));
    let has_to_move = !pending.is_empty();
    while let Some(&next) = pending.last() {
        match next.operands().find(is_late) {
            Some(operand) => pending.push(operand),
            None => pending.pop().into_iter().for_each(|it| it.hoist_to(block)),
        }
    }
    has_to_move
}
