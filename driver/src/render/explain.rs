//! `explain` for people: for each kernel, what bounds it, its figures, its causes and its remedies.

use annotate_snippets::Level;

use super::View;
use super::page::{Block, Page, Span};
use super::snippet::{Diagnostic, Mark, Sources};
use super::style::{BOLD, DIM};
use super::{answer, estimate, pressure};
use crate::model::explanation::{Attempt, Cause, CauseKind, Change, Explained, Explanation};
use crate::model::explanation::{Obstacle, Outcome, Remedy, RemedyKind, Traffic};
use crate::model::{Figure, Kernel, Location, Report, Resource, Slowdown};
use crate::text::count;

/// The heading of what a callee's frame holds.
const PART: &str = "of which";

/// How many kernels are shown though nothing is wrong with them, and how many lines of each.
const MOST_HEALTHY: usize = 10;
const MOST_LINES: usize = 3;

fn is_troubled(explained: &Explained) -> bool {
    explained.has_trouble() || !explained.explanation.remedies.is_empty()
}

/// Those that hold the program's time first. Without launches, the worst, and then the costliest.
pub fn in_order(report: &Report<Explained>) -> Vec<&Explained> {
    let mut all = Vec::from_iter(&report.kernels);
    all.sort_by_cached_key(|explained| {
        let is_by_time = report.application.is_some() || !is_troubled(explained);
        (
            is_by_time,
            (!is_by_time).then(|| explained.kernel.severity()),
            explained.kernel.by_time(),
        )
    });
    all
}

pub fn page(report: &Report<Explained>, view: &View) -> Page {
    let (mut page, mut shown) = (Page::default(), in_order(report));
    let mut healthy = 0..if view.request.kernels.is_everything() {
        MOST_HEALTHY
    } else {
        usize::MAX
    };
    shown.retain(|explained| {
        is_troubled(explained) || explained.kernel.detail().is_some() && healthy.next().is_some()
    });
    super::application::add(&mut page, report);
    for explained in &shown {
        page.kernel(|page| of_kernel(page, explained, &report.sources));
        page.gap();
    }
    totals(&mut page, report, &shown);
    page
}

pub fn of_kernel(page: &mut Page, explained: &Explained, sources: &Sources) {
    let (kernel, explanation) = (&explained.kernel, &explained.explanation);
    heading(page, explained, sources);
    estimate::assumptions(page, kernel);
    let causes = explanation.causes.iter().flat_map(|cause| {
        let parts = cause.parts.iter().map(|part| {
            let text = describe_cause(part, PART).render(sources);
            text.lines().map(|line| format!("    {line}\n")).collect()
        });
        [describe_cause(cause, "cause").render(sources)]
            .into_iter()
            .chain(parts)
    });
    let slowdowns = kernel.possible_slowdowns().take(estimate::MAX_SLOWDOWNS);
    let slowdowns = slowdowns.map(|found| describe_slowdown(found).render(sources));
    let remedies = explanation
        .remedies
        .iter()
        .map(|remedy| describe_remedy(kernel, remedy).render(sources));
    let mut is_apart = true;
    for rendered in causes.chain(slowdowns) {
        // One-liners stand together.
        let is_long = rendered.lines().count() > 1;
        if std::mem::replace(&mut is_apart, is_long) || is_long {
            page.gap();
        }
        page.0.push(Block::Verbatim(rendered));
    }
    for rendered in remedies {
        page.gap();
        page.lead(|page| page.0.push(Block::Verbatim(rendered)));
    }
    let leftovers = leftovers(explanation);
    let has_slowdown = kernel.possible_slowdowns().next().is_some();
    if !leftovers.0.is_empty()
        && (explained.lacks_resources() || has_slowdown && !explanation.tried.is_empty())
    {
        page.gap();
        page.0.extend(leftovers.0);
    }
    estimate::figures(page, kernel, sources);
}

/// The best remedy, or else the first advice, in a few words.
pub fn next_step(
    Explained {
        kernel,
        explanation,
    }: &Explained,
) -> Option<String> {
    let remedy = explanation.remedies.first().map(|remedy| {
        let gain = remedy
            .trial
            .time_ratio()
            .map(|ratio| format!(" ({ratio:.2} times the time)"));
        format!("remedy: {}{}", remedy.message, gain.unwrap_or_default())
    });
    let untried = || {
        Some(format!(
            "untried: {}",
            kernel.slowdowns().find_map(estimate::untried)?
        ))
    };
    let is_stuck = explanation.tried.is_empty() && !explanation.causes.is_empty();
    remedy
        .or_else(untried)
        .or(is_stuck.then(|| explanation.untried.into()))
}

fn describe_slowdown(each: &Slowdown) -> Diagnostic<'_> {
    let label = estimate::worth(each);
    let mark = |location| Mark {
        location,
        word: None,
        label: label.clone(),
        is_primary: true,
    };
    let mut notes = Vec::from_iter(estimate::untried(each).map(|advice| ("untried", advice)));
    notes.extend(each.location.is_none().then(|| ("worth", label.clone())));
    notes.extend(each.assumed.clone().map(|why| ("assumed", why)));
    Diagnostic {
        level: if each.matters {
            Level::WARNING.with_name("slowdown")
        } else {
            Level::NOTE
        },
        title: format!("{}: {}", each.kind.key(), each.message),
        marks: each.location.iter().map(mark).collect(),
        notes,
    }
}

/// What is wrong with a kernel, or else what bounds it, in a few words.
pub fn trouble(explained: &Explained) -> String {
    let figures = &explained.kernel.figures;
    let bytes = figures.scratch_bytes.unwrap_or(0);
    if figures.dynamic_stack == Some(true) {
        format!("uses at least {bytes} B of scratch per thread")
    } else if bytes > 0 {
        format!("uses {bytes} B of scratch per thread")
    } else if explained.has_cause(CauseKind::LdsArray) {
        "uses no scratch, but keeps private data in LDS".into()
    } else if explained.kernel.why_it_cannot_launch().is_some() {
        "cannot launch".into()
    } else if !explained.lacks_resources() {
        answer::in_brief(&explained.kernel).unwrap_or("uses no scratch".into())
    } else if explained.causes().is_empty() {
        "runs below full occupancy".into()
    } else {
        "uses no scratch, but spills registers".into()
    }
}

fn heading(page: &mut Page, explained: &Explained, sources: &Sources) {
    let kernel = &explained.kernel;
    page.heading(kernel, &format!(" {}", trouble(explained)));
    estimate::usage(kernel)
        .into_iter()
        .for_each(|usage| page.item([usage.into()]));
    if kernel.estimate().is_some() || kernel.no_estimate().is_some() {
        page.lead(|page| page.item([estimate::verdict(kernel).into()]));
    }
    answer::add(page, kernel, sources, MOST_LINES);
    let show = |figure: Figure| figure.show(kernel.figures.get(figure));
    let registers = match &explained.explanation.register_cap {
        Some(cap) => format!("{} of {}", show(Figure::Vgpr), cap.message),
        None => format!("{} VGPRs", show(Figure::Vgpr)),
    };
    page.item([format!("registers: {registers}").into()]);
    let limits = kernel
        .occupancy_limit
        .iter()
        .flat_map(|limit| &limit.limited_by);
    let limits = Vec::from_iter(limits.map(|resource| match resource {
        Resource::Vgpr => "VGPRs",
        Resource::Sgpr => "SGPRs",
        Resource::Lds => "LDS",
        Resource::WorkgroupSize => "the size of a block",
    }));
    let limited = match &kernel.occupancy_limit {
        None => String::new(),
        Some(_) if limits.is_empty() => ", the most there can be".into(),
        Some(_) => format!(", limited by {}", limits.join(" and ")),
    };
    let at = match kernel.block_size {
        None => String::new(),
        Some(size) if kernel.is_best_case() => format!(" at best, with blocks of {size} threads"),
        Some(size) => format!(" with blocks of {size} threads"),
    };
    let waves = show(Figure::Occupancy);
    page.item([match kernel.why_it_cannot_launch() {
        Some(why) => format!("occupancy: 0, so it cannot launch: {why}").into(),
        None => format!("occupancy: {waves} waves per SIMD{at}{limited}").into(),
    }]);
    let Some(held) = &kernel.pressure else { return };
    if let Some(step) = pressure::next_step(kernel).filter(|_| !kernel.figures.uses_scratch()) {
        page.item([format!("next step: {step}").into()]);
    }
    // An array in memory is no matter of pressure.
    if explained.causes().is_empty() || kernel.figures.has_spills() {
        pressure::in_brief(page, kernel, held);
    }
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
    let loads = count(traffic.loads, "load");
    let stores = count(traffic.stores, "store");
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
                        RemedyKind::Restrict => "mark this pointer",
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
        let (old, new) = (
            kernel.figures.get(figure),
            remedy.trial.figures().get(figure),
        );
        (old != new).then(|| format!("{name} {}{unit}", figure.change(old, new)))
    });
    let changed = Vec::from_iter(changed);
    notes.extend((!changed.is_empty()).then(|| ("measured", changed.join(", "))));
    if let Some(ratio) = remedy.trial.time_ratio() {
        let trips = match kernel.round_trips().zip(remedy.trial.kernel.round_trips()) {
            Some((old, new)) if old != new => {
                format!(", with round trips to memory {old:.0} → {new:.0}")
            }
            _ => String::new(),
        };
        notes.push(("estimated", format!("{ratio:.2} times the time{trips}")));
    }
    notes.extend(remedy.costs.iter().map(|cost| ("cost", cost.clone())));
    let promises = remedy.changes.iter().flat_map(|change| &change.be_sure);
    notes.extend(promises.map(|promise| ("be sure", promise.clone())));
    notes
}

fn instructions(change: &Change, is_opencl: bool) -> Vec<(&'static str, String)> {
    if change.launch.is_some() {
        return vec![(
            "checked",
            "dry runs of both launches write the same results".into(),
        )];
    }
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
        RemedyKind::Passes | RemedyKind::Gate | RemedyKind::Flag => {
            return vec![("add to clang", hip.clone())];
        }
        RemedyKind::Tuning => {
            return vec![(
                "run",
                format!("`{hip}` on this input, and build with the file that it writes"),
            )];
        }
        RemedyKind::Unroll => "above the loop, in place of any other such pragma",
        RemedyKind::Restrict => "after the `*` of each",
        RemedyKind::Inline => "on the function, in place of any `noinline`",
        RemedyKind::WavesPerEu if hip == opencl => {
            "on the kernel, in place of any other such request"
        }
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
            Outcome::NoGain if without_remedy => match attempt.ratio_alone {
                Some(ratio) => format!(
                    "no gain while the GPU is full, but {ratio:.2} times the time for a small grid"
                ),
                None => "no gain".to_owned(),
            },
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

fn totals(page: &mut Page, report: &Report<Explained>, shown: &[&Explained]) {
    let explained = shown.len();
    let kernels = count(report.kernels.len(), "kernel");
    let names = Vec::from_iter(report.toolchain.iter().map(String::as_str));
    let summary = if report.measured().any(|kernel| kernel.size.is_none()) {
        format!("Explained {explained} of {kernels}, as they were built.")
    } else if names.iter().all(|name| name.starts_with("LLVM ")) {
        format!("Explained {explained} of {kernels}, as stock LLVM builds them.")
    } else {
        let names = names.join(" or ");
        format!("Explained {explained} of {kernels}, as {names} builds them.")
    };
    page.lead(|page| page.line([summary.into()]));
    if report
        .measured()
        .filter(|kernel| kernel.detail().is_some())
        .count()
        > explained
    {
        page.line([
            "The others have no scratch, no spills and no slowdown. --kernel explains any of them."
                .into(),
        ]);
    }
    let is_left_out =
        |found: &&Explained| found.kernel.distance_to_step().is_some() && !found.lacks_resources();
    if let left_out @ 1.. = report.kernels.iter().filter(is_left_out).count() {
        page.line([format!("Below full occupancy, and further from a step: {left_out} more. --kernel explains any of them.").into()]);
    }
    if let Some(kernels) = estimate::without_estimate(report.measured()) {
        let advice = "`wavefit estimate` does that, or says why it cannot.";
        page.line([format!("Not searched for slowdowns: {kernels}. {advice}").into()]);
    }
    if shown.iter().any(|found| found.lacks_resources()) {
        let legend = "Scratch is per-thread memory, far slower than registers (VGPRs). Its figures are static counts.";
        page.line([Span::styled(legend, DIM)]);
    }
    page.line([Span::styled(
        estimate::legend(shown.iter().map(|found| &found.kernel)),
        DIM,
    )]);
    page.incomplete(&report.errors);
}
