//! An atomic that became a loop.
//!
//! Where the compiler cannot use an instruction, it loads, computes, and tries a compare-and-swap
//! until no other thread has come between. That is two round trips at least, and more in a crowd.

use isa::access::Direction;
use wave::Space;
use wave::dry::Basis;

use super::{Evidence, Found};
use crate::run::touches;

const FOR_FLOATS: &str = "build with `-munsafe-fp-atomics`, or put `[[clang::atomic(no_fine_grained_memory, no_remote_memory, ignore_denormal_mode)]]` \
    on the block. That is safe if the buffer is ordinary device memory from `hipMalloc`, and denormal sums may be flushed";
const FOR_OTHERS: &str = "use an operation and a type that the GPU has an atomic for, such as a 32-bit add, or combine the values in the wave first";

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
        let computes = |event: &&wave::dry::Event| {
            event.basis.has(Basis::DATA)
                && !code.instructions[event.site].is_any(&["v_cmp", "v_mov", "s_"])
                && event.touch.is_none()
        };
        let is_simple = touches(evidence.events_in(id))
            .all(|each| each.1.direction != Direction::Store || each.1.space == Space::Scratch);
        (is_simple && !has("s_sleep") && evidence.events_in(id).any(|event| computes(&event))).then(
            || {
                let is_float_sum =
                    (has("add_f") || has("min_f") || has("max_f")) && touch.space == Space::Global;
                let found = Found::of(
                    [],
                    "this atomic is a loop of compare-and-swap",
                    if is_float_sum { FOR_FLOATS } else { FOR_OTHERS },
                );
                let count = evidence
                    .events_in(id)
                    .filter(|event| event.site == swap.site)
                    .map(|event| event.weight)
                    .sum();
                Found {
                    sites: sites.clone(),
                    culprit: Some(swap.site),
                    count,
                    ..found
                }
            },
        )
    };
    evidence.loops().filter_map(of_loop).collect()
}
