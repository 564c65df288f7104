//! `estimate` for people: what bounds each kernel, and where its time goes.

use serde_json::json;

use super::View;
use super::page::{Align, Block, Page, Span, Table};
use super::report::incomplete;
use super::snippet::Sources;
use super::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::judge::Pace;
use crate::model::timing::{Bound, Detail, Estimate, Mix};
use crate::model::{Kernel, Location, Report, Slowdown, Timing};
use crate::text::count;

const MAX_KERNELS: usize = 10;
const MAX_LINES: usize = 6;
const MAX_SOURCE_WIDTH: usize = 90;
pub const MAX_SLOWDOWNS: usize = 3;
pub const LEGEND: &str =
    "Times are estimates from a model, and not measurements. docs/estimate.md gives its error.";

pub fn page(report: &Report, view: &View) -> Page {
    let (mut page, kernels) = (Page::default(), view.kernels(report));
    let most = view.top.unwrap_or(MAX_KERNELS);
    for kernel in kernels.iter().take(most) {
        page.kernel(|page| of_kernel(page, kernel, &report.sources));
        page.gap();
    }
    if report.kernels.len() > most {
        let rest = count(report.kernels.len() - most, "more kernel");
        page.listing(|page| {
            page.line([format!("--kernel shows any of {rest}, and --format json all.").into()])
        });
    }
    let lacking = without_estimate(&report.kernels);
    if lacking > 0 {
        page.line([Span::styled(
            format!("There is no estimate for {}.", count(lacking, "kernel")),
            CAUTION,
        )]);
    }
    page.line([Span::styled(LEGEND, DIM)]);
    incomplete(&mut page, &report.errors);
    page
}

pub fn of_kernel(page: &mut Page, kernel: &Kernel, sources: &Sources) {
    let timing = kernel.timing().unwrap_or_default();
    page.line([
        Span::styled(format!("`{}`", kernel.title()), BOLD),
        format!(" ({}, {})", kernel.file, kernel.target).into(),
    ]);
    page.item([Span::styled(verdict(&timing), BOLD)]);
    let Some((estimate, detail)) = timing.estimate.as_ref().zip(timing.detail.as_deref()) else {
        return;
    };
    if let Some(ratio) = timing
        .time_ratio
        .filter(|&ratio| Pace::of(ratio) != Pace::Same)
    {
        page.item([
            "with wavefit's passes, against stock: ".into(),
            self::ratio(ratio),
        ]);
    }
    let busy = detail.busy.iter().filter(|each| *each.1 >= 0.1);
    let busy =
        Vec::from_iter(busy.map(|(part, share)| format!("{} {}", part.words(), percent(*share))));
    if !busy.is_empty() {
        page.item([format!("busy: {}", busy.join(", ")).into()]);
    }
    page.item([roofline(estimate, detail).into()]);
    figures(page, kernel, sources);
    if !detail.lines.is_empty() {
        let row = |each: &crate::model::timing::LineTime| {
            let text = sources
                .get(&each.file)
                .and_then(|text| text.lines().nth(each.line as usize - 1));
            let text = String::from_iter(
                text.unwrap_or_default()
                    .trim()
                    .replace('\t', " ")
                    .chars()
                    .take(MAX_SOURCE_WIDTH),
            );
            vec![
                percent(each.share).into(),
                Span::name(format!("{}:{}", each.file, each.line)),
                text.into(),
            ]
        };
        let rows = detail
            .lines
            .iter()
            .take(MAX_LINES)
            .filter(|each| each.share >= 0.01)
            .map(row)
            .collect();
        page.table(Table {
            columns: vec![
                ("time", Align::Right),
                ("line", Align::Left),
                ("", Align::Left),
            ],
            rows,
        });
    }
    if let Some(hottest) = &detail.hottest_loop {
        let at = hottest
            .location
            .as_ref()
            .map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
        page.item([format!(
            "The hottest loop{at} takes {} of the time. In each of {:.0} turns, a wave has:",
            percent(hottest.share),
            hottest.turns
        )
        .into()]);
        mix(hottest)
            .into_iter()
            .for_each(|line| page.item([format!("  {line}").into()]));
    }
    for each in timing.notable_slowdowns().take(MAX_SLOWDOWNS) {
        page.item([
            Span::styled(format!("{}:", each.kind.key()), CAUTION),
            format!(" {}", slowdown(each)).into(),
        ]);
    }
    assumptions(page, &timing);
}

pub fn assumptions(page: &mut Page, timing: &Timing) {
    for assumption in timing.detail.iter().flat_map(|detail| &detail.assumptions) {
        page.item([Span::styled(format!("assumed: {assumption}"), DIM)]);
    }
}

/// What bounds it, and so whether more waves would help.
pub fn verdict(timing: &Timing) -> String {
    let Some(estimate) = &timing.estimate else {
        return format!(
            "There is no estimate of its time: {}.",
            timing
                .no_estimate
                .as_deref()
                .unwrap_or("it was not analysed")
        );
    };
    let waves = match timing.detail.as_ref().map(|detail| detail.with_most_waves) {
        None => String::new(),
        _ if estimate.bound == Bound::Grid => ", so more or smaller blocks would help".into(),
        Some(ratio) if Pace::of(ratio) == Pace::Faster => format!(
            "; the most waves that fit would take up to {} off",
            percent(1.0 - ratio)
        ),
        Some(_) => "; more waves would not help".into(),
    };
    format!(
        "Estimated {} on {}, bound by {}{waves}.",
        time(estimate),
        estimate.gpu,
        estimate.bound.words()
    )
}

pub fn time(estimate: &Estimate) -> String {
    match estimate.seconds {
        Some(seconds @ ..1e-3) => format!("{:.1} µs", seconds * 1e6),
        Some(seconds @ ..1.0) => format!("{:.2} ms", seconds * 1e3),
        Some(seconds) => format!("{seconds:.2} s"),
        None => format!("{} cycles a block", amount(estimate.cycles, "").trim_end()),
    }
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

pub(super) fn without_estimate(kernels: &[Kernel]) -> usize {
    let lacks = |kernel: &&Kernel| kernel.timing().is_none_or(|own| own.estimate.is_none());
    kernels.iter().filter(lacks).count()
}

pub(super) fn line_prefix(location: Option<&Location>) -> String {
    location.map_or(String::new(), |at| format!("{}:{}: ", at.file, at.line))
}

pub fn slowdown(each: &Slowdown) -> String {
    let at = line_prefix(each.location.as_ref());
    let assumed = each
        .assumed
        .as_ref()
        .map_or(String::new(), |why| format!("; {why}"));
    format!(
        "{at}{} ({} of the estimate{assumed})",
        each.message,
        percent(each.share)
    )
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn amount(value: f64, unit: &str) -> String {
    let prefixes = ["", "k", "M", "G", "T", "P"];
    let step = ((value.max(1.0).log10() / 3.0) as usize).min(prefixes.len() - 1);
    format!(
        "{:.*} {}{unit}",
        usize::from(step > 0),
        value / 1000f64.powi(step as i32),
        prefixes[step]
    )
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
    let number = |value: f64| format!("{}", (value * 10.0).round() / 10.0);
    let kinds = Vec::from_iter(
        mix.instructions
            .iter()
            .map(|(kind, count)| format!("{} {kind}", number(*count))),
    );
    let accesses = mix.accesses.iter().map(|each| {
        format!(
            "{} {} {} of {} B",
            number(each.count),
            each.memory,
            each.direction,
            each.bytes
        )
    });
    let counts = [
        mix.round_trips,
        mix.register_moves,
        mix.agpr_moves,
        mix.scratch_accesses,
    ]
    .map(number);
    let mut lines = vec![format!("instructions: {}", kinds.join(", "))];
    lines.extend(
        (!mix.accesses.is_empty())
            .then(|| format!("accesses: {}", Vec::from_iter(accesses).join(", "))),
    );
    lines.push(format!(
        "round trips to memory: {}; register moves: {} ({} with AGPRs); scratch accesses: {}",
        counts[0], counts[1], counts[2], counts[3]
    ));
    lines
}

/// The roofline, and the source with its time, its registers and its slowdowns.
pub fn figures(page: &mut Page, kernel: &Kernel, sources: &Sources) {
    let timing = kernel.timing().unwrap_or_default();
    let mut lines = std::collections::BTreeMap::<_, (Option<f64>, Option<u32>)>::new();
    for detail in timing.detail.iter() {
        page.0.extend(
            (detail.roofline.flops > 0.0)
                .then(|| Block::Figure(json!({ "roofline": detail.roofline }))),
        );
        detail.lines.iter().for_each(|each| {
            lines.entry((&each.file, each.line)).or_default().0 = Some(each.share)
        });
    }
    for each in kernel.pressure.iter().flat_map(|held| &held.lines) {
        lines.entry((&each.file, each.line)).or_default().1 = Some(each.vgpr);
    }
    let row = |((file, line), (share, vgpr)): ((&String, u32), _)| {
        let is_here = |each: &&Slowdown| {
            each.location
                .as_ref()
                .is_some_and(|at| (&at.file, at.line) == (file, line))
        };
        let notes = timing.notable_slowdowns().filter(is_here).map(|each| {
            format!(
                "{}: {}. Try: {}.",
                each.kind.key(),
                each.message,
                each.advice
            )
        });
        let text = sources
            .get(file)
            .and_then(|text| text.lines().nth(line as usize - 1));
        json!([
            file,
            line,
            share,
            vgpr,
            text.unwrap_or_default(),
            Vec::from_iter(notes)
        ])
    };
    page.0.extend(
        (!lines.is_empty()).then(|| {
            Block::Figure(json!({ "source": Vec::from_iter(lines.into_iter().map(row)) }))
        }),
    );
}
