//! Makes two records of a kernel comparable, where they were not measured alike.

use amdgpu::occupancy::Step;

use crate::model::{Figures, Kernel, Launch};

/// The figures of `kernel`, in the terms in which `other` was measured.
pub fn figures(kernel: &Kernel, other: &Kernel) -> Figures {
    let mut figures = kernel.figures.clone();
    let is_from_old_release = kernel.block_size.is_none() && kernel.allocation.is_none();
    if let Some(own) = other.allocation.as_ref().filter(|_| is_from_old_release) {
        let lacked_dynamic_lds = other.figures.lds_bytes.is_none() && !is_tritons(kernel);
        if lacked_dynamic_lds && figures.lds_bytes == Some(own.static_lds_bytes) {
            (figures.lds_bytes, figures.occupancy) = (None, None);
        } else if let Some(waves) = corrected_occupancy(&figures, other) {
            figures.occupancy = Some(waves);
        }
    }
    figures
}

/// Whether `old` was measured with dynamic LDS, of which nothing is known for `new`.
pub fn has_lost_dynamic_lds(old: &Kernel, new: &Kernel) -> bool {
    let had_some = old
        .launch
        .dynamic_lds_bytes
        .map_or(is_tritons(old), |bytes| bytes > 0);
    had_some && new.launch.dynamic_lds_bytes.is_none() && !is_tritons(new)
}

/// Whether its variant came from Triton's `.json`, as its dynamic LDS then did.
fn is_tritons(kernel: &Kernel) -> bool {
    (kernel.variant.as_ref()).is_some_and(|variant| variant.contains("warps="))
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
    let mut demand = now.demand(stored, now.launch)?;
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
    let sizes = now.demand(stored, Launch::default())?.workgroup_sizes;
    (gpu.estimate(used, &sizes).max(1) >= stored_waves).then_some(corrected.min(stored_waves))
}
