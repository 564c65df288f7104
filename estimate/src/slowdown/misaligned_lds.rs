//! A wide LDS access that lies off its boundary.
//!
//! LDS serves such a piece one lane at a time. LLVM 14 merged neighbouring reads into these; later versions
//! make them only where the source claims an alignment that the address does not have.

use wave::dry::Event;

use super::{Accesses, Evidence, Found, Means};
use crate::cost::{Cost, LDS, is_misaligned};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let describe = |accesses: Accesses| {
        let (event, touch) = accesses[0];
        let (verb, bytes) = (touch.direction.word(), touch.piece);
        let message = format!(
            "an LDS {verb} of {bytes} B lies off its boundary, so its lanes are served one at a time"
        );
        let advice = Means::Rewrite.to(format!(
            "align the address to {} B, or {verb} single words; before LLVM 15, the compiler merges those itself",
            bytes.next_power_of_two()
        ));
        Found::of(accesses.iter().map(|each| each.0), message, [advice], cure)
            .with_pattern((event, touch))
    };
    evidence
        .accesses_by_line(is_misaligned)
        .map(describe)
        .collect()
}

fn cure(evidence: &Evidence, event: &Event, cost: &mut Cost) {
    if let Some(touch) = &event.touch {
        cost.demands[LDS] = cost.demands[LDS].min(evidence.machine.simds * f64::from(touch.cycles));
    }
}
