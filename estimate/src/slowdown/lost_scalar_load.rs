//! All lanes load the same value with a vector load.
//!
//! A scalar load takes no VGPR and leaves the L1 alone. The compiler uses one only for whole,
//! aligned words of memory that it knows the kernel has not written.

use isa::access::{Direction, Unit};
use wave::Space;
use wave::dry::{Basis, Event, Touch};

use super::{Accesses, Evidence, Found, Means};
use crate::cost::{Cost, L1, SCALAR};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let is_lost = |event: &Event, touch: &Touch| {
        let is_plain = matches!(touch.unit, Unit::Global | Unit::Buffer)
            && touch.space == Space::Global
            && !touch.is_coherent;
        is_plain
            && touch.direction == Direction::Load
            && event.lanes > 1
            && touch.is_uniform
            && !event.basis.has(Basis::LANE | Basis::LANE_DATA)
    };
    let describe = |accesses: Accesses| {
        let bytes = accesses[0].1.bytes;
        let advice =
            match bytes {
                ..4 => vec![Means::Rewrite.to(
                    "read it as part of an aligned 32-bit word, and take the bits that you need",
                )],
                _ => vec![
                    Means::Restrict.to("mark the pointer `const` and `__restrict__`"),
                    Means::Rewrite.to("read the value before the kernel's first store"),
                ],
            };
        Found::of(
            accesses.iter().map(|each| each.0),
            format!("all lanes load the same {bytes} B, with a vector load and not a scalar one"),
            advice,
            cure,
        )
    };
    evidence.accesses_by_line(is_lost).map(describe).collect()
}

/// The scalar cache then serves it.
fn cure(evidence: &Evidence, event: &Event, cost: &mut Cost) {
    let is_for_all =
        event.touch.as_ref().is_some_and(|touch| touch.step == 0) && !event.basis.has(Basis::GROUP);
    cost.demands[L1] = 0.0;
    cost.demands[SCALAR] = cost.issue;
    if is_for_all {
        cost.latency = evidence.machine.product.latency.l1.into();
    }
}
