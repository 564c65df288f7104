//! A kernel's occupancy against its VGPRs, its LDS and its block size, with all else as it is.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use amdgpu::occupancy::Step;

use crate::model::Kernel;

/// A curve is `x, waves, x, waves, ...`: each number of waves holds up to and including its `x`.
#[derive(Default)]
pub struct Curves {
    pub all: indexmap::IndexSet<Vec<u32>>,
    known: HashMap<Key, usize>,
}

/// All that a curve depends on.
type Key = (&'static str, usize, bool, [u32; 4], RangeInclusive<u32>);

impl Curves {
    /// Indices into `all`.
    pub fn of(&mut self, kernel: &Kernel) -> Option<[usize; 3]> {
        let gpu = kernel.gpu()?;
        let demand = kernel.demand(&kernel.figures, kernel.launch.block_size)?;
        kernel.figures.occupancy?;
        let (own, used) = (kernel.allocation.as_ref()?, gpu.what_counts(&demand));
        // Registers are given out in groups, so many kernels share a curve.
        let used = Step {
            vgpr: used.vgpr.next_multiple_of(4),
            sgpr: used.sgpr.next_multiple_of(8),
            ..used
        };
        let largest = own.max_workgroup_size.min(amdgpu::MAX_WORKGROUP_SIZE);
        let axes = [
            (4, gpu.vgprs_for_waves(1)),
            (gpu.processor.lds_granule, gpu.processor.lds_bytes),
            (gpu.wave_size, largest),
        ];
        Some([0, 1, 2].map(|axis| {
            // What the GPU is asked for at one point along the axis.
            let at = |x| match axis {
                0 => (Step { vgpr: x, ..used }, demand.workgroup_sizes.clone()),
                1 => (
                    Step {
                        lds_bytes: x,
                        ..used
                    },
                    demand.workgroup_sizes.clone(),
                ),
                _ => (used, x..=x),
            };
            let (unit, most) = axes[axis];
            let (end, sizes) = at(most);
            let key = (
                gpu.processor.name,
                axis,
                gpu.wgp_mode,
                [gpu.wave_size, end.vgpr, end.sgpr, end.lds_bytes],
                sizes,
            );
            *self.known.entry(key).or_insert_with(|| {
                let mut curve = Vec::new();
                for x in (1..=most.div_ceil(unit)).map(|units| (units * unit).min(most)) {
                    let (used, sizes) = at(x);
                    let waves = gpu.waves(used, &sizes);
                    if curve.last() == Some(&waves) {
                        curve.truncate(curve.len() - 2);
                    }
                    curve.extend([x, waves]);
                }
                self.all.insert_full(curve).0
            })
        }))
    }
}
