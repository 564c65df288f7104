//! The kernel reads the dispatch packet.
//!
//! The packet lies in the queue, which the GPU does not cache, so every wave waits for memory before
//! it can start. The compiler reads it too, to place a private array that it has moved to LDS.

use wave::dry::{DISPATCH_PACKET, buffer_of};

use super::{Accesses, Evidence, Found, Means};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let describe = |accesses: Accesses| {
        let moved = (evidence.grid.given.static_lds_bytes > 0).then(|| {
            Means::Flag.to("the compiler also reads it when it moves a private array to LDS, which `wavefit explain` on the source shows")
        });
        let advice = [Means::Rewrite.to("pass the sizes of the block and the grid as arguments")]
            .into_iter()
            .chain(moved);
        Found::of(
            accesses.iter().map(|each| each.0),
            "this reads the dispatch packet, which is in uncached memory",
            advice,
            |_, _, cost| cost.scale(0.0),
        )
    };
    evidence
        .accesses_by_line(|_, touch| touch.buffer() == buffer_of(DISPATCH_PACKET))
        .map(describe)
        .collect()
}
