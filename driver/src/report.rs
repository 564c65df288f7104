//! The commands that only measure: `report`, `estimate`, `registers` and `better`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::containers::Visitor;
use crate::discover::{Found, without_spare_defaults};
use crate::judge::configurations::{self, Configuration};
use crate::measure::{Scope, launches, measure, pressure};
use crate::model::pressure::Held;
use crate::model::{Estimated, Kernel, Report, Time};
use crate::request::Request;
use crate::sources;
use crate::toolchain::{Build, Job, Recipe};

/// A larger file has so many kernels that, given a program's launches, only those which it uses are estimated.
const LIBRARY_BYTES: u64 = 16 << 20;
const NO_CODE: &str = "a saved report holds no code: give the file that it was made from";

/// Each kernel's figures. Sources and IR are built both with the passes and without.
///
/// An input that cannot be measured is listed in the report's `errors`, and the others go on.
pub fn report(request: &Request) -> Result<Report> {
    let needs_time = request.slowdowns || request.launches.observed.is_some();
    both_builds(request, needs_time && !request.resources_only, false)
}

/// Each kernel's estimated time, and where that goes.
pub fn estimate(request: &Request) -> Result<Report<Estimated>> {
    let report = both_builds(request, true, true)?;
    if let Some(product) = request.launches.every_kernel.product() {
        let (name, processor) = (product.name, product.processor);
        let has_some = report.measured().any(|kernel| kernel.target == processor);
        ensure!(
            has_some,
            "{name} is a {processor}, and no kernel is built for that"
        );
    }
    Ok(report.convert(|mut kernel| {
        if matches!(kernel.time, Time::NotAsked) {
            kernel.time = Time::Unknown(NO_CODE.into());
        }
        Some(Estimated { kernel })
    }))
}

fn both_builds(request: &Request, time: bool, detail: bool) -> Result<Report> {
    let is_library = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > LIBRARY_BYTES);
    let scope = Scope {
        both_builds: true,
        time,
        detail,
        skips_idle: request.launches.observed.is_some()
            && request.kernels.is_everything()
            && request.paths.iter().any(is_library),
        ..Scope::default()
    };
    let mut report = measure(request, &request.paths, &scope)?;
    request.kernels.filter([&mut report.kernels])?;
    request.refuse(&mut report, |kernel| match &kernel.time {
        Time::Unread(why) | Time::NoDisassembler(why) => Some(why),
        _ => None,
    })?;
    launches::verify(request, report.measured())?;
    report.denied = request.denied(&report);
    sources::read_for_findings(&mut report);
    Ok(report)
}

/// Which source lines hold each kernel's registers, as its compiler builds it by itself.
pub fn registers(request: &Request) -> Result<Report<Held>> {
    let visit: Visitor =
        &|code, kernels| pressure::add(&request.runner, code, &mut request.kernels.choose(kernels));
    let compile = |job: &Job| {
        let build = Build::new(job, &request.runner)?;
        let mut compiled = build.run(&Recipe::default())?;
        let (code, kernels) = compiled.code_and_kernels();
        pressure::add_with_lds(&build, code, request.kernels.choose(kernels))?;
        Ok(compiled.report)
    };
    let (found, mut jobs) = Found::read(request, &request.paths, None, Some(visit));
    without_spare_defaults(&mut jobs, request);
    let mut report = found.with(&jobs, compile, |built| built)?;
    request.kernels.filter([&mut report.kernels])?;
    request.refuse(&mut report, |kernel| {
        kernel.pressure.is_none().then_some(NO_CODE)
    })?;
    sources::read(&mut report, Kernel::files);
    Ok(report.convert(|mut kernel| {
        let pressure = *kernel.pressure.take()?;
        Some(Held { kernel, pressure })
    }))
}

/// Each path holds one configuration of a kernel. Returns those that beat the first, the best first.
///
/// In those that are `resized`, a work-group does another amount of work.
pub fn better(request: &Request, resized: &[PathBuf]) -> Result<Report> {
    let scope = Scope {
        time: true,
        ..Scope::default()
    };
    let configuration = |path: &PathBuf| {
        let mut report = measure(request, std::slice::from_ref(path), &scope)?;
        request.kernels.filter([&mut report.kernels])?;
        let (count, file) = (report.kernels.len(), path.display().to_string());
        let is_one = count == 1 && report.errors.is_empty();
        ensure!(
            is_one,
            "{file}: it must hold just one kernel; --kernel and --target choose it"
        );
        let kernel = Kernel {
            file,
            ..report.kernels.remove(0)
        };
        Ok(Configuration {
            kernel,
            is_resized: resized.contains(path),
        })
    };
    let (present, others) = request.paths.split_first().context("give a file")?;
    let others: Result<_> = others.iter().chain(resized).map(configuration).collect();
    let better = configurations::better(&configuration(present)?.kernel, others?);
    Ok(Report::of(better))
}
