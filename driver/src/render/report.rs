//! `report` for people: a table for each file, its findings, and totals.

use std::collections::{BTreeSet, HashSet};

use super::names::Names;
use super::page::{Align, Page, Span, Table};
use super::style::{BAD, BOLD, CAUTION, DIM};
use super::{Order, View, summary};
use crate::model::triage::Trouble;
use crate::model::{Figure, Figures, Finding, Kernel, Report, Resource};
use crate::text::count;

const COLUMNS: [Figure; 9] = [
    Figure::ScratchBytes,
    Figure::VgprSpills,
    Figure::SgprSpills,
    Figure::LdsBytes,
    Figure::Vgpr,
    Figure::Sgpr,
    Figure::MatrixInstructions,
    Figure::Instructions,
    Figure::Occupancy,
];

/// Columns that are left out where they would hold only zeros.
const OPTIONAL: [Figure; 4] = [
    Figure::VgprSpills,
    Figure::SgprSpills,
    Figure::MatrixInstructions,
    Figure::Instructions,
];

const RANKED: [Figure; 3] = [Figure::ScratchBytes, Figure::Vgpr, Figure::Occupancy];

const NOTES_PER_FUNCTION: usize = 3;

/// Of more kernels than this, a summary is shown unless an order or a number is asked for.
const MAX_LISTED: usize = 60;

pub fn page(report: &Report, view: &View) -> Page {
    let is_large = report.kernels.len() > MAX_LISTED && view.sort.is_none() && view.top.is_none();
    let mut page = Page::default();
    super::application::add(&mut page, report);
    if report.kernels.is_empty() {
        page.line(["No kernel meets the condition.".into()]);
        page.incomplete(&report.errors);
    } else if view.groups || is_large {
        totals(&mut page, report, view, false);
        page.gap();
        page.listing(|page| summary::add(page, report, view));
        suggest(&mut page, report.kernels.iter(), report, view);
    } else {
        list(&mut page, report, view);
    }
    page
}

/// Each file has a table of its own, unless the kernels are ranked.
fn list(page: &mut Page, report: &Report, view: &View) {
    let (shown, names) = (view.kernels(report), Names::among(&report.kernels));
    let by_file = view.order(report).is_none() && shown.len() == report.kernels.len();
    let is_ranked = !by_file && !matches!(view.order(report), Some(Order::By(_) | Order::Time));
    let with_file = !by_file
        && report
            .kernels
            .iter()
            .any(|kernel| kernel.file != report.kernels[0].file);
    for kernels in shown.chunk_by(|a, b| !by_file || a.file == b.file) {
        page.gap();
        page.listing(|page| {
            if by_file {
                page.line([Span::name(&kernels[0].file)]);
            }
            page.table(table(kernels, with_file, is_ranked, &names, view));
        });
        // Each target repeats the findings of the others, as a rule.
        let mut shown = HashSet::new();
        for kernel in kernels {
            page.kernel(|page| of_kernel(page, kernel, &mut shown));
        }
    }
    let mut listed = HashSet::new();
    for group in report
        .other_findings
        .chunk_by(|a, b| a.function == b.function)
    {
        findings(page, None, group, &mut listed);
    }
    page.gap();
    totals(page, report, view, true);
    if is_ranked {
        let order = Trouble::ALL[..8].iter().map(|trouble| trouble.words());
        page.line([Span::styled(
            format!(
                "Order: {}{}.",
                if report.application.is_some() {
                    "the time at stake, then "
                } else {
                    ""
                },
                Vec::from_iter(order).join(", ")
            ),
            DIM,
        )]);
    }
    suggest(page, shown.into_iter(), report, view);
}

fn suggest<'a>(
    page: &mut Page,
    shown: impl Iterator<Item = &'a Kernel>,
    report: &Report,
    view: &View,
) {
    let troubled =
        shown.filter(|kernel| kernel.trouble() <= Trouble::Slowdown || kernel.figures.has_spills());
    if let Some(kernel) = troubled.min_by_key(|kernel| kernel.severity()) {
        view.suggest(page, kernel, report.measured());
    }
}

/// What the table cannot say. It leaves out what is in `shown`.
pub fn of_kernel(page: &mut Page, kernel: &Kernel, shown: &mut HashSet<String>) {
    if let Some(why) = kernel.with_passes().why_it_cannot_launch() {
        let which = format!(" {} on {}: {why}", kernel.title(), kernel.target);
        page.item([Span::styled("cannot launch:", BAD), which.into()]);
    }
    if let Some(first) = kernel.slowdowns().next()
        && shown.insert(format!("{} {}", kernel.name, first.kind.key()))
    {
        let of = first
            .location
            .is_none()
            .then(|| format!(", in `{}`", kernel.readable_name()).into());
        page.item(super::estimate::slowdown(first).into_iter().chain(of));
    }
    findings(page, Some(kernel), &kernel.findings, shown);
}

fn table(
    kernels: &[&Kernel],
    with_file: bool,
    is_ranked: bool,
    names: &Names,
    view: &View,
) -> Table {
    let builds = || {
        kernels
            .iter()
            .flat_map(|kernel| kernel.stock().into_iter().chain([kernel.with_passes()]))
    };
    let is_used = |figure| builds().any(|build| build.figures.get(figure) > Some(0));
    let mut figures = COLUMNS.to_vec();
    figures.retain(|&figure| !OPTIONAL.contains(&figure) || is_used(figure));
    // A ranking leaves more of the line to the names.
    let figures = if is_ranked { RANKED.to_vec() } else { figures };

    let mut columns = vec![("target", Align::Left)];
    columns.extend(figures.iter().map(|figure| (figure.label(), Align::Right)));
    match is_ranked {
        true => columns.push(("severity", Align::Left)),
        false => columns.extend([("at block", Align::Right), ("limited by", Align::Left)]),
    }
    let has_ratios = !is_ranked && kernels.iter().any(|kernel| kernel.time_ratio().is_some());
    columns.extend(has_ratios.then_some(("est. time", Align::Right)));
    let has_times = matches!(view.sort, Some(Order::Time))
        && kernels.iter().all(|kernel| kernel.usage.is_none());
    columns.extend(has_times.then_some(("estimate", Align::Right)));
    let rows = kernels.iter().map(|kernel| {
        let mut row = vec![Span::from(&kernel.target)];
        row.extend(figures.iter().map(|&figure| cell(kernel, figure)));
        match is_ranked {
            true => row.push(kernel.trouble().words().into()),
            false => row.extend([block_size, limit].map(|cell| cell(kernel.with_passes()).into())),
        }
        row.extend(has_ratios.then(|| {
            kernel
                .time_ratio()
                .map_or("?".into(), super::estimate::ratio)
        }));
        row.extend(has_times.then(|| {
            kernel
                .estimate()
                .map_or("?".into(), super::estimate::time)
                .into()
        }));
        row
    });
    let mut table = Table {
        columns,
        rows: rows.collect(),
    };
    let room = view.width.saturating_sub(table.width() + 2);
    table.columns.push(("kernel", Align::Left));
    table
        .columns
        .extend(with_file.then_some(("file", Align::Left)));
    for (row, kernel) in table.rows.iter_mut().zip(kernels) {
        row.push(Span::name(names.short(kernel, room)));
        row.extend(with_file.then(|| Span::name(&kernel.file)));
    }
    table
}

fn cell(kernel: &Kernel, figure: Figure) -> Span {
    change(
        figure,
        &kernel.stock().unwrap_or(kernel).figures,
        &kernel.with_passes().figures,
    )
}

pub fn change(figure: Figure, before: &Figures, after: &Figures) -> Span {
    let (old, new) = (before.get(figure), after.get(figure));
    let lower_bound = figure == Figure::ScratchBytes && after.dynamic_stack == Some(true);
    let text = figure.change(old, new) + if lower_bound { "+" } else { "" };
    Span::styled(text, super::style::of_change(figure, old, new))
}

fn block_size(kernel: &Kernel) -> String {
    let mark = if kernel.is_best_case() { "*" } else { "" };
    (kernel.block_size).map_or("?".into(), |size| format!("{size}{mark}"))
}

/// What limits occupancy, and how much of it stands between the kernel and more waves.
pub fn limit(kernel: &Kernel) -> String {
    let Some(limit) = &kernel.occupancy_limit else {
        return "?".into();
    };
    let parts = limit
        .limited_by
        .iter()
        .map(|resource| match (resource, limit.step_up) {
            (Resource::Vgpr, Some(step)) => format!("VGPRs ({} over)", step.vgpr),
            (Resource::Sgpr, Some(step)) => format!("SGPRs ({} over)", step.sgpr),
            (Resource::Lds, Some(step)) => format!("LDS ({} B over)", step.lds_bytes),
            _ => "group size".into(),
        });
    let text = parts.collect::<Vec<_>>().join(", ");
    if text.is_empty() { "-".into() } else { text }
}

fn findings(
    page: &mut Page,
    owner: Option<&Kernel>,
    findings: &[Finding],
    shown: &mut HashSet<String>,
) {
    let text = |finding: &Finding| match owner {
        Some(kernel) if kernel.name != finding.function => {
            format!("{finding} (called by {})", kernel.readable_name())
        }
        _ => finding.to_string(),
    };
    let new = findings
        .iter()
        .filter(|finding| shown.insert(text(finding)));
    let (warnings, notes): (Vec<_>, Vec<_>) = new.partition(|finding| finding.is_warning());
    let mut item = |label: Span, text: String| page.item([label, format!(" {text}").into()]);
    for warning in warnings {
        item(Span::styled("warning:", CAUTION), text(warning));
    }
    for note in notes.iter().take(NOTES_PER_FUNCTION) {
        item(Span::styled("note:", DIM), text(note));
    }
    if notes.len() > NOTES_PER_FUNCTION {
        let rest = notes.len() - NOTES_PER_FUNCTION;
        item(
            Span::styled("note:", DIM),
            format!("and {rest} more there; --format json lists them all"),
        );
    }
}

fn totals(page: &mut Page, report: &Report, view: &View, with_legend: bool) {
    let kernels = &report.kernels;
    let number = |test: &dyn Fn(&Kernel) -> bool| report.measured().filter(|row| test(row)).count();
    let having = |test: fn(&Figures) -> bool, what: &str| {
        let old = number(&|kernel| test(&kernel.stock().unwrap_or(kernel).figures));
        match number(&|kernel| test(&kernel.with_passes().figures)) {
            new if new == old => format!("{new} with {what}"),
            new => format!("{old} → {new} with {what}"),
        }
    };
    let scratch = having(Figures::uses_scratch, "scratch");
    let mut spills = having(Figures::has_spills, "spills");
    if let stuck @ 1.. = number(&|kernel| kernel.with_passes().figures.occupancy == Some(0)) {
        spills += &format!(", {stuck} that cannot launch");
    }
    let targets: BTreeSet<&str> = kernels
        .iter()
        .map(|kernel| kernel.target.as_str())
        .collect();
    let targets = match targets.len() {
        ..=4 => Vec::from_iter(targets).join(", "),
        many => count(many, "target"),
    };
    if !kernels.is_empty() {
        let total = Span::styled(count(kernels.len(), "kernel"), BOLD);
        let is_narrowed = view.condition.is_some() || !view.request.kernels.is_everything();
        let chosen = String::from_iter(is_narrowed.then_some(" Other kernels are left out."));
        page.lead(|page| {
            page.line([
                total,
                format!(" on {targets}: {scratch}, {spills}.{chosen}").into(),
            ])
        });
        view.options()
            .into_iter()
            .for_each(|options| page.line(["Options: ".into(), Span::name(options)]));
    }
    let mut legend = |applies: fn(&Kernel) -> bool, sentence: &str| {
        if with_legend && kernels.iter().any(applies) {
            page.line([Span::styled(sentence, DIM)]);
        }
    };
    legend(
        |kernel| kernel.other.is_some(),
        "Changes read stock → wavefit.",
    );
    legend(
        |kernel| kernel.time_ratio().is_some(),
        "Time is an estimate, as a multiple of stock's; `wavefit estimate` shows where it goes.",
    );
    legend(
        |kernel| kernel.figures.dynamic_stack == Some(true),
        "Scratch with a + is a lower bound: the stack is dynamic.",
    );
    legend(
        |kernel| kernel.is_best_case() && kernel.block_size.is_some(),
        "A * marks the block size that gives the most waves; --block-size states yours.",
    );
    page.incomplete(&report.errors);
}
