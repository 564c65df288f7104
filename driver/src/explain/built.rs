//! What can be said of a kernel that is compiled already. Its metadata counts spills, not bytes.

use super::registers;
use crate::model::Kernel;
use crate::model::explanation::{CapSource, Cause, CauseKind, Explained, Explanation, RegisterCap};

const VGPR_BYTES: u32 = 4;

pub fn from_metadata(kernel: Kernel) -> Explained {
    let figures = &kernel.figures;
    let scratch = figures.scratch_bytes.unwrap_or(0);
    let mut causes = Vec::new();
    let mut spilled = 0;
    if let Some(count) = figures.vgpr_spills.filter(|&count| count > 0) {
        spilled = count.saturating_mul(VGPR_BYTES).min(scratch);
        let message = format!("the kernel runs out of vector registers (VGPR spills: {count})");
        causes.push(Cause {
            estimated: true,
            ..Cause::new(CauseKind::VgprSpills, spilled, message)
        });
    }
    if let Some(count) = figures.sgpr_spills.filter(|&count| count > 0) {
        let message = format!("scalar registers spill to lanes of VGPRs (SGPR spills: {count})");
        causes.push(Cause::new(CauseKind::SgprSpills, 0, message));
    }
    if scratch > spilled {
        let message = match figures.vgpr_spills {
            Some(_) => "arrays, call frames or padding: the metadata does not say which",
            None => "spills, arrays, call frames or padding: the metadata does not say which",
        };
        causes.push(Cause::new(CauseKind::Unknown, scratch - spilled, message));
    }
    if figures.dynamic_stack == Some(true) {
        let message = "the stack is dynamic, so the total is a lower bound";
        causes.push(Cause::new(CauseKind::DynamicStack, 0, message));
    }
    let has_dynamic_lds = kernel
        .allocation
        .iter()
        .any(|allocation| allocation.needs_dynamic_lds);
    let untried = if kernel.is_triton() || has_dynamic_lds && !kernel.file.ends_with(".pkl") {
        "In Triton, the remedies are the kernel's options. Try more `num_warps`, smaller blocks or fewer `num_stages`; `wavefit.triton.explain` in Python measures them."
    } else {
        "This is compiled code: for exact causes, and remedies, explain its source or IR."
    };
    let explanation = Explanation {
        causes,
        register_cap: launch_bound_cap(&kernel),
        untried,
        ..Explanation::default()
    };
    Explained {
        kernel,
        explanation,
    }
}

/// A kernel that spills is at its cap. The launch bound set it if no more waves fit than it needs.
fn launch_bound_cap(kernel: &Kernel) -> Option<RegisterCap> {
    let (threads, figures) = (kernel.max_workgroup_size?, &kernel.figures);
    let waves = kernel.gpu()?.waves_for_vgprs(figures.vgpr?);
    let is_at_cap =
        kernel.gpu()?.vgprs_for_waves(waves) == registers::vgprs_for_threads(kernel, threads)?;
    (figures.vgpr_spills? > 0 && is_at_cap && registers::is_bound_by_threads(kernel, threads))
        .then_some(())?;
    let why = registers::for_threads(threads);
    Some(registers::described(
        figures.vgpr?,
        CapSource::LaunchBound,
        &why,
    ))
}
