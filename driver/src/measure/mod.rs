//! From paths to measured kernels.

pub mod guard;
pub mod launches;
pub mod pressure;
pub mod time;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::containers::{MachineCode, Visitor};
use crate::discover::Found;
use crate::model::{Finding, Kernel, OtherBuild, Report, Time};
use crate::request::Request;
use crate::sources;
use crate::toolchain::{Build, Cache, Compiled, Job, Recipe};
use guard::Guarded;

/// What to find out, beyond the figures of the build that ships.
#[derive(Default)]
pub struct Scope<'a> {
    /// Build sources both with the passes and without, and compare their times.
    pub both_builds: bool,
    /// Estimate the time of every kernel, which for a code object needs a disassembler.
    pub time: bool,
    /// Keep each estimate's detail, which the cache does not hold.
    pub detail: bool,
    /// Of built code, estimate only the kernels that are launched.
    pub skips_idle: bool,
    /// By digest, the times of kernels that need not be run again.
    pub known: HashMap<String, Time>,
    /// A file that is no input, though it may lie among them.
    pub baseline: Option<&'a Path>,
}

/// All kernels under `paths`, whatever their names.
pub fn measure(request: &Request, paths: &[PathBuf], scope: &Scope) -> Result<Report> {
    let visit: Visitor = &|code, kernels| of_built(request, scope, code, kernels);
    let (found, jobs) = Found::read(request, paths, scope.baseline, scope.time.then_some(visit));
    let cache = Cache::open();
    let mut report = found.with(
        &jobs,
        |job| of_job(request, scope, job, &cache),
        |built| built,
    )?;
    if !scope.both_builds {
        report.measured_mut().for_each(|kernel| kernel.other = None);
    }
    sources::read(&mut report, Kernel::files);
    Ok(report)
}

fn of_built(
    request: &Request,
    scope: &Scope,
    code: MachineCode,
    kernels: &mut [Kernel],
) -> Result<()> {
    // A kernel's share of the time needs the time of all that are launched.
    let is_needed = |kernel: &&mut Kernel| {
        request.covers(kernel)
            || kernel.usage.is_some() && kernel.target_id().is_among(&request.targets)
    };
    let mut pending = Vec::from_iter(kernels.iter_mut().filter(is_needed));
    for idle in pending.extract_if(.., |kernel| scope.skips_idle && kernel.usage.is_none()) {
        idle.time =
            Time::Unknown("it is never launched; --kernel estimates it all the same".into());
    }
    if request.with_registers {
        pressure::add(&request.runner, code, &mut pending)?;
    }
    if let MachineCode::Object(bytes) = code {
        time::add_digests(bytes, &mut pending)?;
    }
    pending.retain_mut(|kernel| {
        let known = kernel
            .digest
            .as_ref()
            .and_then(|digest| scope.known.get(digest));
        kernel.time = known.cloned().unwrap_or_default();
        known.is_none()
    });
    time::add(&request.runner, code, pending);
    Ok(())
}

fn of_job(request: &Request, scope: &Scope, job: &Job, cache: &Cache) -> Result<Report> {
    let build = Build::new(job, &request.runner)?;
    let cached = |measure: fn(&Request, &Scope, &Build) -> Result<Report>, name| match scope.detail
    {
        true => measure(request, scope, &build),
        false => {
            let question = format!("{name} {} {}", scope.both_builds, scope.time);
            cache.get_or_measure(&build, &question, || measure(request, scope, &build))
        }
    };
    if request.stock || job.ships_as_stock && !scope.both_builds {
        return cached(as_stock, "stock");
    }
    // With a compiler that the passes do not fit, a kernel is measured as that compiler builds it.
    let may_lack_passes = job.compiler.own.is_some() || !cfg!(feature = "plugin");
    if may_lack_passes && let Err(why) = job.compiler.passes(&request.runner) {
        ensure!(
            !request.asks_for_passes(),
            "--passes, --deny, --max-elements and --tuning need the passes, but {why}"
        );
        let (mut report, name) = (cached(as_stock, "stock")?, &job.compiler.name);
        let caveat = format!("these figures are {name}'s own, without the passes: {why}");
        report.caveats.insert(caveat);
        return Ok(report);
    }
    if let Some(why) = &job.unreadable_tuning {
        bail!("{why}");
    }
    cached(
        if scope.both_builds {
            both_ways
        } else {
            with_passes
        },
        "passes",
    )
}

fn as_stock(request: &Request, scope: &Scope, build: &Build) -> Result<Report> {
    let mut recipe = Recipe::stock(build.job);
    recipe.in_one_step = true;
    let mut compiled = build.run(&recipe)?;
    if scope.time {
        analyse(request, &mut compiled)?;
    }
    Ok(compiled.report)
}

fn with_passes(request: &Request, _: &Scope, build: &Build) -> Result<Report> {
    let mut compiled = match build.job.is_guarded {
        true => guard::build(build)?.compiled,
        false => build.run(&Recipe::with_passes(build.job))?,
    };
    analyse(request, &mut compiled)?;
    Ok(compiled.with_findings(build.job))
}

fn both_ways(request: &Request, _: &Scope, build: &Build) -> Result<Report> {
    let (
        job,
        Guarded {
            stock,
            mut compiled,
            ..
        },
    ) = (build.job, guard::build(build)?);
    let (stock, failure) =
        match stock.with_context(|| format!("compiles for {} only with the passes", job.target)) {
            Ok(mut stock) => {
                analyse(request, &mut stock)?;
                (stock.report.kernels, Report::default())
            }
            Err(error) => (Vec::new(), Report::failed("", &error)),
        };
    analyse(request, &mut compiled)?;
    let mut report = compiled.with_findings(job);
    report.absorb(failure);
    let mut stock = HashMap::<_, _>::from_iter(
        stock
            .into_iter()
            .map(|kernel| (kernel.name.clone(), kernel)),
    );
    for kernel in &mut report.kernels {
        if let Some(stock) = stock.remove(&kernel.name) {
            pair(kernel, stock, job.ships_as_stock);
        }
    }
    Ok(report)
}

/// Makes one kernel of its build with the passes and its stock build.
fn pair(kernel: &mut Kernel, mut other: Kernel, stock_ships: bool) {
    let time_ratio = kernel.time_against(&other).map(|time| time.whole);
    if stock_ships {
        std::mem::swap(kernel, &mut other);
        kernel.findings = std::mem::take(&mut other.findings);
    }
    if stock_ships && kernel.figures != other.figures {
        let name = kernel.readable_name();
        let message = format!(
            "'{name}' ships with its stock figures, since the build does not use the passes"
        );
        let note = Finding::note(OtherBuild::STOCK_SHIPS, &kernel.name, message);
        kernel.findings.insert(0, note);
    }
    kernel.other = Some(Box::new(OtherBuild {
        kernel: other,
        has_passes: stock_ships,
        time_ratio,
    }));
}

fn analyse(request: &Request, compiled: &mut Compiled) -> Result<()> {
    let (code, kernels) = compiled.code_and_kernels();
    let mut kernels = Vec::from_iter(kernels);
    if request.with_registers {
        pressure::add(&request.runner, code, &mut kernels)?;
    }
    time::add(&request.runner, code, kernels);
    Ok(())
}
