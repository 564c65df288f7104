//! `tune` for people: what each kernel gains, and how to have it in a build.

use std::collections::BTreeMap;

use super::page::{Align, Page, Span, Table};
use super::report::incomplete;
use super::style::{BOLD, DIM, of_change};
use crate::flags;
use crate::judge::Pace;
use crate::model::tuning::{Tuned, in_words};
use crate::model::{Figure, Figures, Kernel, Report};
use crate::text::count;

const FIGURES: [Figure; 3] = [Figure::ScratchBytes, Figure::Occupancy, Figure::Vgpr];

pub fn page(report: &Report) -> Page {
    let mut page = Page::default();
    let all = Vec::from_iter(
        report
            .kernels
            .iter()
            .filter_map(|kernel| Some((kernel, kernel.tuned.as_deref()?))),
    );
    let written = Vec::from_iter(all.iter().filter(|each| !each.1.settings.is_empty()));
    if !written.is_empty() {
        let mut columns = vec![("kernel", Align::Left), ("target", Align::Left)];
        columns.push(("time", Align::Right));
        columns.extend(FIGURES.map(|figure| (figure.label(), Align::Right)));
        columns.extend([("cost", Align::Right), ("settings", Align::Left)]);
        page.table(Table {
            columns,
            rows: written
                .iter()
                .map(|(kernel, tuned)| row(kernel, tuned))
                .collect(),
        });
        page.gap();
    }
    let number = |test: fn(&Tuned) -> bool| all.iter().filter(|each| test(each.1)).count();
    let is_faster = |kernel| time(kernel).is_some_and(|ratio| Pace::of(ratio) == Pace::Faster);
    page.line([Span::styled(
        format!(
            "Of {}: {} with a lower estimate, {} with more waves, {} freed of scratch, {} left alone.",
            count(all.len(), "kernel"),
            all.iter().filter(|each| is_faster(each.0)).count(),
            number(Tuned::gains_waves),
            number(Tuned::ends_scratch),
            all.len() - written.len()
        ),
        BOLD,
    )]);
    if !written.is_empty() && report.errors.is_empty() {
        page.line(["To build with the tuning file, give it to one of these:".into()]);
        for line in flags::WITH_A_TUNING {
            page.item([Span::name(line)]);
        }
    }
    without_a_tool(&mut page, &all);
    at_a_higher_cost(&mut page, &all);
    if let unestimated @ 1.. = all.iter().filter(|each| time(each.0).is_none()).count() {
        page.line([format!(
            "Scratch and waves decided for {}, with no estimate of time.",
            count(unestimated, "kernel")
        )
        .into()]);
    }
    let legend = "Time is an estimate, and cost counts instructions, 8 times for each loop around them. Time the result on a GPU.";
    page.line([Span::styled(legend, DIM)]);
    incomplete(&mut page, &report.errors);
    page
}

fn time(kernel: &Kernel) -> Option<f64> {
    kernel.timing()?.time_ratio
}

fn row(kernel: &Kernel, tuned: &Tuned) -> Vec<Span> {
    let mut row = vec![Span::name(kernel.title()), kernel.target.as_str().into()];
    row.push(
        time(kernel)
            .map_or("?".into(), |ratio| {
                format!("{:+.0}%", (ratio - 1.0) * 100.0)
            })
            .into(),
    );
    row.extend(FIGURES.map(|figure| {
        let (old, new) = (tuned.before.get(figure), tuned.after.get(figure));
        Span::styled(figure.change(old, new), of_change(figure, old, new))
    }));
    row.extend([
        format!("{:+.1}%", (tuned.cost - 1.0) * 100.0).into(),
        in_words(&tuned.settings).into(),
    ]);
    row
}

/// Against stock.
fn gain(kernel: &Kernel, after: &Figures) -> String {
    let change = |figure: Figure| figure.change(kernel.figures.get(figure), after.get(figure));
    let (waves, scratch) = (change(Figure::Occupancy), change(Figure::ScratchBytes));
    format!("{}: waves {waves}, scratch {scratch}", kernel.target)
}

fn at_a_higher_cost(page: &mut Page, all: &[(&Kernel, &Tuned)]) {
    let line = |(kernel, tuned): &(&Kernel, &Tuned)| {
        let missed = tuned.too_costly.as_ref()?;
        let percent = ((missed.cost - 1.0) * 100.0).ceil();
        let (title, gain) = (kernel.title(), gain(kernel, &missed.after));
        Some(format!("`{title}` needs --max-cost {percent} ({gain})"))
    };
    let lines = all.iter().filter_map(line).collect();
    list(page, "Left out for their cost:", lines);
}

fn without_a_tool(page: &mut Page, all: &[(&Kernel, &Tuned)]) {
    let (mut lines, mut flags) = (Vec::new(), BTreeMap::new());
    for (kernel, tuned) in all {
        if let Some(own) = &tuned.in_source {
            lines.push(format!(
                "on `{}`, write `{}` ({})",
                kernel.title(),
                own.attributes,
                gain(kernel, &own.after)
            ));
        }
        if !tuned.file_flags.is_empty() {
            flags.insert((&kernel.file, &kernel.target), tuned.file_flags.join(" "));
        }
    }
    lines.extend(flags.iter().map(|((file, target), flags)| {
        format!("compile {file} with `{flags}`, which hurts none of its kernels on {target}")
    }));
    list(page, "With no tool in the build:", lines);
}

fn list(page: &mut Page, heading: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        page.line([heading.into()]);
    }
    lines.into_iter().for_each(|line| page.item([line.into()]));
}
