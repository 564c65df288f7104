//! The kernels of a file of assembly.

use anyhow::{Context, Result, bail, ensure};
use isa::assembly::Assembly;

use super::kernel::{Descriptor, count, described};
use crate::model::{Kernel, Report, Target};

/// A compiler writes one part for each target.
pub fn read(text: &str) -> Result<Report> {
    let (parts, mut whole) = (Assembly::parse_all(text)?, Report::default());
    for assembly in &parts {
        let mut part = report(assembly)?;
        // Assembly ends with its metadata, even where it has no kernel.
        ensure!(
            !assembly.metadata.is_empty(),
            "the assembly has no `.amdgpu_metadata`: is it cut short, or not for an AMD GPU?"
        );
        if let Some(target) = assembly.target.as_ref().filter(|_| parts.len() > 1) {
            part.add_features_to_variants(target);
        }
        whole.absorb(part);
    }
    Ok(whole)
}

/// The kernels, in the metadata's order. Their `file` is left for the caller to fill in.
pub fn report(assembly: &Assembly) -> Result<Report> {
    let functions = assembly.by_name();
    let mut report = Report::default();
    for metadata in &assembly.metadata {
        let target = assembly.target.clone().or_else(|| metadata.target());
        let target = target.context("the assembly does not name its target")?;
        for entry in metadata.kernels() {
            let name = entry.name();
            let Some(function) = functions.get(name).filter(|_| assembly.is_kernel(name)) else {
                bail!("the metadata lists `{name}`, but its code or descriptor is missing");
            };
            let mut kernel = described(entry, &target, &descriptor(assembly, name, &target))?;
            heed_comment(assembly, &mut kernel);
            if assembly.is_from_triton {
                kernel.needs_dynamic_lds();
            }
            count(function, target.facts(), &mut kernel);
            kernel.figures.code_bytes = assembly.note(name, "codeLenInByte");
            report.kernels.push(kernel);
        }
    }
    ensure!(
        report.kernels.len() >= assembly.directives.len(),
        "a kernel has no entry in `.amdgpu_metadata`: is the file cut short?"
    );
    (report.toolchain).extend(assembly.producers.iter().map(|&name| name.to_owned()));
    Ok(report)
}

fn descriptor(assembly: &Assembly, kernel: &str, target: &Target) -> Descriptor {
    let number = |name: &str| assembly.directive(kernel, name)?.parse::<u32>().ok();
    // With calls a count is `max(<what is used>, 1, <what waves-per-EU reserves>)`.
    let reserved = |name: &str| {
        let (_, arguments) = assembly.directive(kernel, name)?.rsplit_once(", 1, ")?;
        arguments.split(')').next()?.parse().ok()
    };
    let reserves = |name| number(name) != Some(0);
    let facts = target.facts();
    let is_old = facts.is_some_and(|facts| facts.generation < 8);
    // These registers follow the numbered ones, and each implies those before it.
    let special_sgprs = if reserves(".amdhsa_reserve_flat_scratch")
        && facts.is_some_and(|facts| facts.generation > 6)
    {
        if is_old { 4 } else { 6 }
    } else if number(".amdhsa_reserve_xnack_mask") == Some(1) {
        4
    } else {
        2 * u32::from(reserves(".amdhsa_reserve_vcc"))
    };
    let sgprs = number(".amdhsa_next_free_sgpr").map(|count| count.saturating_add(special_sgprs));
    // Whether XNACK's registers are reserved does not always show in the directives.
    let sgprs = sgprs.max(assembly.note(kernel, "NumSGPRsForWavesPerEU"));
    Descriptor {
        vgpr: number(".amdhsa_next_free_vgpr")
            .or(reserved(".amdhsa_next_free_vgpr"))
            .unwrap_or(0),
        sgpr: sgprs.or(reserved(".amdhsa_next_free_sgpr")).unwrap_or(0),
        lds_bytes: number(".amdhsa_group_segment_fixed_size").unwrap_or(0),
        scratch_bytes: number(".amdhsa_private_segment_fixed_size").unwrap_or(0),
        wgp_mode: reserves(".amdhsa_workgroup_processor_mode"),
    }
}

/// llc knows the smallest block that a kernel allows, which shows only in the occupancy that
/// it prints. Before LLVM 20 that figure was for the largest block, whatever the smallest.
fn heed_comment(assembly: &Assembly, kernel: &mut Kernel) {
    let is_recent = assembly.resource(&kernel.name, "num_vgpr").is_some();
    let printed = assembly
        .note(&kernel.name, "Occupancy")
        .filter(|_| is_recent);
    if printed.is_some()
        && printed < kernel.figures.occupancy
        && let Some(own) = &mut kernel.allocation
    {
        own.likely_workgroup_size = Some(own.max_workgroup_size);
        kernel.update_occupancy();
    }
}
