//! `check` and `diff` for people: the totals, then the kernels, worst first.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anstyle::Style;
use serde_json::json;

use super::names::Names;
use super::page::{Align, Block, Page, Span, Table};
use super::report::incomplete;
use super::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use super::{View, estimate};
use crate::check::{Comparison, Entry, Observation, Outcome, Subject, Verdict};
use crate::model::timing::{Remark, RemarkKind};
use crate::model::{Figure, Status, readable_name};
use crate::text::count;

/// Enough to act on, and short enough for a comment on a pull request.
const DEFAULT_TOP: usize = 40;
/// A failed check gives the `explain` command for this many kernels, the worst first.
const MOST_TO_EXPLAIN: usize = 3;

pub fn page(comparison: &Comparison, view: &View, with_table: bool) -> Page {
    let mut page = Page::default();
    page.line([Span::styled(comparison.headline(), BOLD)]);
    totals(&mut page, comparison);

    let mut notable = view.entries(comparison);
    notable.retain(|entry| entry.is_notable());
    let (listed, rest) = notable.split_at(view.top.unwrap_or(DEFAULT_TOP).min(notable.len()));
    page.gap();
    let names = Names::among(comparison.entries.iter().map(|entry| &entry.kernel));
    if with_table && !listed.is_empty() {
        page.table(table(listed, &names, view.width));
    }
    for entry in listed {
        page.kernel(|page| list(page, entry, &names, view.width));
    }
    if !rest.is_empty() {
        let failing = rest
            .iter()
            .filter(|entry| entry.verdict() == Verdict::Fail)
            .count();
        let more = format!(
            "And {} more, {failing} of them failing; --top lists more.",
            rest.len()
        );
        page.listing(|page| page.line([more.into()]));
    }

    page.gap();
    for sentence in &comparison.stale {
        page.line([
            verdict_label(comparison.stale_verdict, "note:"),
            format!(" {sentence}").into(),
        ]);
    }
    for note in notes(comparison) {
        page.line([note.into()]);
    }
    incomplete(&mut page, &comparison.errors);
    if let Some(command) = &view.update_command {
        conclude(&mut page, comparison, view, command);
    }
    page
}

pub fn verdict(comparison: &Comparison) -> Span {
    match comparison.status {
        Status::Fine => Span::styled("The check passes.", GOOD),
        Status::Failed => Span::styled("The check fails.", BAD),
        Status::Untrusted => Span::styled("The check is incomplete.", BAD),
    }
}

/// The verdict of a check, and what to do about it.
fn conclude(page: &mut Page, comparison: &Comparison, view: &View, update_command: &str) {
    if !view.request.slowdowns {
        page.line([Span::styled("This policy does not check time. To fail on new slowdowns, add a line `[time]` to wavefit.toml, and update the baseline.", DIM)]);
    }
    page.gap();
    page.verdict(verdict(comparison));
    if comparison.status == Status::Untrusted {
        return;
    }

    let entries = view.entries(comparison);
    // One target stands for the others.
    let mut seen = HashSet::new();
    let failing = (entries.iter())
        .filter(|entry| entry.verdict() == Verdict::Fail && entry.outcome != Outcome::Missing)
        .filter(|Entry { kernel, .. }| seen.insert((&kernel.file, &kernel.name)));
    for entry in failing.take(MOST_TO_EXPLAIN) {
        let command = view.explain_command(&entry.kernel);
        page.line(["For causes and remedies: ".into(), Span::name(command)]);
    }
    let observations = || entries.iter().flat_map(|entry| &entry.observations);
    if entries.iter().any(|entry| {
        entry.is_trade_off && entry.outcome == Outcome::Hurt && entry.verdict() == Verdict::Fail
    }) {
        page.line([
            "A trade-off for less scratch passes with ".into(),
            Span::name("traded = \"warn\""),
            " under [verdict] in wavefit.toml.".into(),
        ]);
    }
    if let Some(entry) = entries
        .iter()
        .find(|entry| entry.verdict() == Verdict::Fail)
    {
        page.line(["To let this one through, add to wavefit.toml:".into()]);
        page.code(waiver(entry));
    }
    let is_relative =
        |each: &Remark| each.verdict != Verdict::Pass && each.kind != RemarkKind::OverBudget;
    if observations().any(|each| each.subject.is_relative() && each.waived.is_none())
        || entries
            .iter()
            .any(|entry| entry.remarks().iter().any(is_relative))
    {
        let advice = "To accept these figures as the baseline: ";
        page.line([advice.into(), Span::name(update_command)]);
    }
    if observations().any(|each| {
        !each.subject.is_relative()
            && each.subject != Subject::CannotLaunch
            && each.verdict == Verdict::Fail
    }) {
        let advice = "A budget is changed or waived in wavefit.toml; --update does not move it.";
        page.line([advice.into()]);
    }
}

fn waiver(entry: &Entry) -> Vec<String> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let failing = entry
        .observations
        .iter()
        .filter(|each| each.verdict == Verdict::Fail);
    let figures: Option<BTreeSet<_>> = failing
        .map(|each| Some(quoted(each.figure?.key())))
        .collect();
    let mut lines = vec![
        "[[waiver]]".into(),
        format!("kernel = {}", quoted(&entry.kernel.name)),
        format!("target = {}", quoted(&entry.kernel.target)),
    ];
    let failing = entry
        .remarks()
        .into_iter()
        .filter(|each| each.verdict == Verdict::Fail);
    let kinds: Option<BTreeSet<_>> = failing
        .map(|each| Some(quoted(&each.slowdown?.key())))
        .collect();
    for (key, names) in figures
        .zip(kinds)
        .into_iter()
        .flat_map(|(figures, kinds)| [("figures", figures), ("slowdowns", kinds)])
    {
        lines.extend(
            (!names.is_empty()).then(|| format!("{key} = [{}]", Vec::from_iter(names).join(", "))),
        );
    }
    lines.push("reason = \"say why here\"".into());
    lines
}

fn totals(page: &mut Page, comparison: &Comparison) {
    let changed = comparison
        .totals()
        .into_iter()
        .filter(|total| total.helped + total.hurt > 0);
    let rows: Vec<Vec<Span>> = changed
        .map(|total| {
            let share = match total.old {
                0 => String::new(),
                old => format!("{:+.1}%", (total.new as f64 / old as f64 - 1.0) * 100.0),
            };
            let share = Span::styled(
                share,
                super::style::of_change(total.figure, Some(total.old), Some(total.new)),
            );
            let [old, new] = [total.old, total.new].map(|sum| sum.to_string().into());
            let [helped, hurt] = [total.helped, total.hurt].map(|number| number.to_string().into());
            vec![total.figure.key().into(), old, new, share, helped, hurt]
        })
        .collect();
    if !rows.is_empty() {
        let mut columns = vec![("total", Align::Left)];
        columns.extend(
            ["before", "after", "change", "helped", "hurt"].map(|title| (title, Align::Right)),
        );
        page.gap();
        page.table(Table { columns, rows });
    }
}

fn table(entries: &[&Entry], names: &Names, width: usize) -> Table {
    let figures = [
        Figure::ScratchBytes,
        Figure::Occupancy,
        Figure::Vgpr,
        Figure::LdsBytes,
    ];
    let mut columns = Vec::from(["verdict", "kernel", "target"].map(|title| (title, Align::Left)));
    columns.extend(figures.map(|figure| (figure.label(), Align::Right)));
    let row = |entry: &&Entry| {
        let (kernel, verdict) = (
            &entry.kernel,
            verdict_label(entry.verdict(), &entry.outcome.word()),
        );
        let mut row = vec![
            verdict,
            Span::name(names.short(kernel, width / 2)),
            kernel.target.as_str().into(),
        ];
        row.extend(figures.map(|figure| {
            let (old, new) = entry.values(figure);
            figure
                .change(if entry.old.is_some() { old } else { new }, new)
                .into()
        }));
        row
    };
    Table {
        columns,
        rows: entries.iter().map(row).collect(),
    }
}

pub fn list(page: &mut Page, entry: &Entry, names: &Names, width: usize) {
    let kernel = &entry.kernel;
    page.line([
        verdict_label(entry.verdict(), &entry.outcome.word()),
        " ".into(),
        Span::name(names.short(kernel, width * 2 / 3)),
        format!(" on {}, in ", kernel.target).into(),
        Span::name(&kernel.file),
    ]);
    for observation in &entry.observations {
        let style = match (observation.verdict, observation.subject) {
            (Verdict::Fail, _) => BAD,
            (_, Subject::Improvement) => GOOD,
            _ => Style::new(),
        };
        page.item([Span::styled(describe(entry, observation), style)]);
    }
    for remark in entry.remarks() {
        let style = match (remark.verdict, remark.kind) {
            (Verdict::Fail, _) => BAD,
            (_, RemarkKind::Faster) => GOOD,
            _ => Style::new(),
        };
        page.item([Span::styled(describe_remark(&remark), style)]);
    }
    if let Some(timing) = kernel
        .timing()
        .filter(|own| own.time_ratio.is_some_and(|ratio| ratio != 1.0))
        && let Some((old, new)) = timing.old_estimate.as_ref().zip(timing.estimate.as_ref())
    {
        let side = |each| format!("{} ({})", estimate::time(each), each.bound.words());
        let bars = json!([
            ["old", side(old), 1.0],
            ["new", side(new), timing.time_ratio]
        ]);
        page.0.push(Block::Figure(json!({ "bars": bars })));
        page.item([Span::styled(
            format!(
                "estimate {} → {}: {:.2}x",
                side(old),
                side(new),
                timing.time_ratio.unwrap_or(1.0)
            ),
            DIM,
        )]);
    }
    if entry.outcome == Outcome::Traded {
        page.item(["a trade-off: it gave up waves or registers for less scratch".into()]);
    }
    let is_observed = |figure| {
        entry
            .observations
            .iter()
            .any(|observation| observation.figure == Some(figure))
    };
    let others: Vec<String> = (Figure::ALL.iter().copied())
        .filter(|&figure| entry.loss(figure) != 0 && !is_observed(figure))
        .map(|figure| figure_change(entry, figure))
        .collect();
    if !others.is_empty() {
        page.item([Span::styled(others.join(", "), DIM)]);
    }
}

fn verdict_label(verdict: Verdict, passing: &str) -> Span {
    match verdict {
        Verdict::Fail => Span::styled("FAIL", BAD),
        Verdict::Warn => Span::styled("warn", CAUTION),
        Verdict::Pass => Span::styled(passing, BOLD),
    }
}

fn figure_change(entry: &Entry, figure: Figure) -> String {
    let (old, new) = entry.values(figure);
    format!(
        "{} {}",
        figure.key(),
        figure.change(if entry.old.is_some() { old } else { new }, new)
    )
}

pub fn describe_remark(remark: &Remark) -> String {
    let kind = match (remark.slowdown, remark.kind) {
        (Some(kind), _) => format!("{}: ", kind.key()),
        (_, RemarkKind::Unmeasured | RemarkKind::NotAnalysed) => "time is unmeasured: ".into(),
        _ => String::new(),
    };
    let at = super::estimate::line_prefix(remark.location.as_ref());
    let waived = remark
        .waived
        .as_ref()
        .map_or(String::new(), |reason| format!(" (waived: {reason})"));
    format!("{kind}{at}{}{waived}", remark.message)
}

/// One observation, as a phrase.
pub fn describe(entry: &Entry, observation: &Observation) -> String {
    let figure = observation
        .figure
        .map(|figure| figure_change(entry, figure))
        .unwrap_or_default();
    let text = match observation.subject {
        Subject::Regression
            if observation.verdict == Verdict::Pass
                && observation.waived.is_none()
                && !entry.is_trade_off =>
        {
            format!("{figure}: fewer, but the estimate does not rise")
        }
        Subject::Regression => format!("{figure}: worse"),
        Subject::Improvement => format!("{figure}: better"),
        Subject::OverBudget { limit } => format!("{figure}: the budget is at most {limit}"),
        Subject::UnderBudget { limit } => format!("{figure}: the budget is at least {limit}"),
        Subject::Unmeasured
            if observation.figure == Some(Figure::ScratchBytes)
                && entry.kernel.figures.dynamic_stack == Some(true) =>
        {
            format!("{figure}: unmeasured, since the stack is dynamic")
        }
        Subject::Unmeasured => format!("{figure}: unmeasured"),
        Subject::CannotLaunch => format!(
            "cannot launch: {}",
            entry.kernel.why_it_cannot_launch().unwrap_or_default()
        ),
        Subject::Renamed => format!(
            "renamed: it was `{}`",
            readable_name(entry.old_name.as_deref().unwrap_or_default())
        ),
        Subject::Missing => "missing: it was there before".into(),
        Subject::New => {
            let figures = [
                Figure::ScratchBytes,
                Figure::Occupancy,
                Figure::Vgpr,
                Figure::LdsBytes,
            ];
            format!(
                "new: {}",
                figures
                    .map(|figure| figure_change(entry, figure))
                    .join(", ")
            )
        }
    };
    match &observation.waived {
        Some(reason) => format!("{text} (waived: {reason})"),
        None => text,
    }
}

/// What a reader should know about the comparison as a whole, each as a sentence.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let mut notes = Vec::new();
    let (old, new) = (&comparison.old_toolchain, &comparison.toolchain);
    if old != new && comparison.entries.iter().any(|entry| entry.old.is_some()) {
        let only = |side: &BTreeSet<String>, other| {
            let names: Vec<&str> = side.difference(other).map(String::as_str).collect();
            if names.is_empty() {
                "(nothing else named)".to_owned()
            } else {
                names.join("; ")
            }
        };
        notes.push(format!(
            "The toolchain changed: {} → {}.",
            only(old, new),
            only(new, old)
        ));
    }
    for finding in &comparison.denied {
        notes.push(format!("Denied: {finding}."));
    }
    for (figure, &kernels) in &comparison.never_measured {
        notes.push(format!(
            "Not checked: {} is unknown on both sides for {}.",
            figure.key(),
            count(kernels, "kernel")
        ));
    }
    let mut reasons = BTreeMap::<_, usize>::new();
    for remark in comparison
        .entries
        .iter()
        .flat_map(Entry::remarks)
        .filter(|each| each.kind == RemarkKind::NotAnalysed)
    {
        *reasons.entry(remark.message).or_default() += 1;
    }
    notes.extend(reasons.iter().map(|(why, &kernels)| {
        format!(
            "Not checked for slowdowns: {}: {why}.",
            count(kernels, "kernel")
        )
    }));
    let is_dynamic = |entry: &&Entry| entry.values(Figure::DynamicStack) == (Some(1), Some(1));
    let dynamic = comparison.entries.iter().filter(is_dynamic).count();
    if dynamic > 0 {
        notes.push(format!(
            "scratch_bytes is only a lower bound for {} with a dynamic stack.",
            count(dynamic, "kernel")
        ));
    }
    notes
}
