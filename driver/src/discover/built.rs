//! Reads the kernels of an input that needs no compiler.

use anyhow::{Result, ensure};

use super::triton::{self, Companion};
use super::{Input, Kind};
use crate::isa::assembly::Assembly;
use crate::isa::{Reading, binary};
use crate::model::{Report, saved};
use crate::request::Request;
use crate::system::files;

pub fn read(input: &Input, request: &Request) -> Result<Report> {
    let bytes = input.bytes()?;
    if input.kind == Kind::Saved {
        let text = files::text(&bytes);
        if input.discovered && !saved::is_report(&text) {
            return Ok(Report::default());
        }
        return saved::parse(&text);
    }
    let Companion { launch, variant } = triton::companion(&input.path)?;
    let mut report = if input.kind == Kind::Binary {
        let count_instructions = !request.resources_only;
        binary::read(
            &bytes,
            Reading {
                launch,
                count_instructions,
            },
        )?
    } else {
        let text = files::text(&bytes);
        let assembly = Assembly::parse(&text)?;
        let report = assembly.report(launch)?;
        // Assembly ends with its metadata, even where it has no kernel.
        ensure!(
            assembly.has_metadata(),
            "the assembly has no `.amdgpu_metadata`: is it cut short, or not for an AMD GPU?"
        );
        report
    };
    for kernel in &mut report.kernels {
        variant.iter().for_each(|text| kernel.add_to_variant(text));
    }
    Ok(report)
}
