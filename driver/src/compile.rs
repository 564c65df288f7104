//! Builds one input, and never delivers a kernel that is worse than stock's.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::discover::{self, Input, Planner};
use crate::measure::guard;
use crate::request::Request;
use crate::system::files;
use crate::system::process::ToolError;
use crate::text::printable;
use crate::toolchain::{Build, Compiled, DebugInfo, Output, Recipe};

/// Builds a source or IR file for one target. `None` if `deny` refuses the result.
pub fn compile(request: &Request, form: Output) -> Result<Option<Vec<u8>>> {
    let [path] = &request.paths[..] else {
        bail!("give one file to compile");
    };
    deliver(request, path, form).with_context(|| discover::name_of(path))
}

fn deliver(request: &Request, path: &Path, form: Output) -> Result<Option<Vec<u8>>> {
    let observer = &*request.runner.observer;
    let mut job = Planner::new(request).jobs(&Input::open(path)?)?.remove(0);
    (job.debug_info, job.guards_by_launches) =
        (DebugInfo::AsGiven, request.launches.observed.is_some());
    let build = Build::new(&job, &request.runner)?;
    let (recipe, mut compiled) = match request.stock {
        true => (Recipe::stock(&job), build.run(&Recipe::stock(&job))?),
        false => no_worse_than_stock(&build)?,
    };
    ensure!(
        !compiled.calls.is_empty(),
        "no kernel found, nor any other function"
    );
    let assembly = std::mem::take(&mut compiled.assembly);
    let report = compiled.with_findings(&job);
    (report.caveats.iter()).for_each(|caveat| observer.warning(caveat));
    for kernel in report.measured().filter(|kernel| kernel.usage.is_some()) {
        let name = printable(&kernel.readable_name());
        kernel
            .why_it_cannot_launch()
            .inspect(|why| observer.warning(&format!("`{name}` cannot launch: {why}")));
    }
    if !request.denied(&report).is_empty() {
        return Ok(None);
    }
    (report.warnings().iter()).for_each(|warning| observer.warning(warning));
    Ok(Some(match form {
        Output::Assembly => assembly.into_bytes(),
        _ => files::read(&build.run(&Recipe { form, ..recipe })?.file)?,
    }))
}

fn no_worse_than_stock(build: &Build) -> Result<(Recipe, Compiled)> {
    let (observer, guarded) = (&build.runner.observer, guard::build(build)?);
    match guarded.stock {
        Ok(_) => {}
        Err(error) if ToolError::is_crash(&error) => observer.warning(&format!(
            "stock LLVM crashes on this input, so the output was not compared with it: {error:#}"
        )),
        Err(error) => return Err(error.context("cannot build the stock side to compare with")),
    }
    // The others are told with the rest of the warnings.
    let notes = guarded.worse.iter().filter(|finding| !finding.is_warning());
    notes.for_each(|finding| observer.note(&finding.message));
    Ok((guarded.recipe, guarded.compiled))
}
