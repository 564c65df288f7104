//! A block that leaves much of a wave empty.
//!
//! A wave takes as long, and as many registers, however few of its lanes have a thread.

use super::{Evidence, Found, Means};
use crate::cost::L2;

/// The threads fill at most this share of the lanes.
const NOTABLE_FILL: f64 = 0.75;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let start = &evidence.run.start;
    let (threads, lanes) = (start.threads(), start.hardware.lanes);
    let fill = threads as f64 / (start.waves() * lanes) as f64;
    // A single block may have no more work to give them.
    if fill > NOTABLE_FILL || evidence.grid.groups == Some(1.0) {
        return Vec::new();
    }
    let message = format!(
        "a block has {}, which fill {:.0}% of its lanes: a wave has {lanes}",
        amdgpu::text::count(threads, "thread"),
        100.0 * fill
    );
    let advice = Means::Rewrite.to(format!(
        "give a block a multiple of {lanes} threads, and launch fewer blocks"
    ));
    let found = Found::of(evidence.events, message, [advice], move |_, _, cost| {
        // Fewer waves move the same bytes.
        let demands = cost.demands;
        cost.scale(fill);
        cost.demands[L2..].copy_from_slice(&demands[L2..]);
    });
    vec![Found {
        count: 1.0,
        ..found
    }]
}
