//! `registers`: which source lines hold a kernel's registers, and which variables its LDS.

mod summary;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow};

use crate::discover::{Found, without_spare_defaults};
use crate::isa::Keep;
use crate::isa::assembly::Assembly;
use crate::isa::live::Program;
use crate::isa::roles::Roles;
use crate::model::pressure::Code;
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::sources;
use crate::toolchain::{self, Build, Job, Recipe};

/// A report whose kernels have `pressure`, as their compiler builds them by itself.
pub fn registers(request: &Request) -> Result<Report> {
    let visit = |code: &Code, kernels: &mut [Kernel]| {
        let chosen = kernels
            .iter_mut()
            .filter(|kernel| request.kernels.matches(kernel));
        analyse_code(request, code, &mut Vec::from_iter(chosen))
    };
    let (found, mut jobs) = Found::read(request, &request.paths, None, Keep::Code(&visit));
    without_spare_defaults(&mut jobs, request);
    let mut report = found.with(&jobs, |job| compile(request, job))?;
    request.kernels.filter([&mut report.kernels])?;

    let saved = report.kernels.iter().filter(|each| each.pressure.is_none());
    for file in BTreeSet::from_iter(saved.map(|each| each.file.clone())) {
        let error = anyhow!("a saved report holds no code: give the file that it was made from");
        let failed = Report::failed(&file, &error);
        request.runner.observer.error(&failed.errors[0].to_string());
        report.absorb(failed);
    }
    report.kernels.retain(|kernel| kernel.pressure.is_some());
    sources::read(&mut report);
    Ok(report)
}

fn compile(request: &Request, job: &Job) -> Result<Report> {
    let build = Build::new(job, &request.runner)?;
    let compiled = build.run(&Recipe::default())?;
    let (assembly, mut report) = (compiled.assembly, compiled.report);
    let chosen = report
        .kernels
        .iter_mut()
        .filter(|k| request.kernels.matches(k));
    analyse_build(request, &build, assembly, chosen.collect())?;
    Ok(report)
}

pub(crate) fn analyse_assembly(
    request: &Request,
    assembly: String,
    kernels: &mut [&mut Kernel],
) -> Result<()> {
    analyse_code(request, &Code::Assembly(assembly), kernels)
}

/// For kernels that were compiled here, whose IR names what is in LDS.
pub(crate) fn analyse_build(
    request: &Request,
    build: &Build,
    assembly: String,
    mut kernels: Vec<&mut Kernel>,
) -> Result<()> {
    analyse_assembly(request, assembly, &mut kernels)?;
    kernels.retain(|kernel| {
        kernel
            .allocation
            .as_ref()
            .is_some_and(|own| own.static_lds_bytes > 0)
    });
    if !kernels.is_empty() {
        let names = Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str()));
        let variables = build.lds_variables(&names)?;
        for (kernel, variables) in kernels.into_iter().zip(variables) {
            kernel.pressure.get_or_insert_default().lds_variables = variables;
        }
    }
    Ok(())
}

pub(crate) fn analyse_code(
    request: &Request,
    code: &Code,
    kernels: &mut [&mut Kernel],
) -> Result<()> {
    let Some(first) = kernels.first() else {
        return Ok(());
    };
    let names = Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str()));
    let listing = toolchain::listing(&request.runner, code, &first.target, &names)?;
    let parts = Assembly::parse_with_hints(&listing.text)?;
    let mut programs = Vec::from_iter(
        parts
            .iter()
            .map(|part| Program::new(&part.functions, Roles::llvms())),
    );
    for kernel in kernels {
        let mut candidates = parts
            .iter()
            .zip(&mut programs)
            .filter(|each| each.0.may_be_for(&kernel.target_id()));
        let live = candidates.find_map(|(part, program)| {
            program.kernel(&kernel.name, listing.entry(part, &kernel.name))
        });
        let live = live.with_context(|| format!("the code of `{}` cannot be read", kernel.name))?;
        kernel.pressure = Some(summary::of(kernel, &live, &listing).into());
    }
    Ok(())
}
