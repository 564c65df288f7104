//! `tune` for people: what each kernel gains, and how to have it in a build.

use std::collections::BTreeMap;

use amdgpu::setting::Setting;

use super::estimate::seconds;
use super::page::{Align, Page, Span, Table};
use super::style::{BOLD, DIM, of_change};
use crate::flags;
use crate::judge::Pace;
use crate::model::tuning::{Tuned, in_words};
use crate::model::{Figure, Figures, Kernel, Report, Trial};
use crate::text::count;

const FIGURES: [Figure; 3] = [Figure::ScratchBytes, Figure::Occupancy, Figure::Vgpr];

pub fn page(report: &Report<Tuned>) -> Page {
    let (mut page, all) = (Page::default(), &report.kernels);
    let mut written = Vec::from_iter(all.iter().filter(|tuned| !tuned.chosen.settings.is_empty()));
    if report.application.is_some() {
        written.sort_by_cached_key(|tuned| tuned.kernel.by_time());
    }
    let rows = Vec::from_iter(written.iter().copied().map(row));
    let left_alone = all.len() - rows.len();
    if !rows.is_empty() {
        let mut columns = vec![("kernel", Align::Left), ("target", Align::Left)];
        columns.push(("time", Align::Right));
        columns.extend(FIGURES.map(|figure| (figure.label(), Align::Right)));
        columns.extend([("cost", Align::Right), ("settings", Align::Left)]);
        page.table(Table { columns, rows });
        page.gap();
    }
    let number = |test: fn(&Figures, &Trial) -> bool| {
        all.iter()
            .filter(|tuned| test(&tuned.kernel.figures, &tuned.chosen))
            .count()
    };
    let summary = format!(
        "Of {}: {} with a lower estimate, {} with more waves, {} freed of scratch, {left_alone} left alone.",
        count(all.len(), "kernel"),
        number(|_, chosen| chosen.ratios.time.map(Pace::of_all) == Some(Pace::Faster)),
        number(|stock, chosen| chosen.figures().occupancy > stock.occupancy),
        number(|stock, chosen| stock.uses_scratch() && !chosen.figures().uses_scratch()),
    );
    page.line([Span::styled(summary, BOLD)]);
    let totals = all.iter().filter(|tuned| tuned.kernel.share.is_some());
    let totals = totals.filter_map(|tuned| {
        tuned
            .kernel
            .estimated_seconds()
            .zip(tuned.chosen.kernel.estimated_seconds())
    });
    if let Some((old, new)) = totals.reduce(|sums, own| (sums.0 + own.0, sums.1 + own.1)) {
        page.line([format!(
            "The estimate for all their launches: {} → {}.",
            seconds(old),
            seconds(new)
        )
        .into()]);
    }
    list(
        &mut page,
        "Be sure of this, since a larger block then fails to launch:",
        written.into_iter().filter_map(bound).collect(),
    );
    if left_alone < all.len() && report.errors.is_empty() {
        page.line(["To build with the tuning file, give it to one of these:".into()]);
        for line in flags::WITH_A_TUNING {
            page.item([Span::name(line)]);
        }
    }
    list(&mut page, "With no tool in the build:", without_a_tool(all));
    let missed = all.iter().filter_map(at_a_higher_cost).collect();
    list(&mut page, "Left out for their cost:", missed);
    if let unestimated @ 1.. = number(|_, chosen| chosen.time_ratio().is_none()) {
        let kernels = count(unestimated, "kernel");
        let note = format!("Scratch and waves decided for {kernels}, with no estimate of time.");
        page.line([note.into()]);
    }
    let legend = "Time is an estimate, and cost counts instructions, 8 times for each loop around them. Time the result on a GPU.";
    page.line([Span::styled(legend, DIM)]);
    page.incomplete(&report.errors);
    page
}

fn percent_more(ratio: Option<f64>) -> Option<f64> {
    Some((ratio? - 1.0) * 100.0)
}

fn row(Tuned { kernel, chosen, .. }: &Tuned) -> Vec<Span> {
    let time = percent_more(chosen.time_ratio()).map_or("?".into(), |more| format!("{more:+.0}%"));
    let mut row = vec![
        Span::name(kernel.title()),
        kernel.target.as_str().into(),
        time.into(),
    ];
    row.extend(FIGURES.map(|figure| {
        let (old, new) = (kernel.figures.get(figure), chosen.figures().get(figure));
        Span::styled(figure.change(old, new), of_change(figure, old, new))
    }));
    let cost = percent_more(chosen.ratios.weight).unwrap_or(0.0);
    row.extend([format!("{cost:+.1}%"), in_words(&chosen.settings)].map(Span::from));
    row
}

fn bound(Tuned { kernel, chosen, .. }: &Tuned) -> Option<String> {
    chosen.settings.iter().find_map(|setting| match setting {
        Setting::BlockSize(threads) => Some(format!(
            "`{}` is never launched with more than {threads} threads in a block",
            kernel.title()
        )),
        _ => None,
    })
}

/// Against stock.
fn gain(kernel: &Kernel, after: &Figures) -> String {
    let change = |figure: Figure| figure.between(&kernel.figures, after);
    let (waves, scratch) = (change(Figure::Occupancy), change(Figure::ScratchBytes));
    format!("{}: waves {waves}, scratch {scratch}", kernel.target)
}

fn at_a_higher_cost(tuned: &Tuned) -> Option<String> {
    let missed = tuned.too_costly.as_ref()?;
    let percent = percent_more(missed.ratios.weight)?.ceil();
    let (title, gain) = (tuned.kernel.title(), gain(&tuned.kernel, missed.figures()));
    Some(format!("`{title}` needs --max-cost {percent} ({gain})"))
}

fn without_a_tool(all: &[Tuned]) -> Vec<String> {
    let (mut lines, mut flags) = (Vec::new(), BTreeMap::new());
    for tuned @ Tuned { kernel, .. } in all {
        if let Some(own) = &tuned.in_source {
            let (title, gain) = (kernel.title(), gain(kernel, &own.after));
            lines.push(format!("on `{title}`, write `{}` ({gain})", own.attributes));
        }
        if !tuned.file_flags.is_empty() {
            flags.insert((&kernel.file, &kernel.target), tuned.file_flags.join(" "));
        }
    }
    lines.extend(flags.iter().map(|((file, target), flags)| {
        format!("compile {file} with `{flags}`, which hurts none of its kernels on {target}")
    }));
    lines
}

fn list(page: &mut Page, heading: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        page.line([heading.into()]);
    }
    lines.into_iter().for_each(|line| page.item([line.into()]));
}
