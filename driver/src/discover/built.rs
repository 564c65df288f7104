//! Reads the kernels of an input that needs no compiler.

use anyhow::{Result, ensure};

use super::{Input, Kind, large, triton};
use crate::isa::assembly::Assembly;
use crate::isa::{Keep, binary};
use crate::model::pressure::Code;
use crate::model::{Report, saved};
use crate::request::Request;
use crate::system::files;

pub fn read(input: &Input, request: &Request, keep: Keep) -> Result<Report> {
    let mut report = match input.kind {
        Kind::Binary => {
            large::read(&input.path, keep).unwrap_or_else(|| binary::read(&input.bytes()?, keep))?
        }
        Kind::Assembly => {
            let bytes = input.bytes()?;
            let text = files::text(&bytes);
            let mut report = assembly(&text)?;
            if keep == Keep::Code {
                report.keep_code(Code::Assembly(text.to_string()));
            }
            report
        }
        _ => {
            let bytes = input.bytes()?;
            let text = files::text(&bytes);
            if input.discovered && !saved::is_report(&text) {
                return Ok(Report::default());
            }
            saved::parse(&text)?
        }
    };
    // Triton keeps the assembly beside its code object, and that needs no disassembler.
    let assembly = input.path.with_extension("amdgcn");
    if keep == Keep::Code && input.kind == Kind::Binary && assembly.is_file() {
        let text = files::read_text(&assembly)?;
        let figures = |report: &Report| {
            Vec::from_iter(report.kernels.iter().map(|each| {
                (
                    each.name.clone(),
                    each.figures.vgpr,
                    each.figures.instructions,
                )
            }))
        };
        if self::assembly(&text).is_ok_and(|twin| figures(&twin) == figures(&report)) {
            report.keep_code(Code::Assembly(text));
        }
    }
    if input.kind != Kind::Saved {
        triton::complete(&input.path, &mut report.kernels)?;
    }
    request.launches.apply(&mut report.kernels);
    let mut unknown = report
        .kernels
        .iter()
        .filter(|k| k.figures.lds_bytes.is_none());
    if input.kind != Kind::Saved && unknown.next().is_some() {
        report.caveats.insert(triton::UNKNOWN_LDS.into());
    }
    Ok(report)
}

fn assembly(text: &str) -> Result<Report> {
    let (parts, mut report) = (Assembly::parse_all(text)?, Report::default());
    for assembly in &parts {
        let mut part = assembly.report()?;
        // Assembly ends with its metadata, even where it has no kernel.
        ensure!(
            assembly.has_metadata(),
            "the assembly has no `.amdgpu_metadata`: is it cut short, or not for an AMD GPU?"
        );
        if let Some(target) = assembly.target.as_ref().filter(|_| parts.len() > 1) {
            part.add_features_to_variants(target);
        }
        report.absorb(part);
    }
    Ok(report)
}
