//! `explain` for people: for each kernel in trouble, its figures, its causes and its remedies.

use annotate_snippets::Level;

use super::page::{Block, Page, Span};
use super::report::incomplete;
use super::snippet::{Diagnostic, Mark, Sources};
use super::style::{BOLD, DIM};
use super::{estimate, pressure};
use crate::model::explanation::{
    Attempt, Cause, CauseKind, Change, Explanation, Obstacle, Outcome, Remedy, RemedyKind, Traffic,
};
use crate::model::{Figure, Kernel, Location, Report, Resource, Slowdown};
use crate::text::count;

/// The heading of what a callee's frame holds.
const PART: &str = "of which";

pub fn page(report: &Report) -> Page {
    let (mut page, mut troubled) = (Page::default(), 0);
    for kernel in report
        .kernels
        .iter()
        .filter(|each| each.explanation.is_some() && each.has_something_to_explain())
    {
        troubled += 1;
        page.kernel(|page| of_kernel(page, kernel, &report.sources));
        page.gap();
    }
    page.0.extend(totals(report, troubled).0);
    page
}

pub fn of_kernel(page: &mut Page, kernel: &Kernel, sources: &Sources) {
    let (Some(explanation), timing) = (&kernel.explanation, kernel.timing().unwrap_or_default())
    else {
        return;
    };
    page.0.extend(heading(kernel, explanation).0);
    estimate::assumptions(page, &timing);
    estimate::figures(page, kernel, sources);
    let causes = explanation.causes.iter().flat_map(|cause| {
        let parts = cause.parts.iter().map(|part| {
            let text = describe_cause(part, PART).render(sources);
            text.lines().map(|line| format!("    {line}\n")).collect()
        });
        [describe_cause(cause, "cause").render(sources)]
            .into_iter()
            .chain(parts)
    });
    let slowdowns = timing
        .notable_slowdowns()
        .take(estimate::MAX_SLOWDOWNS)
        .map(|each| describe_slowdown(each).render(sources));
    let remedies = explanation
        .remedies
        .iter()
        .map(|remedy| describe_remedy(kernel, remedy).render(sources));
    let mut is_apart = true;
    for rendered in causes.chain(slowdowns).chain(remedies) {
        // One-liners stand together.
        let is_long = rendered.lines().count() > 1;
        if std::mem::replace(&mut is_apart, is_long) || is_long {
            page.gap();
        }
        page.0.push(Block::Verbatim(rendered));
    }
    let leftovers = leftovers(explanation);
    if !leftovers.0.is_empty() && (!kernel.causes().is_empty() || kernel.pressure.is_some()) {
        page.gap();
        page.0.extend(leftovers.0);
    }
}

fn describe_slowdown(each: &Slowdown) -> Diagnostic<'_> {
    let label = format!("{} of the estimate", estimate::percent(each.share));
    let mark = |location| Mark {
        location,
        word: None,
        label: label.clone(),
        is_primary: true,
    };
    let mut notes = vec![("untried", each.advice.clone())];
    notes.extend(each.location.is_none().then(|| ("share", label.clone())));
    notes.extend(each.assumed.clone().map(|why| ("assumed", why)));
    Diagnostic {
        level: Level::WARNING.with_name("slowdown"),
        title: format!("{}: {}", each.kind.key(), each.message),
        marks: each.location.iter().map(mark).collect(),
        notes,
    }
}

/// What is wrong with a kernel, in a few words.
pub fn trouble(kernel: &Kernel) -> String {
    let figures = &kernel.figures;
    let bytes = figures.scratch_bytes.unwrap_or(0);
    let has_lds_array = kernel
        .causes()
        .iter()
        .any(|cause| cause.lds_bytes.is_some());
    if figures.dynamic_stack == Some(true) {
        format!("uses at least {bytes} B of scratch per thread")
    } else if bytes > 0 {
        format!("uses {bytes} B of scratch per thread")
    } else if has_lds_array {
        "uses no scratch, but keeps private data in LDS".into()
    } else if kernel.causes().is_empty() && kernel.pressure.is_none() {
        "is slower than it need be".into()
    } else if kernel.causes().is_empty() {
        "runs below full occupancy".into()
    } else {
        "uses no scratch, but spills registers".into()
    }
}

fn heading(kernel: &Kernel, explanation: &Explanation) -> Page {
    let mut page = Page::default();
    page.line([
        Span::styled(format!("`{}` {}", kernel.title(), trouble(kernel)), BOLD),
        format!(" ({}, {})", kernel.file, kernel.target).into(),
    ]);
    let timing = kernel.timing().unwrap_or_default();
    if timing.estimate.is_some() || timing.no_estimate.is_some() {
        page.item([estimate::verdict(&timing).into()]);
    }
    let show = |figure: Figure| figure.show(kernel.figures.get(figure));
    let registers = match &explanation.register_cap {
        Some(cap) => format!("{} of {}", show(Figure::Vgpr), cap.message),
        None => format!("{} VGPRs", show(Figure::Vgpr)),
    };
    page.item([format!("registers: {registers}").into()]);
    let limited = kernel
        .occupancy_limit
        .as_ref()
        .map_or(String::new(), |limit| {
            let names = limit.limited_by.iter().map(|resource| match resource {
                Resource::Vgpr => "VGPRs",
                Resource::Sgpr => "SGPRs",
                Resource::Lds => "LDS",
                Resource::WorkgroupSize => "the size of a block",
            });
            match names.collect::<Vec<_>>().join(" and ") {
                names if names.is_empty() => ", the most there can be".into(),
                names => format!(", limited by {names}"),
            }
        });
    let waves = show(Figure::Occupancy);
    let at = kernel
        .block_size
        .map_or(String::new(), |size| match kernel.is_best_case() {
            true => format!(" at best, with blocks of {size} threads"),
            false => format!(" with blocks of {size} threads"),
        });
    page.item([match kernel.why_it_cannot_launch() {
        Some(why) => format!("occupancy: 0, so it cannot launch: {why}").into(),
        None => format!("occupancy: {waves} waves per SIMD{at}{limited}").into(),
    }]);
    if let Some(held) = &kernel.pressure {
        let step = pressure::next_step(kernel).filter(|_| !kernel.figures.uses_scratch());
        step.into_iter()
            .for_each(|step| page.item([format!("next step: {step}").into()]));
        // An array in memory is no matter of pressure.
        if kernel.causes().is_empty() || kernel.figures.has_spills() {
            pressure::in_brief(&mut page, kernel, held);
        }
    }
    page
}

fn describe_cause<'a>(cause: &'a Cause, heading: &'static str) -> Diagnostic<'a> {
    let is_variable = cause.kept_by.is_some();
    let word = cause.name.as_deref().filter(|_| is_variable);
    let mut marks = Vec::new();
    let mut mark = |location: &'a Option<_>, label: &str, is_primary| {
        marks.extend(location.iter().map(|location| Mark {
            location,
            word,
            label: label.to_owned(),
            is_primary,
        }));
    };
    let mut notes = Vec::new();
    if let Some(used) = &cause.kept_by {
        let line = |at: &'a Option<Location>| at.as_ref().map(|at| (&at.file, at.line));
        let is_known = used.reason != Obstacle::Unknown;
        if !is_known || line(&used.location) != line(&cause.location) {
            mark(&cause.location, "declared here", !is_known);
        }
        if is_known {
            mark(&used.location, "because of this use", true);
        }
        if is_known && used.location.is_none() {
            notes.push(("use", used.instruction.clone()));
        }
    } else if cause.location.is_some() {
        let label = match (cause.kind, cause.in_loop) {
            (CauseKind::DynamicStack, _) => "here",
            (_, Some(true)) => "called here, inside a loop",
            _ => "called here",
        };
        mark(&cause.location, label, true);
    } else if let Some(traffic) = cause.traffic.as_ref().filter(|t| t.in_loops > 0) {
        mark(&traffic.location, "accessed here, inside a loop", true);
    }
    let matters = |traffic: &&Traffic| is_variable || traffic.in_loops > 0 || heading != PART;
    notes.extend((cause.traffic.iter().filter(matters)).map(|t| ("traffic", traffic(t))));
    Diagnostic {
        level: Level::WARNING.with_name(heading),
        title: cause_title(cause),
        marks,
        notes,
    }
}

pub fn cause_title(cause: &Cause) -> String {
    match (cause.bytes, cause.estimated) {
        (0, _) => cause.message.clone(),
        (bytes, false) => format!("{bytes} B: {}", cause.message),
        (bytes, true) => format!("about {bytes} B: {}", cause.message),
    }
}

fn traffic(traffic: &Traffic) -> String {
    let loads = count(traffic.loads as usize, "load");
    let stores = count(traffic.stores as usize, "store");
    match traffic.in_loops {
        0 => format!("{loads} and {stores}, none inside a loop"),
        in_loops => format!("{loads} and {stores}, {in_loops} of them inside a loop"),
    }
}

fn describe_remedy<'a>(kernel: &Kernel, remedy: &'a Remedy) -> Diagnostic<'a> {
    let mut marks = Vec::new();
    for change in &remedy.changes {
        for site in &change.sites {
            // A function's name, without its scope and its template arguments.
            let name = site
                .name
                .as_deref()
                .and_then(|name| name.split('<').next()?.rsplit("::").next());
            marks.extend(site.location.iter().map(|location| {
                Mark {
                    location,
                    word: name,
                    label: match change.kind {
                        RemedyKind::Unroll if change.value == Some(1) => "keep this loop",
                        RemedyKind::Combination => "mark this pointer",
                        RemedyKind::Unroll => "unroll this loop",
                        RemedyKind::Inline => "inline this function",
                        RemedyKind::DropVolatile => "drop `volatile` from this",
                        _ => "annotate this kernel",
                    }
                    .into(),
                    is_primary: true,
                }
            }));
        }
    }
    Diagnostic {
        level: Level::HELP.with_name("remedy"),
        title: remedy.message.clone(),
        marks,
        notes: remedy_notes(kernel, remedy),
    }
}

/// What to write, what was measured, what it costs and what to be sure of.
pub fn remedy_notes(kernel: &Kernel, remedy: &Remedy) -> Vec<(&'static str, String)> {
    let is_opencl = kernel.file.ends_with(".cl");
    let changes = remedy.changes.iter();
    let mut notes: Vec<_> = changes
        .flat_map(|change| instructions(change, is_opencl))
        .collect();
    let figures = [
        (Figure::ScratchBytes, "scratch", " B"),
        (Figure::DynamicStack, "dynamic stack", ""),
        (Figure::LdsBytes, "LDS", " B"),
        (Figure::VgprSpills, "VGPR spills", ""),
        (Figure::SgprSpills, "SGPR spills", ""),
        (Figure::Vgpr, "VGPRs", ""),
        (Figure::Occupancy, "waves", ""),
    ];
    let changed = figures.into_iter().filter_map(|(figure, name, unit)| {
        let (old, new) = (kernel.figures.get(figure), remedy.after.get(figure));
        (old != new).then(|| format!("{name} {}{unit}", figure.change(old, new)))
    });
    let changed = Vec::from_iter(changed);
    notes.extend((!changed.is_empty()).then(|| ("measured", changed.join(", "))));
    let timing = kernel.timing().unwrap_or_default();
    if let Some((after, ratio)) = timing
        .after_remedies
        .get(&remedy.message)
        .and_then(|after| Some((after, after.time_ratio?)))
    {
        let trips = timing
            .round_trips()
            .zip(after.round_trips())
            .filter(|(old, new)| old != new);
        let trips = trips.map_or(String::new(), |(old, new)| {
            format!(", with round trips to memory {old:.0} → {new:.0}")
        });
        notes.push(("estimated", format!("{ratio:.2} times the time{trips}")));
    }
    notes.extend(remedy.costs.iter().map(|cost| ("cost", cost.clone())));
    let promises = remedy.changes.iter().flat_map(|change| &change.be_sure);
    notes.extend(promises.map(|promise| ("be sure", promise.clone())));
    notes
}

fn instructions(change: &Change, is_opencl: bool) -> Vec<(&'static str, String)> {
    let (Some(hip), Some(opencl)) = (&change.hip, &change.opencl) else {
        let removal = |word| {
            (
                "delete",
                format!("`{word}` from each variable's declaration"),
            )
        };
        return change.remove.map(removal).into_iter().collect();
    };
    let place = match change.kind {
        _ if hip.starts_with("wavefit cc") => {
            return vec![("put before the compiler", hip.clone())];
        }
        RemedyKind::Passes | RemedyKind::Gate => return vec![("add to clang", hip.clone())],
        RemedyKind::Tuning => {
            return vec![(
                "run",
                format!("`{hip}` on this input, and build with the file that it writes"),
            )];
        }
        RemedyKind::Unroll => "above the loop, in place of any other such pragma",
        RemedyKind::Combination => "after the `*` of each",
        RemedyKind::Inline => "on the function, in place of any `noinline`",
        RemedyKind::WavesPerEu if hip == opencl => "on the kernel, in place of its present request",
        _ => "before the kernel's name, in place of any other bound",
    };
    if is_opencl || hip == opencl {
        return vec![("write", format!("`{opencl}` {place}"))];
    }
    vec![
        ("write", format!("`{hip}` {place}")),
        ("in OpenCL, or without HIP's headers", format!("`{opencl}`")),
    ]
}

/// The trials that gave no remedy, where the reader would wonder.
fn leftovers(explanation: &Explanation) -> Page {
    let mut page = Page::default();
    let without_remedy = explanation.remedies.is_empty();
    let line = |attempt: &Attempt| {
        let result = match attempt.outcome {
            Outcome::NoGain if without_remedy => "no gain".to_owned(),
            Outcome::Helped | Outcome::NoGain => return None,
            Outcome::OutOfTime => "out of time; --time-limit allows more".to_owned(),
            Outcome::Failed => {
                let error = attempt.error.as_deref().unwrap_or_default().lines();
                error.take(2).map(str::trim).collect::<Vec<_>>().join(" ")
            }
        };
        Some(format!("{}: {result}", attempt.message))
    };
    let lines: Vec<_> = explanation.tried.iter().filter_map(line).collect();
    match (without_remedy, lines.is_empty()) {
        (true, true) => page.line([explanation.untried.into()]),
        (true, false) => page.line([Span::styled("No remedy helped. Tried:", BOLD)]),
        (false, false) => page.line(["Not measured:".into()]),
        (false, true) => {}
    }
    for line in lines {
        page.item([line.into()]);
    }
    for limit in &explanation.limits {
        page.line([Span::styled(limit, DIM)]);
    }
    page
}

fn totals(report: &Report, troubled: usize) -> Page {
    let mut page = Page::default();
    let kernels = count(report.kernels.len(), "kernel");
    page.line([if troubled == 0 {
        format!("{kernels}: no scratch, no spills and no slowdown, so nothing to explain.").into()
    } else {
        let is_wavefits = report
            .toolchain
            .iter()
            .all(|name| name.starts_with("LLVM "));
        let names = Vec::from_iter(report.toolchain.iter().map(String::as_str)).join(" or ");
        let builder = if is_wavefits { "stock LLVM" } else { &names };
        match report.kernels.iter().any(Kernel::is_built) {
            true => format!("Explained {troubled} of {kernels}, as they were built.").into(),
            false => format!("Explained {troubled} of {kernels}, as {builder} builds them.").into(),
        }
    }]);
    let is_left_out = |kernel: &&Kernel| {
        kernel.distance_to_step().is_some()
            && kernel.pressure.is_none()
            && kernel.causes().is_empty()
    };
    let left_out = report.kernels.iter().filter(is_left_out).count();
    if left_out > 0 {
        page.line([format!("Below full occupancy, and further from a step: {left_out} more. --kernel explains any of them.").into()]);
    }
    let untimed = super::estimate::without_estimate(&report.kernels);
    if untimed > 0 {
        page.line([format!(
            "Not searched for slowdowns: {}. `wavefit estimate` does that, or says why it cannot.",
            count(untimed, "kernel")
        )
        .into()]);
    }
    if troubled > 0 {
        let legend = "Scratch is per-thread memory, far slower than registers (VGPRs). \
                      Figures are static counts, and times are estimates.";
        page.line([Span::styled(legend, DIM)]);
    }
    incomplete(&mut page, &report.errors);
    page
}
