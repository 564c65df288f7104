//! `estimate` for people: what bounds each kernel, and where its time goes.

use std::collections::BTreeMap;

use estimate::Assumption;
use estimate::result::{Bound, Detail, Mix, Timing};
use indexmap::IndexSet;
use serde_json::json;

use super::View;
use super::page::{Align, Page, Span, Table};
use super::snippet::{Sources, source_line};
use super::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::judge::Pace;
use crate::model::{Estimate, Estimated, Kernel, Location, Report, Slowdown};
use crate::text::{count, list};

const MAX_KERNELS: usize = 10;
const MAX_ASSUMED: usize = 4;
const MAX_LINES: usize = 6;
const MAX_SOURCE_WIDTH: usize = 90;
pub const MAX_SLOWDOWNS: usize = 3;
const LEGEND: &str =
    "Times are estimates from a model, and not measurements. docs/estimate.md gives its error.";

pub fn page(report: &Report<Estimated>, view: &View) -> Page {
    let (mut page, most) = (Page::default(), view.top.unwrap_or(MAX_KERNELS));
    super::application::add(&mut page, report);
    let mut kernels = view.kernels(report);
    // Next to a program's own kernels, the rest of its libraries are of no interest.
    let is_launched = |row: &&Estimated| {
        row.kernel.share.is_some() || row.kernel.usage.is_some() && row.kernel.estimate().is_none()
    };
    let has_launches = view.request.kernels.is_everything() && kernels.iter().any(is_launched);
    kernels.retain(|row| !has_launches || is_launched(row));
    kernels.truncate(most);
    for kernel in &kernels {
        page.kernel(|page| of_kernel(page, kernel, &report.sources));
        page.gap();
    }
    if report.kernels.len() > kernels.len() {
        let rest = count(report.kernels.len() - kernels.len(), "more kernel");
        let advice = format!("--kernel shows any of {rest}, and --format json all.");
        page.listing(|page| page.line([advice.into()]));
    }
    if let Some(kernels) = without_estimate(
        report
            .measured()
            .filter(|kernel| !has_launches || kernel.usage.is_some()),
    ) {
        let caution = format!("There is no estimate for {kernels}.");
        page.line([Span::styled(caution, CAUTION)]);
    }
    page.line([Span::styled(LEGEND, DIM)]);
    page.incomplete(&report.errors);
    page
}

pub fn of_kernel(page: &mut Page, Estimated { kernel }: &Estimated, sources: &Sources) {
    page.heading(kernel, "");
    usage(kernel)
        .into_iter()
        .for_each(|usage| page.item([usage.into()]));
    page.item([Span::styled(verdict(kernel), BOLD)]);
    let Some((estimate, detail)) = kernel.estimate().zip(kernel.detail()) else {
        return;
    };
    if let Some(time) = kernel.time_ratio()
        && Pace::of(time) != Pace::Same
    {
        page.item(["with wavefit's passes, against stock: ".into(), ratio(time)]);
    }
    let busy = detail.busy.iter().filter(|(_, share)| **share >= 0.1);
    let busy =
        Vec::from_iter(busy.map(|(part, share)| format!("{} {}", part.words(), percent(*share))));
    if !busy.is_empty() {
        page.item([format!("busy: {}", busy.join(", ")).into()]);
    }
    page.item([roofline(estimate, detail).into()]);
    figures(page, kernel, sources);
    if !detail.lines.is_empty() {
        let costly = detail.lines.iter().filter(|line| line.share >= 0.01);
        let rows = Vec::from_iter(costly.take(MAX_LINES).map(|line| {
            let text = source_line(sources, &line.file, line.line).replace('\t', " ");
            let text = String::from_iter(text.trim().chars().take(MAX_SOURCE_WIDTH));
            let place = Span::name(format!("{}:{}", line.file, line.line));
            vec![percent(line.share).into(), place, text.into()]
        }));
        let (left, right) = (Align::Left, Align::Right);
        let columns = vec![("time", right), ("line", left), ("", left)];
        page.table(Table { columns, rows });
    }
    if let Some(hottest) = &detail.hottest_loop {
        let at = String::from_iter(
            hottest
                .location
                .iter()
                .map(|at| format!(" at {}", place(at))),
        );
        let (share, turns) = (percent(hottest.share), hottest.turns);
        let opening = format!(
            "The hottest loop{at} takes {share} of the time. In each of {turns:.0} turns, a wave has:"
        );
        page.item([opening.into()]);
        for line in mix(hottest) {
            page.item([format!("  {line}").into()]);
        }
    }
    for found in kernel.slowdowns().take(MAX_SLOWDOWNS) {
        page.item(slowdown(found));
    }
    assumptions(page, kernel);
}

pub fn assumptions(page: &mut Page, kernel: &Kernel) {
    for assumption in kernel
        .detail()
        .iter()
        .flat_map(|detail| &detail.assumptions)
    {
        page.aside(format!("assumed: {assumption}"));
    }
}

/// What bounds it, and so whether more waves would help.
pub fn verdict(kernel: &Kernel) -> String {
    let Some(estimate) = kernel.estimate() else {
        let why = kernel.no_estimate().unwrap_or("it was not analysed");
        return format!("There is no estimate of its time: {why}.");
    };
    let waves = match kernel.detail().map(|detail| detail.with_most_waves) {
        None => String::new(),
        _ if estimate.bound == Bound::Grid => ", so more or smaller blocks would help".into(),
        Some(ratio) if Pace::of(ratio) == Pace::Faster => {
            let saved = percent(1.0 - ratio);
            format!("; the most waves that fit would take up to {saved} off")
        }
        Some(_) => "; more waves would not help".into(),
    };
    let (time, gpu, bound) = (time(estimate), &estimate.gpu, estimate.bound.words());
    let rests = match estimate.assumed[..] {
        [] => String::new(),
        _ => format!(" It assumes {}.", assumed([estimate])),
    };
    format!("Estimated {time} on {gpu}, bound by {bound}{waves}.{rests}")
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

/// Its part in the program's time, if that is known.
pub fn usage(kernel: &Kernel) -> Option<String> {
    let (calls, total) = (kernel.calls()?, kernel.total_seconds()?);
    let share = String::from_iter(
        kernel
            .share
            .map(|share| format!(", {} of the time", percent(share))),
    );
    let how = if kernel.measured_seconds().is_some() {
        "a measured"
    } else {
        "an estimated"
    };
    let mut text = format!(
        "{}: {how} {} in all{share}.",
        count(calls as usize, "call"),
        seconds(total)
    );
    text.extend(
        kernel
            .gap()
            .map(|ratio| format!(" The estimate is {ratio:.2} times that, so do not rely on it.")),
    );
    let launches = kernel
        .usage
        .as_ref()
        .map_or(1, |usage| usage.launches.len());
    text.extend((launches > 1).then(|| {
        format!(" The rest is for one call of the costliest of its {launches} launches.")
    }));
    Some(text)
}

/// A range, if it rests on assumptions that make a difference.
pub fn time(estimate: &Estimate) -> String {
    let text = |time: f64| match estimate.grid {
        Some(_) => seconds(time),
        None => amount(time, "").trim_end().into(),
    };
    let unit = if estimate.grid.is_some() {
        ""
    } else {
        " cycles a block"
    };
    match estimate.range(Timing::time) {
        [least, most] if Pace::of(most / least) != Pace::Same => {
            format!("{} to {}{unit}", text(least), text(most))
        }
        _ => text(estimate.timing.time()) + unit,
    }
}

/// Such as `the grid and data in memory`.
pub fn assumed<'a>(estimates: impl IntoIterator<Item = &'a Estimate>) -> String {
    let all = estimates.into_iter().flat_map(|estimate| &estimate.assumed);
    let mut nouns = Vec::from_iter(IndexSet::<_>::from_iter(all.map(Assumption::noun)));
    if nouns.len() > MAX_ASSUMED + 1 {
        let rest = nouns.split_off(MAX_ASSUMED).len();
        nouns.push(format!("{rest} more"));
    }
    list(&nouns)
}

/// One build's estimate over another's.
pub fn ratio(ratio: f64) -> Span {
    let style = match Pace::of(ratio) {
        Pace::Faster => GOOD,
        Pace::Same => anstyle::Style::new(),
        Pace::Slower => BAD,
    };
    Span::styled(format!("{ratio:.2}x"), style)
}

/// Such as `2 kernels`, unless all have one.
pub fn without_estimate<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> Option<String> {
    let lacking = kernels.filter(|kernel| kernel.estimate().is_none()).count();
    (lacking > 0).then(|| count(lacking, "kernel"))
}

pub fn place(location: &Location) -> String {
    format!("{}:{}", location.file, location.line)
}

pub fn line_prefix(slowdown: &Slowdown) -> String {
    String::from_iter(slowdown.location.iter().map(|at| place(at) + ": "))
}

/// Its message, with its share and what it rests on.
pub fn weighed(slowdown: &Slowdown) -> String {
    let assumed = String::from_iter(slowdown.assumed.iter().map(|why| format!("; {why}")));
    let share = percent(slowdown.share);
    format!("{} ({share} of the estimate{assumed})", slowdown.message)
}

pub fn slowdown(slowdown: &Slowdown) -> [Span; 2] {
    let kind = Span::styled(format!("{}:", slowdown.kind.key()), CAUTION);
    let text = format!(" {}{}", line_prefix(slowdown), weighed(slowdown));
    [kind, text.into()]
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn amount(value: f64, unit: &str) -> String {
    let prefixes = ["", "k", "M", "G", "T", "P"];
    let step = ((value.max(1.0).log10() / 3.0) as usize).min(prefixes.len() - 1);
    let (scaled, digits) = (value / 1000f64.powi(step as i32), usize::from(step > 0));
    format!("{scaled:.digits$} {}{unit}", prefixes[step])
}

fn roofline(estimate: &Estimate, Detail { roofline, .. }: &Detail) -> String {
    let scope = if estimate.grid.is_some() {
        "in all"
    } else {
        "a block"
    };
    let mut text = format!(
        "{scope}: {} to and from memory, at {} of the {} that it sustains",
        amount(roofline.bytes, "B"),
        percent(roofline.bytes_per_second / roofline.peak_bytes_per_second),
        amount(roofline.peak_bytes_per_second, "B/s")
    );
    if roofline.flops > 0.0 {
        let is_left = roofline.flops * roofline.peak_bytes_per_second
            < roofline.bytes * roofline.peak_flops_per_second;
        text += &format!(
            "; {}, at {} of the peak. On the roofline it is under the {} roof",
            amount(roofline.flops, "FLOP"),
            percent(roofline.flops_per_second / roofline.peak_flops_per_second),
            if is_left { "memory" } else { "arithmetic" }
        );
    }
    text
}

fn mix(mix: &Mix) -> Vec<String> {
    let number = |value: f64| (value * 10.0).round() / 10.0;
    let kinds = mix
        .instructions
        .iter()
        .map(|(kind, &count)| format!("{} {kind}", number(count)));
    let accesses = Vec::from_iter(mix.accesses.iter().map(|access| {
        let direction = format!("{:?}", access.direction).to_lowercase();
        let count = number(access.count);
        format!(
            "{count} {} {direction} of {} B",
            access.memory, access.bytes
        )
    }));
    let mut lines = vec![format!(
        "instructions: {}",
        Vec::from_iter(kinds).join(", ")
    )];
    lines.extend((!accesses.is_empty()).then(|| format!("accesses: {}", accesses.join(", "))));
    lines.push(format!(
        "round trips to memory: {}; register moves: {} ({} with AGPRs); scratch accesses: {}",
        number(mix.round_trips),
        number(mix.register_moves),
        number(mix.agpr_moves),
        number(mix.scratch_accesses)
    ));
    lines
}

/// The roofline, and the source with its time, its registers and its slowdowns.
pub fn figures(page: &mut Page, kernel: &Kernel, sources: &Sources) {
    #[derive(Default)]
    struct Marks {
        share: Option<f64>,
        vgpr: Option<u32>,
    }
    let mut lines = BTreeMap::<_, Marks>::new();
    if let Some(detail) = kernel.detail() {
        if detail.roofline.flops > 0.0 {
            page.figure(json!({ "roofline": detail.roofline }));
        }
        for line in &detail.lines {
            lines.entry((&line.file, line.line)).or_default().share = Some(line.share);
        }
    }
    for line in kernel.pressure.iter().flat_map(|held| &held.lines) {
        lines.entry((&line.file, line.line)).or_default().vgpr = Some(line.vgpr);
    }
    let rows = Vec::from_iter(lines.into_iter().map(|((file, line), marks)| {
        let is_here = |at: &Location| (&at.file, at.line) == (file, line);
        let here = kernel
            .slowdowns()
            .filter(|found| found.location.iter().any(is_here));
        let notes = here.map(|found| {
            format!(
                "{}: {}. Try: {}.",
                found.kind.key(),
                found.message,
                found.advice
            )
        });
        let (text, notes) = (source_line(sources, file, line), Vec::from_iter(notes));
        json!([file, line, marks.share, marks.vgpr, text, notes])
    }));
    if !rows.is_empty() {
        page.figure(json!({ "source": rows }));
    }
}
