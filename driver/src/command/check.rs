//! `wavefit check`: a build against its committed baseline.

use std::collections::HashSet;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::Status;
use super::judging::Judging;
use super::options::MeasureOptions;
use crate::gate::{Comparison, Verdict, baseline};
use crate::input::Sides;
use crate::model::{Kernel, Report, Target};
use crate::render::comparison::headline;
use crate::render::page::{Page, Span};
use crate::render::text::count;
use crate::system::console::{self, BAD, GOOD};
use crate::system::files;
use crate::system::process::shell_word;

/// A failed check gives the `explain` command for this many kernels, the worst first.
const MOST_TO_EXPLAIN: usize = 3;

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit check build/libkernels.so --baseline wavefit-baseline.json --update
  wavefit check build/libkernels.so --baseline wavefit-baseline.json
  wavefit check reports/ --baseline wavefit-baseline.json --format junit > wavefit.xml")]
pub struct Arguments {
    /// Any files or directories that `report` reads
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The figures to hold the kernels to
    #[arg(short, long, value_name = "FILE")]
    baseline: PathBuf,
    /// Accept the present figures: write them to the baseline
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments {
        paths,
        baseline: path,
        update,
        judging,
        measuring,
    } = arguments;
    let policy = judging.policy(Some(path))?;
    let mut old = load(arguments).with_context(|| path.display().to_string())?;
    let mut new = measuring.measure(&measuring.compiler()?, paths, Sides::WithPasses);
    let complete = new.errors.is_empty();
    if *update && !complete {
        console::note(format_args!("{} is left as it was", path.display()));
    }
    if new.kernels.is_empty() {
        return Ok(Status::Untrusted);
    }

    // What --target and --kernel leave out is neither judged nor updated.
    let is_selected = judging.selection.patterns.matcher();
    let in_scope = |kernel: &Kernel| {
        Target::selects(&measuring.targets, &kernel.target) && is_selected(kernel)
    };
    let next = (*update && complete).then(|| {
        let mut next = Report {
            toolchain: new.toolchain.clone(),
            ..Report::default()
        };
        next.kernels.extend(
            old.kernels
                .iter()
                .filter(|kernel| !in_scope(kernel))
                .cloned(),
        );
        next.kernels.extend(
            baseline::portable(&new.kernels)
                .into_iter()
                .filter(in_scope),
        );
        next
    });
    old.kernels.retain(in_scope);
    judging
        .selection
        .patterns
        .filter([&mut old.kernels, &mut new.kernels])?;
    let denied = measuring.passes.denies(&new);

    let Some(next) = next else {
        ensure!(
            *update || !old.kernels.is_empty(),
            "{}: the baseline has none of the kernels asked for; add them with\n  {}",
            path.display(),
            update_command()
        );
        let comparison = judging.compare([&old, &new], &policy, &measuring.targets);
        judging.print(&comparison, |page| {
            conclude(page, arguments, &comparison, denied)
        })?;
        return Ok(Status::of(complete, comparison.passes() && !denied));
    };

    files::replace(path, baseline::write(&next).as_bytes())?;
    console::note(format_args!(
        "wrote {} to {}",
        count(next.kernels.len(), "kernel"),
        path.display()
    ));
    if !old.kernels.is_empty() {
        let accepted = judging.compare([&old, &new], &policy, &measuring.targets);
        console::note(format_args!("accepted: {}", headline(&accepted)));
    }
    // Budgets do not move with the baseline, so they can still fail.
    let comparison = judging.compare([&new, &new], &policy, &measuring.targets);
    judging.print(&comparison, |page| {
        conclude(page, arguments, &comparison, denied)
    })?;
    Ok(Status::of(true, comparison.passes() && !denied))
}

fn load(
    Arguments {
        baseline: path,
        update,
        ..
    }: &Arguments,
) -> Result<Report> {
    if !path.exists() {
        if !update {
            bail!(
                "there is no such baseline; create it with\n  {}",
                update_command()
            );
        }
        return Ok(Report::default());
    }
    let text = files::read_text(path)?;
    if *update && baseline::is_damaged(&text) {
        return Ok(Report::default());
    }
    baseline::parse(&text)
}

fn conclude(page: &mut Page, arguments: &Arguments, comparison: &Comparison, denied: bool) {
    page.gap();
    if !comparison.is_complete() {
        page.line([Span::styled("The check is incomplete.", BAD)]);
        return;
    }
    let passes = comparison.passes() && !denied;
    page.line([if passes {
        Span::styled("The check passes.", GOOD)
    } else {
        Span::styled("The check fails.", BAD)
    }]);
    let failing = comparison.entries.iter().filter(|entry| {
        let mut observations = entry.observations.iter();
        observations
            .any(|observation| observation.verdict == Verdict::Fail && observation.waived.is_none())
    });
    // One target stands for the others.
    let mut seen = HashSet::new();
    let kernels = (failing.filter_map(|entry| entry.new))
        .filter(|kernel| seen.insert((&kernel.file, &kernel.name)));
    for kernel in kernels.take(MOST_TO_EXPLAIN) {
        let command = arguments
            .measuring
            .explain_command(kernel, &arguments.paths);
        page.line(["For causes and remedies: ".into(), Span::name(command)]);
    }

    let observations = || {
        comparison
            .entries
            .iter()
            .flat_map(|entry| &entry.observations)
    };
    if observations()
        .any(|observation| observation.subject.is_relative() && observation.waived.is_none())
    {
        page.line([
            "To accept these figures as the baseline: ".into(),
            Span::name(update_command()),
        ]);
    }
    if observations().any(|observation| {
        !observation.subject.is_relative() && observation.verdict == Verdict::Fail
    }) {
        page.line([
            "A budget is changed or waived in wavefit.toml; --update does not move it.".into(),
        ]);
    }
}

/// This run's command line, with `--update`.
fn update_command() -> String {
    let mut words: Vec<String> = env::args_os()
        .skip(1)
        .map(|word| shell_word(&word.to_string_lossy()))
        .collect();
    let end_of_options = words
        .iter()
        .position(|word| word == "--")
        .unwrap_or(words.len());
    words.insert(end_of_options, "--update".into());
    format!("wavefit {}", words.join(" "))
}
