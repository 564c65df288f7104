//! A kernel's occupancy against its VGPRs, its LDS and its block size, with all else as it is.

use std::collections::HashMap;

use amdgpu::occupancy::Step;

use super::Pool;
use crate::model::Kernel;

/// A curve is `x, waves, x, waves, ...`: each number of waves holds up to and including its `x`.
#[derive(Default)]
pub struct Curves {
    pub all: Pool<Vec<u32>>,
    known: HashMap<(&'static str, [u32; 8]), usize>,
}

impl Curves {
    /// Indices into `all`.
    pub fn of(&mut self, kernel: &Kernel) -> Option<[usize; 3]> {
        let (gpu, demand) = (
            kernel.gpu()?,
            kernel.demand(&kernel.figures, kernel.launch)?,
        );
        kernel.figures.occupancy?;
        let (own, used) = (kernel.allocation.as_ref()?, gpu.what_counts(&demand));
        // Registers are given out in groups, so many kernels share a curve.
        let used = Step {
            vgpr: used.vgpr.next_multiple_of(4),
            sgpr: used.sgpr.next_multiple_of(8),
            ..used
        };
        let (none, sizes) = (Step::default(), demand.workgroup_sizes);
        let axes = [
            (
                Step {
                    vgpr: none.vgpr,
                    ..used
                },
                4,
                gpu.vgprs_for_waves(1),
            ),
            (
                Step {
                    lds_bytes: none.lds_bytes,
                    ..used
                },
                gpu.processor.lds_granule,
                gpu.processor.lds_bytes,
            ),
            (
                used,
                gpu.wave_size,
                own.max_workgroup_size.min(amdgpu::MAX_WORKGROUP_SIZE),
            ),
        ];
        Some([0, 1, 2].map(|axis| {
            let (rest, unit, most) = axes[axis];
            let (first, last) = if axis == 2 {
                (most, most)
            } else {
                sizes.clone().into_inner()
            };
            let key = [
                axis as u32,
                gpu.wave_size,
                gpu.wgp_mode.into(),
                rest.vgpr,
                rest.sgpr,
                rest.lds_bytes,
                first,
                last,
            ];
            *self
                .known
                .entry((gpu.processor.name, key))
                .or_insert_with(|| {
                    let mut curve = Vec::new();
                    for x in (1..=most.div_ceil(unit)).map(|units| (units * unit).min(most)) {
                        let waves = match axis {
                            0 => gpu.waves(Step { vgpr: x, ..rest }, &sizes),
                            1 => gpu.waves(
                                Step {
                                    lds_bytes: x,
                                    ..rest
                                },
                                &sizes,
                            ),
                            _ => gpu.waves(rest, &(x..=x)),
                        };
                        if curve.last() == Some(&waves) {
                            curve.truncate(curve.len() - 2);
                        }
                        curve.extend([x, waves]);
                    }
                    self.all.index(curve)
                })
        }))
    }
}
