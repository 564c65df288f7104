//! `check` and `diff` for people: the totals, then the kernels, worst first.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anstyle::Style;
use serde_json::json;

use super::names::Names;
use super::page::{Align, Page, Span, Table};
use super::style::{BAD, BOLD, CAUTION, GOOD, of_change};
use super::{View, estimate};
use crate::check::{Comparison, TotalTime};
use crate::model::observation::{Entry, Observation, Outcome, Subject};
use crate::model::{Figure, Kernel, Ratio, Status, Verdict};
use crate::text::count;

/// Enough to act on, and short enough for a comment on a pull request.
const DEFAULT_TOP: usize = 40;
/// A failed check gives the `explain` command for this many kernels, the worst first.
const MOST_TO_EXPLAIN: usize = 3;
const OLD_NAME_COLUMNS: usize = 72;
const IN_BRIEF: [Figure; 4] = [
    Figure::ScratchBytes,
    Figure::Occupancy,
    Figure::Vgpr,
    Figure::LdsBytes,
];

pub fn page(comparison: &Comparison, view: &View, with_table: bool) -> Page {
    let mut page = Page::default();
    let failing = comparison
        .entries
        .iter()
        .filter(|entry| entry.verdict() == Verdict::Fail)
        .count();
    page.lead(|page| {
        page.line([Span::styled(comparison.headline(), BOLD)]);
        comparison
            .times
            .iter()
            .for_each(|time| page.line([total_time(time).into()]));
        if failing > 0 {
            let verb = if failing == 1 { "fails" } else { "fail" };
            page.line([Span::styled(
                format!("{} {verb}.", count(failing, "kernel")),
                BAD,
            )]);
        }
    });
    totals(&mut page, comparison);

    let mut notable = view.entries(comparison);
    notable.retain(|entry| entry.is_notable());
    let (listed, rest) = notable.split_at(view.top.unwrap_or(DEFAULT_TOP).min(notable.len()));
    page.gap();
    let sides =
        (comparison.entries.iter()).flat_map(|entry| [Some(&entry.kernel), entry.old.as_ref()]);
    let names = Names::among(sides.flatten());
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
    page.incomplete(&comparison.errors);
    if let Some(command) = &view.update_command {
        conclude(&mut page, comparison, view, command);
    } else {
        suggest(&mut page, comparison, view);
    }
    page
}

fn total_time(time: &TotalTime) -> String {
    let [old, new] = [time.old_seconds, time.new_seconds].map(estimate::seconds);
    let change = (time.new_seconds / time.old_seconds - 1.0) * 100.0;
    let without = String::from_iter((time.left_out > 0).then(|| {
        format!(
            ", without {} that lack an estimate",
            count(time.left_out, "kernel")
        )
    }));
    format!(
        "Estimated total of all launches on {}: {old} → {new} ({change:+.0}%){without}.",
        time.target
    )
}

fn verdict(comparison: &Comparison) -> Span {
    match comparison.status {
        Status::Fine => Span::styled("The check passes.", GOOD),
        Status::Failed => Span::styled("The check fails.", BAD),
        Status::Untrusted => Span::styled("The check is incomplete.", BAD),
    }
}

fn suggest(page: &mut Page, comparison: &Comparison, view: &View) {
    let failing = view
        .entries(comparison)
        .into_iter()
        .filter(|entry| entry.verdict() == Verdict::Fail);
    // One target stands for the others.
    let mut seen = HashSet::new();
    let distinct = failing
        .filter_map(Entry::new_side)
        .filter(|kernel| seen.insert((&kernel.file, &kernel.name)));
    for kernel in distinct.take(MOST_TO_EXPLAIN) {
        view.suggest(
            page,
            kernel,
            comparison.entries.iter().map(|entry| &entry.kernel),
        );
    }
}

/// The verdict of a check, and what to do about it.
fn conclude(page: &mut Page, comparison: &Comparison, view: &View, update_command: &str) {
    page.gap();
    page.verdict(verdict(comparison));
    if comparison.status == Status::Untrusted {
        return;
    }
    suggest(page, comparison, view);
    if let Some(entry) = view
        .entries(comparison)
        .into_iter()
        .find(|entry| entry.verdict() == Verdict::Fail)
    {
        page.line(["To let this one through, add to wavefit.toml:".into()]);
        page.code(waiver(entry));
    }
    let observations = || {
        comparison
            .entries
            .iter()
            .flat_map(|entry| &entry.observations)
    };
    let is_settled_by_update = |seen: &Observation| match &seen.subject {
        subject if subject.breaks_a_budget() || *subject == Subject::CannotLaunch => false,
        subject if subject.is_about_time() => seen.verdict != Verdict::Pass,
        _ => seen.waived.is_none(),
    };
    if observations().any(is_settled_by_update) {
        let advice = "To accept these figures as the baseline: ";
        page.line([advice.into(), Span::name(update_command)]);
    }
    if observations().any(|seen| seen.subject.breaks_a_budget() && seen.verdict == Verdict::Fail) {
        let advice = "A budget is changed or waived in wavefit.toml; --update does not move it.";
        page.line([advice.into()]);
    }
}

fn waiver(entry: &Entry) -> Vec<String> {
    let quoted = |text: &str| json!(text).to_string();
    let mut lines = vec![
        "[[waiver]]".into(),
        format!("kernel = {}", quoted(&entry.kernel.name)),
        format!("target = {}", quoted(&entry.kernel.target)),
    ];
    // Only a waiver that lists nothing excuses what is neither a figure nor a slowdown.
    let (mut lists, mut can_list) = (BTreeMap::<_, BTreeSet<_>>::new(), true);
    for seen in entry
        .observations
        .iter()
        .filter(|seen| seen.verdict == Verdict::Fail)
    {
        let figure = seen
            .subject
            .figure()
            .map(|figure| ("figures", figure.key().into()));
        match figure.or(seen
            .subject
            .slowdown()
            .map(|found| ("slowdowns", found.kind.key())))
        {
            Some((list, name)) => drop(lists.entry(list).or_default().insert(quoted(&name))),
            // Any list of slowdowns excuses the time too.
            None if seen.subject.is_a_rise() => drop(lists.entry("slowdowns").or_default()),
            None => can_list = false,
        }
    }
    for (list, names) in lists.into_iter().filter(|_| can_list) {
        lines.push(format!("{list} = [{}]", Vec::from_iter(names).join(", ")));
    }
    lines.push("reason = \"say why here\"".into());
    lines
}

fn totals(page: &mut Page, comparison: &Comparison) {
    let mut changed = comparison.totals();
    changed.retain(|total| total.helped + total.hurt > 0);
    let rows = Vec::from_iter(changed.iter().map(|total| {
        let share = match total.old {
            0 => String::new(),
            old => format!("{:+.1}%", (total.new as f64 / old as f64 - 1.0) * 100.0),
        };
        let style = of_change(total.figure, Some(total.old), Some(total.new));
        let [old, new] = [total.old, total.new].map(|sum| sum.to_string().into());
        let [helped, hurt] = [total.helped, total.hurt].map(|number| number.to_string().into());
        let (name, share) = (total.figure.key().into(), Span::styled(share, style));
        vec![name, old, new, share, helped, hurt]
    }));
    if !rows.is_empty() {
        let mut columns = vec![("total", Align::Left)];
        let titles = ["before", "after", "change", "helped", "hurt"];
        columns.extend(titles.map(|title| (title, Align::Right)));
        page.gap();
        page.table(Table { columns, rows });
    }
}

fn table(entries: &[&Entry], names: &Names, width: usize) -> Table {
    let mut columns = Vec::from(["verdict", "kernel", "target"].map(|title| (title, Align::Left)));
    columns.extend(IN_BRIEF.map(|figure| (figure.label(), Align::Right)));
    let rows = Vec::from_iter(entries.iter().map(|entry| {
        let verdict = verdict_label(entry.verdict(), &entry.outcome.word());
        let name = Span::name(names.short(&entry.kernel, width / 2));
        let mut row = vec![verdict, name, entry.kernel.target.as_str().into()];
        row.extend(IN_BRIEF.map(|figure| change(entry, figure).into()));
        row
    }));
    Table { columns, rows }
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
    for seen in entry.own_observations() {
        let style = match seen.subject {
            _ if seen.verdict == Verdict::Fail => BAD,
            Subject::Improvement(_) | Subject::Faster(_) => GOOD,
            _ => Style::new(),
        };
        page.item([Span::styled(describe(entry, seen), style)]);
    }
    if let Some(ratio) = entry.time_ratio().filter(|&ratio| ratio != 1.0) {
        let [old, new] = [entry.old.as_ref(), Some(kernel)].map(|side| {
            let estimate = side.and_then(Kernel::estimate);
            String::from_iter(estimate.map(|time| {
                let total = time.total.as_ref().map(|total| {
                    format!(
                        "{} in {}",
                        estimate::seconds(total.seconds),
                        count(total.calls as usize, "call")
                    )
                });
                format!(
                    "{} ({})",
                    total.unwrap_or(estimate::time(time)),
                    time.bound.words()
                )
            }))
        });
        page.figure(json!({ "bars": [["old", old, 1.0], ["new", new, ratio]] }));
        let line = format!("estimate {old} → {new}: {ratio:.2}x");
        page.aside(line);
    }
    if entry.outcome == Outcome::Traded {
        page.item(["a trade-off: it gave up waves or registers for less scratch".into()]);
    }
    let observed = Vec::from_iter(
        entry
            .observations
            .iter()
            .flat_map(|seen| seen.subject.figure()),
    );
    let mut others = Figure::ALL.to_vec();
    others.retain(|figure| entry.loss(*figure) != 0 && !observed.contains(figure));
    if !others.is_empty() {
        page.aside(changes(entry, &others));
    }
}

fn verdict_label(verdict: Verdict, passing: &str) -> Span {
    match verdict {
        Verdict::Fail => Span::styled("FAIL", BAD),
        Verdict::Warn => Span::styled("warn", CAUTION),
        Verdict::Pass => Span::styled(passing, BOLD),
    }
}

fn change(entry: &Entry, figure: Figure) -> String {
    let (old, new) = entry.values(figure);
    figure.change(if entry.old.is_some() { old } else { new }, new)
}

/// Each with its name.
fn changes(entry: &Entry, figures: &[Figure]) -> String {
    let named = |&figure: &Figure| format!("{} {}", figure.key(), change(entry, figure));
    Vec::from_iter(figures.iter().map(named)).join(", ")
}

/// One observation, with its kind, its place and its waiver.
pub fn describe(entry: &Entry, seen: &Observation) -> String {
    let opening = match (&seen.subject, seen.subject.slowdown()) {
        (_, Some(own)) => format!("{}: {}", own.kind.key(), estimate::line_prefix(own)),
        (Subject::TimeUnmeasured(_) | Subject::NotAnalysed(_), _) => "time is unmeasured: ".into(),
        (Subject::NotCompared(_), _) => "time is not compared: ".into(),
        _ => String::new(),
    };
    let waived = String::from_iter(seen.waived.iter().map(|why| format!(" (waived: {why})")));
    opening + &phrase(entry, seen) + &waived
}

pub fn phrase(entry: &Entry, seen: &Observation) -> String {
    use Subject::*;
    let (kernel, figure) = (
        &entry.kernel,
        changes(entry, seen.subject.figure().as_slice()),
    );
    match &seen.subject {
        Regression(_, excuses) if excuses.is_free && !excuses.is_price => {
            format!("{figure}: fewer, but the estimate does not rise")
        }
        Regression(..) => format!("{figure}: worse"),
        Improvement(_) => format!("{figure}: better"),
        OverBudget(_, limit) => format!("{figure}: the budget is at most {limit}"),
        UnderBudget(_, limit) => format!("{figure}: the budget is at least {limit}"),
        Unmeasured(Figure::ScratchBytes) if kernel.figures.dynamic_stack == Some(true) => {
            format!("{figure}: unmeasured, since the stack is dynamic")
        }
        Unmeasured(_) => format!("{figure}: unmeasured"),
        CannotLaunch => format!(
            "cannot launch: {}",
            kernel.why_it_cannot_launch().unwrap_or_default()
        ),
        Renamed => {
            let old = entry.old.as_ref().unwrap_or(kernel);
            let name = Names::among([old, kernel]).short(old, OLD_NAME_COLUMNS);
            format!("renamed: it was `{name}`")
        }
        Missing => "missing: it was there before".into(),
        New => format!("new: {}", changes(entry, &IN_BRIEF)),
        NewSlowdown(slowdown) => estimate::weighed(slowdown),
        ForbiddenSlowdown(slowdown) => format!("{}; the budget allows none", slowdown.message),
        MuchSlower(ratio) | Slower(ratio) | SlightlySlower(ratio) | Faster(ratio) => {
            time_changed(entry, *ratio)
        }
        MoreWork(ratio) => format!(
            "a thread takes {:.2} times as long and writes more: the time is {:.2} times what it was only if your grid shrinks to match",
            ratio.by_thread, ratio.whole
        ),
        TimeUnmeasured(why) | NotAnalysed(why) | NotCompared(why) => why.clone(),
    }
}

fn time_changed(entry: &Entry, ratio: Ratio) -> String {
    let [least, most] = [ratio.least(), ratio.most()].map(|ratio| format!("{ratio:.2}"));
    let times = if least == most {
        least
    } else {
        format!("{least} to {most}")
    };
    let sides = [Some(&entry.kernel), entry.old.as_ref()].map(|side| side?.estimate());
    let assumed = estimate::assumed(sides.into_iter().flatten());
    let rests = if assumed.is_empty() {
        ""
    } else {
        ", with assumptions for "
    };
    format!("the estimated time is {times} times what it was{rests}{assumed}")
}

/// What a reader should know about the comparison as a whole, each as a sentence.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let (entries, mut notes) = (&comparison.entries, Vec::new());
    let (old, new) = (&comparison.old_toolchain, &comparison.toolchain);
    if old != new && entries.iter().any(|entry| entry.old.is_some()) {
        let [old, new] = [old - new, new - old].map(|only| match only.is_empty() {
            true => "(nothing else named)".to_owned(),
            false => Vec::from_iter(only).join("; "),
        });
        notes.push(format!("The toolchain changed: {old} → {new}."));
    }
    if let Some(application) = &comparison.application {
        notes.extend(application.caveats.iter().cloned());
        if let all @ [first, ..] = &application.unmatched[..] {
            let kernels = count(all.len(), "kernel");
            notes.push(format!("The launches have {kernels} that this build lacks, such as `{}`. If a name has changed, record again.", first.name));
        }
    }
    for finding in &comparison.denied {
        notes.push(format!("Denied: {finding}."));
    }
    for (figure, &kernels) in &comparison.never_measured {
        let (figure, kernels) = (figure.key(), count(kernels, "kernel"));
        notes.push(format!(
            "Not checked: {figure} is unknown on both sides for {kernels}."
        ));
    }
    let mut reasons = BTreeMap::<_, usize>::new();
    for seen in entries.iter().flat_map(|entry| &entry.observations) {
        if let Subject::NotAnalysed(why) = &seen.subject {
            *reasons.entry(why).or_default() += 1;
        }
    }
    for (why, kernels) in reasons {
        let kernels = count(kernels, "kernel");
        notes.push(format!(
            "Not checked for slowdowns or time, only on resources: {kernels}: {why}."
        ));
    }
    let is_dynamic = |entry: &&Entry| entry.values(Figure::DynamicStack) == (Some(1), Some(1));
    if let dynamic @ 1.. = entries.iter().filter(is_dynamic).count() {
        let kernels = count(dynamic, "kernel");
        notes.push(format!(
            "scratch_bytes is only a lower bound for {kernels} with a dynamic stack."
        ));
    }
    notes
}
