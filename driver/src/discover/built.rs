//! Reads the kernels of an input that needs no compiler.

use anyhow::{Result, ensure};

use super::{Input, Kind, large, triton};
use crate::isa::assembly::Assembly;
use crate::isa::{Keep, binary};
use crate::model::pressure::Code;
use crate::model::{Kernel, Report, saved};
use crate::request::Request;
use crate::system::files;

pub fn read(input: &Input, request: &Request, keep: Keep) -> Result<Report> {
    let complete = |kernels: &mut [Kernel]| {
        if input.kind != Kind::Saved {
            triton::complete(&input.path, kernels)?;
        }
        request.launches.apply(kernels);
        anyhow::Ok(())
    };
    // A visitor needs to know the launch.
    let visit = |code: &Code, kernels: &mut [Kernel]| {
        let Keep::Code(visit) = keep else {
            return Ok(());
        };
        let twin = twin(input, kernels)?;
        complete(kernels)?;
        kernels
            .iter_mut()
            .for_each(|kernel| kernel.edit_timing(|timing| timing.is_built = true));
        visit(twin.as_ref().unwrap_or(code), kernels)
    };
    let is_visited = matches!(keep, Keep::Code(_)) && input.kind != Kind::Saved;
    let keep = if is_visited { Keep::Code(&visit) } else { keep };
    let mut report = match input.kind {
        Kind::Binary => {
            large::read(&input.path, keep).unwrap_or_else(|| binary::read(&input.bytes()?, keep))?
        }
        Kind::Assembly => {
            let bytes = input.bytes()?;
            let text = files::text(&bytes);
            let mut report = assembly(&text)?;
            if is_visited {
                visit(&Code::Assembly(text.to_string()), &mut report.kernels)?;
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
    if !is_visited {
        complete(&mut report.kernels)?;
    }
    let mut unknown = report
        .kernels
        .iter()
        .filter(|k| k.figures.lds_bytes.is_none());
    if input.kind != Kind::Saved && unknown.next().is_some() {
        report.caveats.insert(triton::UNKNOWN_LDS.into());
    }
    Ok(report)
}

/// Triton keeps the assembly beside its code object, and that needs no disassembler.
fn twin(input: &Input, kernels: &[Kernel]) -> Result<Option<Code>> {
    let path = input.path.with_extension("amdgcn");
    if input.kind != Kind::Binary || !path.is_file() {
        return Ok(None);
    }
    let text = files::read_text(&path)?;
    let figures = |kernels: &[Kernel]| {
        Vec::from_iter(kernels.iter().map(|each| {
            (
                each.name.clone(),
                each.figures.vgpr,
                each.figures.instructions,
            )
        }))
    };
    let is_same = assembly(&text).is_ok_and(|twin| figures(&twin.kernels) == figures(kernels));
    Ok(is_same.then_some(Code::Assembly(text)))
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
