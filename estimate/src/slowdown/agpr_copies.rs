//! Accumulators that are copied between register files.
//!
//! Only matrix instructions compute on AGPRs. If a loop also scales or reads its accumulators, each
//! is copied to a VGPR and back in every turn, and the matrix unit waits for that.

use super::{Evidence, Found, Means};
use crate::cost::{MATRIX, VECTOR};

/// The copies take at least this share of the time that the loop's matrix instructions take.
const NOTABLE: f64 = 0.25;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let (code, tallies) = (evidence.code, &evidence.profile.sites);
    let of_loop = |id| {
        let (copies, others): (Vec<_>, Vec<_>) = evidence
            .sites_of(id)
            .into_iter()
            .partition(|&site| code.instructions[site].is_agpr_move());
        let cycles = |sites: &[usize], part: usize| {
            sites
                .iter()
                .map(|&site| tallies[site].demands[part])
                .sum::<f64>()
        };
        let products = Vec::from_iter(
            others
                .into_iter()
                .filter(|&site| tallies[site].demands[MATRIX] > 0.0),
        );
        (!products.is_empty() && cycles(&copies, VECTOR) >= NOTABLE * cycles(&products, MATRIX))
            .then(|| {
                let message = format!(
                    "this loop has {} moves between AGPRs and VGPRs, for {}",
                    copies.len(),
                    amdgpu::text::count(products.len(), "matrix instruction")
                );
                // gfx908's matrix instructions can only use AGPRs.
                let has_choice = evidence.machine.gpu.processor.agprs == amdgpu::Agprs::Shared;
                let advice = [
                    Some(
                        Means::Rewrite
                            .to("scale or read the accumulators after the loop, and not in it"),
                    ),
                    has_choice.then(|| {
                        Means::Waves
                            .to("ask for at least 2 waves per SIMD, which keeps them in VGPRs")
                    }),
                ];
                Found {
                    culprit: Some(products[0]),
                    ..Found::of(
                        evidence
                            .events_in(id)
                            .filter(|event| copies.binary_search(&event.site).is_ok()),
                        message,
                        advice.into_iter().flatten(),
                        |_, _, cost| cost.scale(0.0),
                    )
                }
            })
    };
    evidence.loops().filter_map(of_loop).collect()
}
