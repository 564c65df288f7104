//! Builds one input, and never delivers a kernel that is worse than stock's.

use std::path::Path;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use anyhow::{Context, Result, bail, ensure};

use crate::discover::{self, Input, Planner};
use crate::judge::{Change, Cost, Judge, Times};
use crate::model::pressure::Code;
use crate::model::{Figure, Kernel};
use crate::report::denied;
use crate::request::Request;
use crate::system::files;
use crate::system::process::ToolError;
use crate::text::printable;
use crate::time::{self, Depth};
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
    job.debug_info = DebugInfo::AsGiven;
    let build = Build::new(&job, &request.runner)?;
    let mut recipe = match request.stock {
        true => Recipe::stock(&job),
        false => Recipe::with_passes(&job),
    };
    // Under a lowered gate, scratch is what the user asked for.
    let mut compiled =
        match request.stock || matches!(job.max_elements, Some(..DEFAULT_MAX_ELEMENTS)) {
            true => build.run(&recipe)?,
            false => no_worse_than_stock(request, &build, &mut recipe)?,
        };
    ensure!(
        !compiled.calls.is_empty(),
        "no kernel found, nor any other function"
    );
    let assembly = std::mem::take(&mut compiled.assembly);
    let report = compiled.with_findings(&job);
    (report.caveats.iter()).for_each(|caveat| observer.warning(caveat));
    if !denied(request, &report).is_empty() {
        return Ok(None);
    }
    (report.warnings().iter()).for_each(|warning| observer.warning(warning));
    Ok(Some(match form {
        Output::Assembly => assembly.into_bytes(),
        _ => files::read(&build.run(&Recipe { form, ..recipe })?.file)?,
    }))
}

/// Has the recipe skip each kernel that the passes make worse.
fn no_worse_than_stock(request: &Request, build: &Build, recipe: &mut Recipe) -> Result<Compiled> {
    let (job, observer) = (build.job, &build.runner.observer);
    let (mut stock, mut compiled) = match build.run_beside_stock(recipe)? {
        (Ok(stock), compiled) => (stock, compiled),
        (Err(error), compiled) if ToolError::is_crash(&error) => {
            observer.warning(&format!(
                "stock LLVM crashes on this input, so the output was not compared with it: {error:#}"
            ));
            return Ok(compiled);
        }
        (Err(error), _) => return Err(error.context("cannot build the stock side to compare with")),
    };

    let judge = Judge::for_compile(job.max_elements > Some(DEFAULT_MAX_ELEMENTS));
    // A skipped kernel takes its callees with it, which can change their other callers.
    loop {
        compiled.report.set_stock(&stock.report);
        let before = recipe.skipped.len();
        let is_open = |kernel: &Kernel| {
            // `tune` has weighed some already, by the user's own limits.
            let is_tuned = job.tuning.iter().any(|it| it.has_entry_for(&kernel.name));
            let is_changed = kernel
                .stock
                .as_ref()
                .is_some_and(|old| *old != kernel.figures);
            is_changed && !is_tuned && !recipe.skipped.contains(&kernel.name)
        };
        let mut changed = Vec::from_iter(
            compiled
                .report
                .kernels
                .iter()
                .filter(|it| is_open(it))
                .cloned(),
        );
        let is_needed = |old: &&mut Kernel| {
            old.timing().is_none() && changed.iter().any(|new| new.name == old.name)
        };
        let mut old = Vec::from_iter(stock.report.kernels.iter_mut().filter(is_needed));
        time::add(
            request,
            &Code::Assembly(stock.assembly.as_str().into()),
            &mut old,
            &|_| None,
            Depth::Time,
        )?;
        let before_passes = time::among(&stock.report.kernels);
        time::add_from_assembly(
            request,
            &compiled.assembly,
            &mut changed,
            &before_passes,
            Depth::Time,
        )?;
        for kernel in changed {
            let time = time::change(&kernel, before_passes(&kernel).as_deref());
            if let Some(loss) = loss(&judge, &kernel, time) {
                let name = printable(&kernel.readable_name());
                observer.note(&format!(
                    "{name} is built as stock: the passes made it worse ({loss})"
                ));
                recipe.skipped.push(kernel.name);
            }
        }
        if recipe.skipped.len() == before {
            return Ok(compiled);
        }
        compiled = build.run(recipe)?;
    }
}

fn loss(judge: &Judge, kernel: &Kernel, time: Option<Times>) -> Option<String> {
    let (old, new) = (kernel.stock.as_ref()?, &kernel.figures);
    let ruling = judge.compare(
        old,
        new,
        Cost {
            time,
            instructions: None,
        },
    );
    let in_words = |figure: Figure| {
        format!(
            "{} {}",
            figure.key(),
            figure.change(old.get(figure), new.get(figure))
        )
    };
    let slower = time
        .filter(|_| ruling.is_slower)
        .map(|time| time.whole.max(time.alone));
    let figure = ruling.figures(Change::Loss).next().map(in_words);
    figure.or(slower.map(|ratio| format!("{ratio:.2} times the estimated time")))
}
