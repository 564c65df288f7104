//! The kernel reads the dispatch packet.
//!
//! The packet lies in the queue, which the GPU does not cache, so every wave waits for memory before
//! it can start. The sizes of the block and the grid are among the hidden arguments too.

use wave::dry::{DISPATCH_PACKET, buffer_of};

use super::{Accesses, Evidence, Found};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let describe = |accesses: Accesses| {
        let advice = "build for code object version 5 or later, and take the sizes from `blockDim` and `gridDim`, which are hidden arguments there";
        Found::of(
            accesses.iter().map(|each| each.0),
            "this reads the dispatch packet, which is in uncached memory",
            advice,
        )
    };
    evidence
        .accesses_by_line(|_, touch| touch.buffer() == buffer_of(DISPATCH_PACKET))
        .map(describe)
        .collect()
}
