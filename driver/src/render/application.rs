//! Where a program's time goes, for any command that was given its launches.

use super::estimate::{percent, seconds, seconds_of};
use super::names::Names;
use super::page::{Align, Page, Span, Table};
use super::style::{BOLD, CAUTION, DIM};
use crate::model::application::{Application, LARGE_GAP};
use crate::model::{Kernel, Report};
use crate::text::count;

const MOST_LISTED: usize = 10;
const NAME_COLUMNS: usize = 60;

/// Whether its time is from a trace, or the estimate's basis.
pub fn basis(kernel: &Kernel) -> &'static str {
    match kernel.estimate() {
        _ if kernel.measured_seconds().is_some() => "measured",
        Some(estimate) => estimate.basis(),
        None => "unknown",
    }
}

pub fn headline(application: &Application) -> String {
    let (total, measured) = (application.total_seconds, application.measured_seconds);
    let gpu = String::from_iter(
        application
            .measured_on
            .iter()
            .map(|gpu| format!(" on {gpu}")),
    );
    match () {
        _ if measured == 0.0 => format!(
            "The kernels take an estimated {} on {}.",
            seconds(total),
            application.target
        ),
        _ if measured == total => format!(
            "The kernels take {}, as measured{gpu}.",
            seconds_of(true, total)
        ),
        _ => format!(
            "The kernels take {}: {} measured{gpu}, and the rest estimated.",
            seconds(total),
            seconds_of(true, measured)
        ),
    }
}

pub fn add<K: AsRef<Kernel> + AsMut<Kernel>>(page: &mut Page, report: &Report<K>) {
    let Some(application) = &report.application else {
        return;
    };
    let is_listed = |kernel: &&Kernel| {
        kernel.target == application.target
            && (kernel.share.is_some()
                || kernel.usage.is_some() && kernel.total_seconds().is_none())
    };
    let mut kernels = Vec::from_iter(report.measured().filter(is_listed));
    kernels.sort_by_cached_key(|kernel| kernel.by_time());
    let (listed, rest) = kernels.split_at(kernels.len().min(MOST_LISTED));
    page.lead(|page| {
        page.line([Span::styled(headline(application), BOLD)]);
        if !listed.is_empty() {
            page.table(table(listed, application));
        }
    });
    if !rest.is_empty() {
        let share = percent(rest.iter().flat_map(|kernel| kernel.share).sum());
        page.item([format!("and {}, with {share}", count(rest.len(), "more kernel")).into()]);
    }
    if listed.iter().any(|kernel| kernel.gap().is_some()) && !application.is_measured_elsewhere {
        let note = format!(
            "A ! marks an estimate that is off by over {LARGE_GAP} times. Do not rely on what is said of that kernel's time."
        );
        page.line([Span::styled(note, CAUTION)]);
    }
    if application.is_measured_elsewhere {
        let note = format!(
            "The estimates are for {}, which is not the GPU that was measured.",
            application.target
        );
        page.line([Span::styled(note, CAUTION)]);
    }
    if application.untimed_kernels > 0 {
        let note = format!(
            "The total lacks {}, for which there is no estimate.",
            count(application.untimed_kernels, "kernel")
        );
        page.line([Span::styled(note, CAUTION)]);
    }
    unmatched(page, application);
    for caveat in &application.caveats {
        page.line([Span::styled(caveat, DIM)]);
    }
    page.gap();
}

fn table(kernels: &[&Kernel], application: &Application) -> Table {
    let (names, has_trace) = (
        Names::among(kernels.iter().copied()),
        application.measured_seconds > 0.0,
    );
    let mut columns = Vec::from(["share", "time", "calls"].map(|title| (title, Align::Right)));
    columns.extend(has_trace.then_some(("estimated", Align::Right)));
    columns.extend(["basis", "bound by", "kernel"].map(|title| (title, Align::Left)));
    let row = |kernel: &&Kernel| {
        let or_unknown = |text: Option<String>| Span::from(text.unwrap_or("?".into()));
        let cells = [
            kernel.share.map(percent),
            kernel
                .total_seconds()
                .map(|total| seconds_of(kernel.measured_seconds().is_some(), total)),
            kernel.calls().map(|calls| calls.to_string()),
        ];
        let mut row = Vec::from(cells.map(or_unknown));
        row.extend(
            has_trace.then(|| match kernel.estimated_seconds().map(seconds) {
                Some(time) if kernel.gap().is_some() && !application.is_measured_elsewhere => {
                    Span::styled(format!("! {time}"), CAUTION)
                }
                time => or_unknown(time),
            }),
        );
        let bound = kernel
            .estimate()
            .map(|estimate| estimate.bound.words().into());
        row.extend([
            basis(kernel).into(),
            or_unknown(bound),
            Span::name(names.short(kernel, NAME_COLUMNS)),
        ]);
        row
    };
    Table {
        columns,
        rows: kernels.iter().map(row).collect(),
    }
}

fn unmatched(page: &mut Page, Application { unmatched, .. }: &Application) {
    if unmatched.is_empty() {
        return;
    }
    let share = unmatched
        .iter()
        .map(|other| other.share)
        .sum::<Option<f64>>();
    let weight = share.map_or("which the total lacks".into(), |share| {
        format!("with {} of the time", percent(share))
    });
    let kernels = count(unmatched.len(), "kernel");
    page.line([Span::styled(
        format!("Not matched, since the name fits none of these or several: {kernels}, {weight}."),
        CAUTION,
    )]);
    for other in unmatched.iter().take(MOST_LISTED) {
        let share = String::from_iter(other.share.map(|share| percent(share) + ", "));
        page.item([
            format!("{share}{}: ", count(other.calls as usize, "call")).into(),
            Span::name(fit_start(&other.name)),
        ]);
    }
    if unmatched.len() > MOST_LISTED {
        page.item(["and more, which --format json lists".into()]);
    }
}

fn fit_start(name: &str) -> String {
    let start = String::from_iter(name.chars().take(2 * NAME_COLUMNS));
    if start.len() < name.len() {
        start + "…"
    } else {
        start
    }
}
