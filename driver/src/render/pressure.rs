//! `registers` for people: the source with its live registers, and what holds them at the peak.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::View;
use super::estimate::place;
use super::page::{Block, Page, Span};
use super::snippet::{Sources, source_line};
use super::style::{BOLD, CAUTION, DIM};
use crate::model::pressure::{Held, Holder, HolderKind, Line, Position, Pressure};
use crate::model::triage::Trouble;
use crate::model::{Kernel, Location, Report};
use crate::text::count;

const BAR_WIDTH: u32 = 24;
/// Of more kernels than this, those nearest to a step are shown in full.
const MAX_KERNELS: usize = 5;
const MAX_HOLDERS: usize = 8;
/// Of more lines than this, the highest are shown.
const MAX_LINES: usize = 80;
const MAX_SOURCE_WIDTH: usize = 100;
/// Gaps of up to so many lines without code are shown too.
const MAX_GAP: u32 = 2;

pub fn page(report: &Report<Held>, view: &View) -> Page {
    let (mut page, mut kernels) = (Page::default(), Vec::from_iter(&report.kernels));
    let others = kernels.len().saturating_sub(MAX_KERNELS);
    if others > 0 {
        kernels.sort_by_key(|held| held.kernel.distance_to_step().unwrap_or(u32::MAX));
    }
    for held in kernels.iter().take(MAX_KERNELS) {
        page.kernel(|page| of_kernel(page, held, &report.sources));
        page.gap();
    }
    if others > 0 {
        let others = count(others, "more kernel");
        let more = format!(
            "These are the nearest to more waves. --kernel shows any of {others}, and --format json all."
        );
        page.listing(|page| page.line([more.into()]));
    }
    if let Some(worst) = report
        .measured()
        .min_by_key(|kernel| kernel.severity())
        .filter(|worst| worst.trouble() < Trouble::Unknown)
    {
        view.suggest(&mut page, worst, report.measured());
    }
    let legend = "A register is live while it holds a value that is still needed. Figures are static counts.";
    page.line([Span::styled(legend, DIM)]);
    page.incomplete(&report.errors);
    page
}

pub fn of_kernel(page: &mut Page, Held { kernel, pressure }: &Held, sources: &Sources) {
    let allocated = kernel.figures.vgpr.unwrap_or(0);
    let waves = kernel
        .figures
        .occupancy
        .map(|waves| format!(", {}", count(waves, "wave")));
    let waves = waves.unwrap_or_default();
    page.heading(kernel, &format!(": {allocated} VGPRs{waves}"));
    if let Some(step) = next_step(kernel) {
        page.item([Span::styled(step, CAUTION)]);
    }
    page.item([peak(pressure).into()]);
    if pressure.peak_chain.len() > 1 {
        let chain = Vec::from_iter(pressure.peak_chain.iter().map(place));
        page.aside(chain.join(", inlined at "));
    }
    for why in &pressure.estimated_because {
        let caution = format!("This is an estimate: {why}.");
        page.item([Span::styled(caution, CAUTION)]);
    }
    page.gap();
    let (bar, mut drawn) = (Bar::new(kernel, pressure), Page::default());
    drawn.aside(match pressure.lines.is_empty() {
        true => format!("{:>17} live VGPRs", "place"),
        false => " line live VGPRs".into(),
    });
    source(&mut drawn, pressure, sources, &bar);
    for stretch in &pressure.stretches {
        let label = format!("{:>17}", position(stretch));
        drawn.item(bar.row(label, Some(stretch.vgpr), &stretch.text));
    }
    page.0.push(Block::Verbatim(drawn.text()));
    if pressure.lines.is_empty() {
        page.aside("There are no line tables. For source lines, build with -gline-tables-only and link, or give the source.");
    }
    if let Some((vgprs, waves)) = bar.step {
        let waves = count(waves, "wave");
        page.aside(format!("┊ is {vgprs} VGPRs, the most for {waves}"));
    }
    page.gap();
    page.item([Span::styled("At the peak:", BOLD)]);
    holders(page, pressure, MAX_HOLDERS);
    the_rest(page, pressure, allocated);
    scratch(page, pressure);
    lds(page, kernel, pressure);
}

fn holders(page: &mut Page, pressure: &Pressure, most: usize) {
    for holder in pressure.holders.iter().take(most) {
        page.item([format!("{:>5} {}", holder.vgpr, held(holder, pressure)).into()]);
    }
}

/// Small groups add up, so they are gathered by the line that makes them.
fn the_rest(page: &mut Page, pressure: &Pressure, allocated: u32) {
    let mut by_line = BTreeMap::<_, u32>::new();
    for holder in pressure.holders.iter().skip(MAX_HOLDERS) {
        *by_line.entry(holder.produced.as_ref()).or_default() += holder.vgpr;
    }
    let (mut by_line, mut rows, mut small) = (Vec::from_iter(by_line), Vec::new(), 0);
    by_line.sort_by_key(|&(_, vgpr)| Reverse(vgpr));
    for (produced, vgpr) in by_line {
        match produced.filter(|_| vgpr > 2 && rows.len() < MAX_HOLDERS) {
            Some(line) => rows.push((vgpr, format!("more from {}", place(line)))),
            None => small += vgpr,
        }
    }
    let idle = "allocated but not live, as in gaps between aligned groups of registers";
    rows.push((small, "in smaller groups".into()));
    rows.push((allocated.saturating_sub(pressure.peak_vgpr), idle.into()));
    for (amount, what) in rows.into_iter().filter(|&(amount, _)| amount > 0) {
        page.item([format!("{amount:>5} {what}").into()]);
    }
}

/// For `explain`: the peak and its three largest holders, or the same of LDS where that is the limit.
pub fn in_brief(page: &mut Page, kernel: &Kernel, pressure: &Pressure) {
    let (step, _) = kernel.next_step().unwrap_or_default();
    if step.lds_bytes == 0 || step.vgpr + step.sgpr > 0 || kernel.figures.has_spills() {
        page.item([peak(pressure).into()]);
        holders(page, pressure, 3);
    }
    if step.lds_bytes > 0 {
        for variable in pressure.lds_variables.iter().take(3) {
            page.item([format!("LDS: {} B in `{}`", variable.bytes, variable.name).into()]);
        }
    }
    scratch(page, pressure);
}

/// Such as "give up 1 VGPR for 5 waves".
pub fn next_step(kernel: &Kernel) -> Option<String> {
    let (step, waves) = kernel.next_step()?;
    let parts = [
        (step.vgpr > 0).then(|| count(step.vgpr, "VGPR")),
        (step.sgpr > 0).then(|| count(step.sgpr, "SGPR")),
        (step.lds_bytes > 0).then(|| format!("{} B of LDS", step.lds_bytes)),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten()).join(" and ");
    Some(format!("give up {parts} for {}", count(waves, "wave")))
}

fn peak(pressure: &Pressure) -> String {
    let at = pressure.peak.as_ref().map(place);
    let at = at.unwrap_or(position(&pressure.peak_instruction));
    let agprs = match pressure.peak_agpr {
        0 => String::new(),
        agprs => format!(" ({agprs} of them AGPRs)"),
    };
    let (vgprs, sgprs) = (pressure.peak_vgpr, pressure.peak_sgpr);
    format!("peak: {vgprs} live{agprs} at {at}; at most {sgprs} SGPRs")
}

fn scratch(page: &mut Page, pressure: &Pressure) {
    let lines = Vec::from_iter(pressure.scratch_lines.iter().take(3).map(|line| {
        let (loads, stores) = (count(line.loads, "load"), count(line.stores, "store"));
        format!("{} ({loads}, {stores})", place(&line.location))
    }));
    if !lines.is_empty() {
        page.item([format!("scratch is used at {}", lines.join(", ")).into()]);
    }
}

fn position(position: &Position) -> String {
    match position.address {
        Some(address) => format!("{address:#x}"),
        None => format!("instruction {}", position.index),
    }
}

/// What follows a holder's count.
fn held(holder: &Holder, pressure: &Pressure) -> String {
    let line = |at: &Location| match &pressure.peak {
        Some(peak) if peak.file == at.file => format!("line {}", at.line),
        _ => place(at),
    };
    let names = match &holder.variables[..] {
        [] => String::new(),
        names => format!(" (`{}`)", names.join("`, `")),
    };
    let (produced, needed) = (holder.produced.iter(), holder.last_needed.iter());
    let from = String::from_iter(produced.map(|at| format!("from {}{names}, ", line(at))));
    let until = String::from_iter(needed.map(|at| format!(" until {}", line(at))));
    match holder.kind {
        HolderKind::Value if until.is_empty() => format!("{from}made near the peak"),
        HolderKind::Value if holder.produced == holder.last_needed => {
            format!("{from}needed only there")
        }
        HolderKind::Value => format!("{from}needed{until}"),
        HolderKind::AcrossLoop => format!("{from}held across the loop{until}"),
        HolderKind::Hoisted => {
            format!("{from}hoisted out of the loop by the compiler, and held{until}")
        }
        HolderKind::Given => format!("for the thread's index, held{until}"),
        HolderKind::Callee => format!("{from}inside the function that is called"),
    }
}

fn source(page: &mut Page, pressure: &Pressure, sources: &Sources, bar: &Bar) {
    let mut shown = Vec::from_iter(&pressure.lines);
    let is_peak =
        |line: &Line| (pressure.peak.iter()).any(|at| at.file == line.file && at.line == line.line);
    shown.sort_by_key(|line| Reverse((is_peak(line), line.vgpr)));
    let mut files: BTreeMap<(bool, &str), BTreeMap<u32, u32>> = BTreeMap::new();
    for line in shown.iter().take(MAX_LINES) {
        let is_other = pressure.peak.iter().any(|peak| peak.file != line.file);
        let of_file = files.entry((is_other, &line.file)).or_default();
        of_file.insert(line.line, line.vgpr);
    }
    for ((_, file), lines) in files {
        let is_here = sources.contains_key(file);
        let missing = (!is_here).then_some(" (the file is not here)");
        page.aside(format!("{file}{}", missing.unwrap_or_default()));
        let mut next = lines.keys().next().copied().unwrap_or(0);
        for &last in lines.keys() {
            let is_far = last - next > MAX_GAP;
            if is_far {
                page.aside("    …");
            }
            for number in if is_far || !is_here { last } else { next }..=last {
                let code = source_line(sources, file, number).replace('\t', "  ");
                let code = String::from_iter(code.chars().take(MAX_SOURCE_WIDTH));
                page.item(bar.row(format!("{number:>5}"), lines.get(&number).copied(), &code));
            }
            next = last + 1;
        }
    }
    if shown.len() > MAX_LINES {
        let lines = count(shown.len() - MAX_LINES, "line");
        page.aside(format!("{lines} with fewer live are left out."));
    }
}

fn lds(page: &mut Page, kernel: &Kernel, pressure: &Pressure) {
    let fixed = kernel.static_lds_bytes();
    let total = kernel.figures.lds_bytes.unwrap_or(fixed);
    if total == 0 {
        return;
    }
    page.gap();
    page.item([Span::styled(format!("LDS: {total} B for each block"), BOLD)]);
    let variables = &pressure.lds_variables;
    let rest = fixed.saturating_sub(variables.iter().map(|variable| variable.bytes).sum());
    let rest_is = match variables.len() as u32 {
        0 if kernel.size.is_none() => {
            "in variables, which built code does not name: give the source"
        }
        many if rest < 16 * many => "of padding",
        _ => "of padding, or of private arrays that the compiler moved here",
    };
    let named = variables
        .iter()
        .map(|variable| (variable.bytes, format!("`{}`", variable.name)));
    let others = [
        (rest, rest_is.to_owned()),
        (total.saturating_sub(fixed), "given at the launch".into()),
    ];
    for (bytes, what) in named.chain(others).filter(|&(bytes, _)| bytes > 0) {
        page.item([format!("{bytes:>7} B {what}").into()]);
    }
}

/// Draws counts to one scale, with the next occupancy step as a line down the page.
struct Bar {
    full: u32,
    peak: u32,
    /// The VGPRs that it allows, and its waves.
    step: Option<(u32, u32)>,
}

impl Bar {
    fn new(kernel: &Kernel, pressure: &Pressure) -> Bar {
        let full = kernel
            .figures
            .vgpr
            .unwrap_or(0)
            .max(pressure.peak_vgpr)
            .max(1);
        let step = kernel.next_step().filter(|(step, _)| step.vgpr > 0);
        Bar {
            full,
            peak: pressure.peak_vgpr,
            step: step.map(|(step, waves)| (full.saturating_sub(step.vgpr), waves)),
        }
    }

    fn row(&self, label: String, live: Option<u32>, text: &str) -> Vec<Span> {
        let cells = |vgprs: u32| (vgprs * BAR_WIDTH).div_ceil(self.full);
        let (vgprs, allowed) = (live.unwrap_or(0), self.step.map(|step| step.0));
        let mark = allowed.map(|allowed| (allowed * BAR_WIDTH / self.full).min(BAR_WIDTH - 1));
        let is_over = allowed.is_some_and(|allowed| vgprs > allowed);
        let filled = match mark {
            Some(mark) if is_over => cells(vgprs).max(mark + 1),
            Some(mark) => cells(vgprs).min(mark),
            None => cells(vgprs),
        };
        let mut bar =
            Vec::from_iter((0..BAR_WIDTH).map(|cell| if cell < filled { '█' } else { ' ' }));
        mark.into_iter()
            .for_each(|mark| bar.insert(mark as usize, '┊'));
        let is_peak = live == Some(self.peak);
        let number = live.map_or(String::new(), |live| live.to_string());
        let style = if is_over {
            CAUTION
        } else {
            anstyle::Style::new()
        };
        vec![
            Span::styled(label, DIM),
            Span::styled(format!(" {number:>4} {}", String::from_iter(bar)), style),
            Span::styled(if is_peak { " ◀ peak " } else { "        " }, BOLD),
            text.trim_end().into(),
        ]
    }
}
