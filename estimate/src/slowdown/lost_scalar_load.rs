//! All lanes load the same value with a vector load.
//!
//! A scalar load takes no VGPR and leaves the L1 alone. The compiler uses one only for whole,
//! aligned words of memory that it knows the kernel has not written.

use isa::access::{Direction, Unit};
use wave::Space;
use wave::dry::{Basis, Event, Touch};

use super::{Accesses, Evidence, Found};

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
        let advice = match bytes {
            ..4 => "read it as part of an aligned 32-bit word, and take the bits that you need",
            _ => {
                "mark the pointer `const` and `__restrict__`, or read the value before the kernel's first store"
            }
        };
        Found::of(
            accesses.iter().map(|each| each.0),
            format!("all lanes load the same {bytes} B, with a vector load and not a scalar one"),
            advice,
        )
    };
    evidence.accesses_by_line(is_lost).map(describe).collect()
}
