//! `estimate` for people: what bounds each kernel, and where its time goes.

use std::collections::BTreeMap;

use estimate::result::{Bound, Detail, Mix, Timing};
use estimate::{Advice, Assumption};
use indexmap::IndexSet;
use serde_json::json;

use super::View;
use super::page::{Page, Span};
use super::snippet::{Sources, source_line};
use super::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::judge::Pace;
use crate::model::{Estimate, Estimated, Kernel, Location, Report, Slowdown};
use crate::text::{count, list};

const MAX_KERNELS: usize = 10;
const MAX_ASSUMED: usize = 4;
const MAX_LINES: usize = 6;
pub const MAX_SLOWDOWNS: usize = 3;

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
    if let Some(costliest) = report
        .measured()
        .filter(|kernel| kernel.estimate().is_some())
        .min_by_key(|kernel| kernel.by_time())
    {
        view.suggest(&mut page, costliest, report.measured());
    }
    page.line([Span::styled(
        legend(kernels.iter().map(|row| &row.kernel)),
        DIM,
    )]);
    page.incomplete(&report.errors);
    page
}

/// How far to trust the estimates for these kernels' GPUs.
pub fn legend<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> String {
    let errors =
        kernels.filter_map(|kernel| Some((&kernel.estimate()?.gpu, kernel.detail()?.median_error)));
    let sentences = BTreeMap::from_iter(errors)
        .into_iter()
        .map(|(gpu, error)| match error {
            Some(error) => format!(
                " On the {gpu}, their measured median error is up to {}.",
                percent(error)
            ),
            None => format!(" Their error on the {gpu} has not been measured."),
        });
    "Times are estimates from a model.".to_owned() + &String::from_iter(sentences)
}

pub fn of_kernel(page: &mut Page, Estimated { kernel }: &Estimated, sources: &Sources) {
    page.heading(kernel, "");
    usage(kernel)
        .into_iter()
        .for_each(|usage| page.item([usage.into()]));
    page.lead(|page| page.item([Span::styled(verdict(kernel), BOLD)]));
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
    for line in roofline(estimate, detail) {
        page.item([line.into()]);
    }
    super::answer::add(page, kernel, sources, MAX_LINES);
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
    figures(page, kernel, sources);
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

/// An estimate supports two digits.
pub fn seconds(seconds: f64) -> String {
    seconds_to(2, seconds)
}

/// With more digits if it was measured.
pub fn seconds_of(is_measured: bool, seconds: f64) -> String {
    seconds_to(if is_measured { 4 } else { 2 }, seconds)
}

fn seconds_to(digits: usize, seconds: f64) -> String {
    match rounded(digits, seconds) {
        seconds @ ..1e-3 => format!("{} µs", rounded(digits, seconds * 1e6)),
        seconds @ ..1.0 => format!("{} ms", rounded(digits, seconds * 1e3)),
        seconds => format!("{seconds} s"),
    }
}

pub fn rounded(digits: usize, value: f64) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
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
        seconds_of(kernel.measured_seconds().is_some(), total)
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
    bare_time(estimate).0
        + if estimate.grid.is_some() {
            ""
        } else {
            " cycles a block"
        }
}

/// The same with no words for cycles, and the highest figure in it.
pub fn bare_time(estimate: &Estimate) -> (String, f64) {
    let text = |time: f64| match estimate.grid {
        Some(_) => seconds(time),
        None => amount(time, "").trim_end().into(),
    };
    match estimate.range(Timing::time) {
        [least, most] if Pace::of(most / least) != Pace::Same && text(least) != text(most) => {
            (format!("{} to {}", text(least), text(most)), most)
        }
        _ => (text(estimate.timing.time()), estimate.timing.time()),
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

/// Its message, with its saving and what it rests on.
pub fn weighed(slowdown: &Slowdown) -> String {
    let assumed = String::from_iter(slowdown.assumed.iter().map(|why| format!("; {why}")));
    format!("{} ({}{assumed})", slowdown.message, worth(slowdown))
}

pub fn worth(slowdown: &Slowdown) -> String {
    match slowdown.share_alone {
        Some(share) => format!(
            "a full GPU hides it, but a cure would save {} for a small grid; --grid gives yours",
            percent(share)
        ),
        None => format!(
            "a cure would save {} of the estimate",
            percent(slowdown.share)
        ),
    }
}

/// The advice that no trial has settled.
pub fn untried(slowdown: &Slowdown) -> Option<String> {
    Some(Advice::joined(&slowdown.advice)).filter(|advice| !advice.is_empty())
}

pub fn slowdown(slowdown: &Slowdown) -> [Span; 2] {
    let kind = Span::styled(format!("{}:", slowdown.kind.key()), CAUTION);
    let text = format!(" {}{}", line_prefix(slowdown), weighed(slowdown));
    [kind, text.into()]
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn amount(value: f64, unit: &str) -> String {
    let (prefixes, value) = (["", "k", "M", "G", "T", "P"], rounded(2, value));
    let step = ((value.max(1.0).log10() / 3.0) as usize).min(prefixes.len() - 1);
    format!(
        "{} {}{unit}",
        rounded(2, value / 1000f64.powi(step as i32)),
        prefixes[step]
    )
}

fn roofline(estimate: &Estimate, Detail { roofline, .. }: &Detail) -> Vec<String> {
    let scope = if estimate.grid.is_some() {
        "in all"
    } else {
        "a block"
    };
    let mut lines = vec![format!(
        "traffic {scope}: {} past the L2, where it must move {}",
        amount(roofline.bytes, "B"),
        amount(roofline.least_bytes, "B"),
    )];
    let rates = Vec::from_iter(
        roofline
            .hit_rates
            .iter()
            .map(|(cache, rate)| format!("{} in {}", percent(*rate), cache.words())),
    );
    lines.extend((!rates.is_empty()).then(|| format!("hits: {}", rates.join(", "))));
    lines.extend((roofline.flops > 0.0).then(|| {
        let share = percent(roofline.flops_per_second / roofline.peak_flops_per_second);
        format!(
            "arithmetic {scope}: {}, at {share} of the peak",
            amount(roofline.flops, "FLOP")
        )
    }));
    lines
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
            let advice =
                String::from_iter(untried(found).map(|advice| format!(" Untried: {advice}.")));
            format!("{}: {}.{advice}", found.kind.key(), found.message)
        });
        let (text, notes) = (source_line(sources, file, line), Vec::from_iter(notes));
        json!([file, line, marks.share, marks.vgpr, text, notes])
    }));
    if !rows.is_empty() {
        page.figure(json!({ "source": rows }));
    }
}
