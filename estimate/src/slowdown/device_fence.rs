//! A fence that writes the L2 back.
//!
//! Each die has its own L2. So a fence for the whole device must write back all that its die has changed,
//! and the fences of one die take turns.

use std::collections::BTreeMap;

use isa::work::Work;

use super::{Evidence, Found, Means};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for event in evidence
        .events
        .iter()
        .filter(|event| evidence.code.work(event.site) == Work::WriteBack)
    {
        lines
            .entry(evidence.code.place(event.site))
            .or_default()
            .push(event);
    }
    let describe = |events| {
        let advice = [
            Means::Rewrite.to("publish the result with a relaxed atomic, which needs no fence, or let only the thread that wrote it make the fence"),
            Means::Triton.to("an atomic makes one unless it has `sem=\"relaxed\"`"),
        ];
        Found::of(
            events,
            "this fence writes the L2 cache back",
            advice,
            |_, _, cost| cost.scale(0.0),
        )
    };
    lines.into_values().map(describe).collect()
}
