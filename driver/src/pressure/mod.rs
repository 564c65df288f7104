//! `registers`: which source lines hold a kernel's registers, and which variables its LDS.

mod blame;
mod summary;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use crate::discover::{Found, without_spare_defaults};
use crate::isa::Keep;
use crate::isa::assembly::Assembly;
use crate::isa::listing::Listing;
use crate::isa::live::Program;
use crate::isa::roles::Roles;
use crate::model::pressure::Code;
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::sources;
use crate::toolchain::{self, Build, Job, Recipe};

/// A report whose kernels have `pressure`, as their compiler builds them by itself.
pub fn registers(request: &Request) -> Result<Report> {
    let (found, mut jobs) = Found::read(request, &request.paths, None, Keep::Code);
    without_spare_defaults(&mut jobs, request);
    let mut report = found.with(&jobs, |job| compile(request, job))?;
    request.kernels.filter([&mut report.kernels])?;

    let built = report
        .kernels
        .iter_mut()
        .filter(|each| each.pressure.is_none());
    for (file, error) in analyse(request, built.collect()) {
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

/// Gives built kernels their `pressure`. Returns the files for which that failed.
pub(crate) fn analyse(
    request: &Request,
    kernels: Vec<&mut Kernel>,
) -> Vec<(String, anyhow::Error)> {
    let mut groups: HashMap<_, Vec<&mut Kernel>> = HashMap::new();
    for kernel in kernels {
        let code = kernel.code.as_ref().map(|code| Arc::as_ptr(code).addr());
        groups
            .entry((kernel.file.clone(), code))
            .or_default()
            .push(kernel);
    }
    let failures = groups
        .into_par_iter()
        .filter_map(|((file, _), mut kernels)| {
            let result = match kernels[0].code.clone() {
                Some(code) => analyse_code(request, &code, &mut kernels),
                None => Err(anyhow!(
                    "a saved report holds no code: give the file that it was made from"
                )),
            };
            Some((file, result.err()?))
        });
    let mut failures: Vec<_> = failures.collect();
    failures.sort_by(|a, b| a.0.cmp(&b.0));
    failures.dedup_by(|a, b| a.0 == b.0);
    failures
}

fn analyse_code(request: &Request, code: &Code, kernels: &mut [&mut Kernel]) -> Result<()> {
    let Some(first) = kernels.first() else {
        return Ok(());
    };
    let listing = match code {
        Code::Assembly(text) => Listing::of_assembly(text),
        Code::Object(bytes) => {
            let names = Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str()));
            let symbols = Listing::symbols_for(bytes, &names)?;
            let disassembly =
                toolchain::disassemble(&request.runner, bytes, &first.target, &symbols)?;
            Listing::of_code_object(bytes, &disassembly)?
        }
    };
    let parts = Assembly::parse_with_hints(&listing.text)?;
    let mut programs = Vec::from_iter(
        parts
            .iter()
            .map(|part| Program::new(&part.functions, Roles::llvms())),
    );
    for kernel in kernels {
        let is_own = |part: &&Assembly| {
            part.target
                .as_ref()
                .is_none_or(|own| own.agrees_with(&kernel.target_id()))
        };
        let mut candidates = parts
            .iter()
            .zip(&mut programs)
            .filter(|each| is_own(&each.0));
        let live = candidates.find_map(|(part, program)| {
            program.kernel(&kernel.name, listing.entry(part, &kernel.name))
        });
        let live = live.with_context(|| format!("the code of `{}` cannot be read", kernel.name))?;
        kernel.pressure = Some(summary::of(kernel, &live, &listing).into());
    }
    Ok(())
}
