//! From paths to measured kernels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use amdgpu::product::Product;
use anyhow::{Context, Result, bail, ensure};

use crate::discover::Found;
use crate::guard::{self, Guarded};
use crate::isa::Keep;
use crate::model::pressure::Code;
use crate::model::{Kernel, Report, Timing};
use crate::request::Request;
use crate::time::{self, Depth};
use crate::toolchain::{Build, Cache, Compiled, Job, Recipe};
use crate::{pressure, sources};

/// Each kernel's figures. Sources and IR are built both with the passes and without.
///
/// An input that cannot be measured is listed in the report's `errors`, and the others go on.
pub fn report(request: &Request) -> Result<Report> {
    let known = Known::new();
    let built = if request.slowdowns {
        Built::All(&known)
    } else {
        Built::Figures
    };
    finish(
        request,
        measure(request, &request.paths, Purpose::Report, built)?,
    )
}

/// A report whose kernels have their [`timing`](Kernel::timing), in full.
pub fn estimate(request: &Request) -> Result<Report> {
    let mut report = finish(
        request,
        measure(
            request,
            &request.paths,
            Purpose::Estimate,
            Built::All(&Known::new()),
        )?,
    )?;
    if let Some(product) = request.dispatches.gpu.as_deref().and_then(Product::named) {
        let (name, processor) = (product.name, product.processor);
        let has_some = report
            .kernels
            .iter()
            .any(|kernel| kernel.target == processor);
        ensure!(
            has_some,
            "{name} is a {processor}, and no kernel is built for that"
        );
    }
    for kernel in report
        .kernels
        .iter_mut()
        .filter(|kernel| kernel.timing().is_none())
    {
        kernel.set_timing(Timing::failed(
            "a saved report holds no code: give the file that it was made from".into(),
        ));
    }
    Ok(report)
}

fn finish(request: &Request, mut report: Report) -> Result<Report> {
    request.kernels.filter([&mut report.kernels])?;
    report.denied = denied(request, &report);
    sources::read_for_findings(&mut report);
    Ok(report)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose<'a> {
    /// For these two, stock's figures are wanted too.
    Report,
    Estimate,
    Diff,
    /// Against this baseline, which is then no input.
    Check(&'a Path),
}

/// Timings by their digests.
pub(crate) type Known = HashMap<String, Arc<Timing>>;

/// Which of the kernels that are built already get a timing. Those that are compiled here all do.
#[derive(Clone, Copy)]
pub(crate) enum Built<'a> {
    Figures,
    /// Those that need no disassembler.
    Assembly,
    /// A kernel that has not changed is not run again.
    All(&'a Known),
}

impl Purpose<'_> {
    fn is_beside_stock(self) -> bool {
        matches!(self, Purpose::Report | Purpose::Estimate)
    }

    fn depth(self) -> Depth {
        if self == Purpose::Estimate {
            Depth::Detail
        } else {
            Depth::Slowdowns
        }
    }
}

/// All kernels under `paths`, whatever their names.
pub(crate) fn measure(
    request: &Request,
    paths: &[PathBuf],
    purpose: Purpose,
    built: Built,
) -> Result<Report> {
    let baseline = match purpose {
        Purpose::Check(baseline) => Some(baseline),
        _ => None,
    };
    let visit =
        |code: &Code, kernels: &mut [Kernel]| time_built(request, code, kernels, purpose, built);
    let keep = match built {
        _ if request.resources_only && purpose != Purpose::Estimate => Keep::Resources,
        Built::Figures => Keep::Counts,
        _ => Keep::Code(&visit),
    };
    let (found, jobs) = Found::read(request, paths, baseline, keep);
    let cache = Cache::open();
    let mut report = found.with(&jobs, |job| measure_job(request, job, &cache, purpose))?;
    if purpose != Purpose::Report {
        report.keep_shipped();
    }
    sources::read(&mut report);
    Ok(report)
}

fn time_built(
    request: &Request,
    code: &Code,
    kernels: &mut [Kernel],
    purpose: Purpose,
    built: Built,
) -> Result<()> {
    let is_wanted = |kernel: &&mut Kernel| {
        kernel.target_id().is_among(&request.targets) && request.kernels.matches(kernel)
    };
    let mut kernels = Vec::from_iter(kernels.iter_mut().filter(is_wanted));
    match (code, built) {
        (Code::Assembly(_), _) => {}
        (Code::Object(bytes), Built::All(known)) => {
            time::add_digests(request, bytes, &mut kernels)?;
            kernels.retain_mut(|kernel| {
                let same = kernel
                    .timing()
                    .and_then(|own| known.get(own.digest.as_ref()?));
                same.inspect(|same| kernel.edit_timing(|own| own.take_results(Timing::clone(same))))
                    .is_none()
            });
        }
        (Code::Object(_), _) => return Ok(()),
    }
    let result = time::add(request, code, &mut kernels, &|_| None, purpose.depth());
    if purpose == Purpose::Estimate && request.with_registers {
        pressure::analyse_code(request, code, &mut kernels)?;
    }
    // A check says what it could not analyse, and goes on with the resources.
    result.or_else(|error| {
        if purpose.is_beside_stock() {
            Err(error)
        } else {
            Ok(())
        }
    })
}

/// A check guards what the build ships. A report also shows what the passes would make of that.
fn is_stock(request: &Request, job: &Job, purpose: Purpose) -> bool {
    request.stock || job.ships_as_stock && !purpose.is_beside_stock()
}

/// With a compiler that the passes do not fit, a kernel is measured as that compiler builds it.
fn why_no_passes(request: &Request, job: &Job) -> Option<anyhow::Error> {
    let may_lack_them = !request.stock && (job.compiler.own.is_some() || !cfg!(feature = "plugin"));
    may_lack_them.then(|| job.compiler.passes(&request.runner).err())?
}

fn measure_job(request: &Request, job: &Job, cache: &Cache, purpose: Purpose) -> Result<Report> {
    let (is_stock, build) = (
        is_stock(request, job, purpose),
        Build::new(job, &request.runner)?,
    );
    // The cache keeps no details.
    let cached = |name: &str, measure: &dyn Fn() -> Result<Report>| match purpose {
        Purpose::Estimate => measure(),
        _ => cache.get_or_measure(
            &build,
            &format!(
                "{name} {:?}",
                (
                    &request.dispatches,
                    job.is_guarded,
                    purpose == Purpose::Report && !request.slowdowns
                )
            ),
            measure,
        ),
    };
    let why = (!is_stock).then(|| why_no_passes(request, job)).flatten();
    if !is_stock && why.is_none() {
        if let Some(why) = &job.unreadable_tuning {
            bail!("{why}");
        }
        let name = match (purpose.is_beside_stock(), job.ships_as_stock) {
            (true, true) => "both, and stock ships",
            (true, false) => "both",
            (false, _) => "passes",
        };
        return cached(name, &|| with_passes(request, &build, purpose));
    }
    let as_shipped = Recipe {
        in_one_step: true,
        ..Recipe::stock(job)
    };
    let mut report = cached("stock", &|| {
        let mut compiled = build.run(&as_shipped)?;
        // A plain report needs time only for the ratio of two builds.
        if purpose != Purpose::Report || request.slowdowns {
            add_time(request, &mut compiled, &|_| None, purpose)?;
        }
        Ok(compiled.report)
    })?;
    if let Some(why) = why {
        ensure!(
            !request.asks_for_passes(),
            "--passes, --deny, --max-elements and --tuning need the passes, but {why}"
        );
        (report.caveats).insert(format!(
            "these figures are {}'s own, without the passes: {why}",
            job.compiler.name
        ));
    }
    Ok(report)
}

fn add_time(
    request: &Request,
    compiled: &mut Compiled,
    earlier: time::Earlier,
    purpose: Purpose,
) -> Result<()> {
    let kernels = &mut compiled.report.kernels;
    if purpose == Purpose::Estimate && request.with_registers {
        pressure::analyse_assembly(
            request,
            compiled.assembly.clone(),
            &mut Vec::from_iter(&mut *kernels),
        )?;
    }
    time::add_from_assembly(
        request,
        &compiled.assembly,
        kernels,
        earlier,
        purpose.depth(),
    )
}

fn with_passes(request: &Request, build: &Build, purpose: Purpose) -> Result<Report> {
    let job = build.job;
    if !purpose.is_beside_stock() {
        let mut compiled = match job.is_guarded {
            true => guard::build(build)?.compiled,
            false => build.run(&Recipe::with_passes(job))?,
        };
        add_time(request, &mut compiled, &|_| None, purpose)?;
        return Ok(compiled.with_findings(job));
    }
    let Guarded {
        mut stock,
        compiled: mut with_passes,
        ..
    } = guard::build(build)?;
    if let Ok(stock) = &mut stock {
        add_time(request, stock, &|_| None, purpose)?;
    }
    let stock_timing = time::among(stock.as_ref().map_or(&[], |stock| &stock.report.kernels));
    add_time(request, &mut with_passes, &stock_timing, purpose)?;
    let mut report = with_passes.with_findings(job);
    for kernel in &mut report.kernels {
        if let Some(stock) = stock_timing(kernel) {
            kernel.edit_timing(|own| {
                own.time_ratio = own.ratio(&stock);
                if job.ships_as_stock {
                    own.take_results(Timing::clone(&stock));
                }
            });
        }
    }
    match stock.with_context(|| format!("compiles for {} only with the passes", job.target)) {
        Ok(stock) if job.ships_as_stock => report.set_shipped_stock(&stock.report),
        Ok(stock) => report.set_stock(&stock.report),
        Err(error) => report.absorb(Report::failed(&job.name, &error)),
    }
    Ok(report)
}

/// The findings that `--deny` refuses. The observer is told of each.
pub(crate) fn denied(request: &Request, report: &Report) -> Vec<String> {
    let denied = Vec::from_iter(report.warnings().into_iter().filter(|_| request.deny));
    for finding in &denied {
        (request.runner.observer).error(&format!("denied: {finding}"));
    }
    denied
}
