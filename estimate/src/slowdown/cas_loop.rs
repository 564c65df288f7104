//! An atomic that became a loop.
//!
//! Where the compiler cannot use an instruction, it loads, computes, and tries a compare-and-swap
//! until no other thread has come between. That is two round trips at least, and more in a crowd.

use isa::access::Direction;
use wave::Space;
use wave::dry::{Basis, Event};

use super::{Evidence, Found, Means};
use crate::cost::{Cost, L2, retries};
use crate::run::touches;

const COMBINE: &str =
    "combine the values in the block first, so that fewer threads make the atomic";
const FOR_FLOATS: &str =
    "`wavefit explain` on its source tries the compiler's option for float atomics";
const FOR_OTHERS: &str =
    "use an operation and a type that the GPU has an atomic for, such as a 32-bit add";

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let code = evidence.code;
    let of_loop = |id| {
        let sites = evidence.sites_of(id);
        let (swap, touch) = touches(evidence.events_in(id)).find(|each| each.1.swaps)?;
        let has = |part| {
            sites
                .iter()
                .any(|&site| code.instructions[site].mnemonic.contains(part))
        };
        // A lock compares with a constant, and computes nothing from what it saw.
        let computes = |event: &&Event| {
            event.basis.has(Basis::DATA)
                && !code.instructions[event.site].is_any(&["v_cmp", "v_mov", "s_"])
                && event.touch.is_none()
        };
        let is_simple = touches(evidence.events_in(id))
            .all(|each| each.1.direction != Direction::Store || each.1.space == Space::Scratch);
        let is_float_sum = has("add_f") || has("min_f") || has("max_f");
        // LDS adds floats one lane at a time, so there the loop is the faster way.
        let is_chosen = has("add_f") && touch.space == Space::Lds;
        let is_loop =
            is_simple && !has("s_sleep") && evidence.events_in(id).any(|event| computes(&event));
        (is_loop && !is_chosen).then(|| {
            let advice = match is_float_sum && touch.space == Space::Global {
                true => [Means::Rewrite.to(COMBINE), Means::Flag.to(FOR_FLOATS)],
                false => [Means::Rewrite.to(FOR_OTHERS), Means::Rewrite.to(COMBINE)],
            };
            // The load that gives the loop its first guess goes too.
            let first_guess = touches(evidence.events).filter(|(event, load)| {
                (load.direction, load.space, load.first)
                    == (Direction::Load, touch.space, touch.first)
                    && event.site < swap.site
            });
            let swaps = evidence
                .events_in(id)
                .filter(|event| event.site == swap.site);
            Found {
                sites: sites
                    .iter()
                    .copied()
                    .chain(first_guess.last().map(|load| load.0.site))
                    .collect(),
                culprit: Some(swap.site),
                ..Found::of(
                    swaps,
                    "this atomic is a loop of compare-and-swap",
                    advice,
                    cure,
                )
            }
        })
    };
    evidence.loops().filter_map(of_loop).collect()
}

/// One atomic is left, and nothing waits for it.
fn cure(_: &Evidence, event: &Event, cost: &mut Cost) {
    match event.touch.as_deref().filter(|touch| touch.swaps) {
        Some(touch) if !event.basis.has(Basis::DATA) => cost.scale(retries(touch).recip()),
        Some(_) => {}
        None => {
            // The atomic fetches what the load did.
            let demands = cost.demands;
            cost.scale(0.0);
            cost.demands[L2 + 1..].copy_from_slice(&demands[L2 + 1..]);
        }
    }
    cost.latency = 0.0;
}
