//! Reads the kernels of an input that needs no compiler.

use anyhow::Result;

use super::{Input, Kind, large, triton};
use crate::containers::{MachineCode, Reader, Visitor, assembly, binary, flydsl};
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::store;
use crate::system::files;

pub fn read(input: &Input, request: &Request, visitor: Option<Visitor>) -> Result<Report> {
    if input.kind == Kind::Saved {
        let text = files::text(&input.bytes()?).into_owned();
        if input.discovered && !store::is_report(&text) {
            return Ok(Report::default());
        }
        let mut report = store::read(&text)?;
        request.launches.apply(&mut report.kernels);
        return Ok(report);
    }
    let visit: Visitor = &|code, kernels| {
        let twin = visitor.map(|_| twin(input, kernels)).transpose()?.flatten();
        triton::complete(&input.path, kernels)?;
        request.launches.apply(kernels);
        let code = twin.as_deref().map_or(code, MachineCode::Assembly);
        visitor.map_or(Ok(()), |visit| visit(code, kernels))
    };
    let reader = Reader {
        counts_instructions: !request.resources_only,
        visit,
    };
    let mut report = if input.kind == Kind::Assembly {
        let bytes = input.bytes()?;
        let text = files::text(&bytes);
        let mut report = assembly::read(&text)?;
        visit(MachineCode::Assembly(&text), &mut report.kernels)?;
        report
    } else {
        large::read(&input.path, reader).unwrap_or_else(|| binary::read(&input.bytes()?, reader))?
    };
    let lacks_lds = |kernel: &Kernel| kernel.figures.lds_bytes.is_none();
    if report.measured().any(lacks_lds) && !report.caveats.contains(flydsl::UNKNOWN_LDS) {
        report.caveats.insert(triton::UNKNOWN_LDS.into());
    }
    Ok(report)
}

/// Triton keeps the assembly beside its code object, and that needs no disassembler.
fn twin(input: &Input, kernels: &[Kernel]) -> Result<Option<String>> {
    let path = input.path.with_extension("amdgcn");
    if input.kind != Kind::Binary || !path.is_file() {
        return Ok(None);
    }
    let text = files::read_text(&path)?;
    let mark =
        |Kernel { name, figures, .. }: &Kernel| (name.clone(), figures.vgpr, figures.instructions);
    let is_same = |twin: Report| twin.measured().map(mark).eq(kernels.iter().map(mark));
    Ok(assembly::read(&text).is_ok_and(is_same).then_some(text))
}
