//! The first release worked occupancy out otherwise. Its figures can be restated only beside a newer measurement.

use amdgpu::occupancy::Step;

use crate::model::{Figures, Kernel};

/// The kernel, in the terms in which `other` was measured.
pub fn restated(kernel: &Kernel, other: &Kernel) -> Kernel {
    let mut restated = kernel.clone();
    let figures = &mut restated.figures;
    if kernel.block_size.is_none() && kernel.allocation.is_none() && other.allocation.is_some() {
        let lacked_dynamic_lds = other.figures.lds_bytes.is_none() && !kernel.has_triton_options();
        if lacked_dynamic_lds && figures.lds_bytes == Some(other.static_lds_bytes()) {
            (figures.lds_bytes, figures.occupancy) = (None, None);
        } else if let Some(waves) = corrected_occupancy(figures, other) {
            figures.occupancy = Some(waves);
        }
    }
    restated
}

/// The first release knew the occupancy on five processors. There it overrated kernels with many
/// SGPRs, and counted part of a work-group. Its figure is worked out anew
/// from the stored registers and LDS, with the launch bounds that the kernel has now.
///
/// `None` keeps the stored figure: even that release would now give less, so the bounds changed.
fn corrected_occupancy(stored: &Figures, now: &Kernel) -> Option<u32> {
    let gpu = now.gpu()?;
    let has_same_needs = (stored.vgpr, stored.sgpr, stored.lds_bytes)
        == (now.figures.vgpr, now.figures.sgpr, now.figures.lds_bytes);
    let mut demand = now.demand(stored, now.launch.block_size)?;
    if !has_same_needs {
        // What is reserved now follows from what is needed now.
        (demand.reserved_vgpr, demand.reserved_sgpr) = (0, 0);
    }
    let corrected = match has_same_needs {
        true => now.figures.occupancy?,
        false => gpu.occupancy(&demand)?.waves,
    };
    let Some(stored_waves) = stored.occupancy else {
        return Some(corrected);
    };

    let used = Step {
        vgpr: demand.used.vgpr.max(demand.reserved_vgpr),
        sgpr: 0,
        ..demand.used
    };
    let sizes = now.demand(stored, None)?.workgroup_sizes;
    (gpu.estimate(used, &sizes).max(1) >= stored_waves).then_some(corrected.min(stored_waves))
}
