//! `report` on many kernels: how many have each kind of trouble, and the worst templates.

use super::View;
use super::names::fit;
use super::page::{Align, Page, Span, Table};
use super::style::{BAD, BOLD, CAUTION, DIM};
use crate::model::triage::{Group, Trouble, groups};
use crate::model::{Figure, Report};
use crate::text::count;

/// With its heading and its advice, this fills one screen.
const DEFAULT_TOP: usize = 15;
const FIGURES: [Figure; 3] = [Figure::ScratchBytes, Figure::Vgpr, Figure::Occupancy];

pub fn add(page: &mut Page, report: &Report, view: &View) {
    let troubles = Vec::from_iter(report.kernels.iter().map(|kernel| kernel.trouble()));
    let row = |trouble: Trouble| {
        let number = troubles.iter().filter(|&&other| other == trouble).count();
        (number > 0).then(|| vec![number.to_string().into(), trouble.words().into()])
    };
    page.table(Table {
        columns: vec![
            ("kernels", Align::Right),
            ("severity, worst first", Align::Left),
        ],
        rows: Trouble::ALL.into_iter().filter_map(row).collect(),
    });

    let groups = groups(&report.kernels);
    let most = view
        .top
        .unwrap_or(if view.groups { usize::MAX } else { DEFAULT_TOP });
    let shown = &groups[..most.min(groups.len())];
    let mut columns = vec![("severity", Align::Left), ("kernels", Align::Right)];
    columns.extend(FIGURES.map(|figure| (figure.label(), Align::Right)));
    let mut table = Table {
        columns,
        rows: shown.iter().map(figures).collect(),
    };
    let room = view.width.saturating_sub(table.width() + 2);
    table
        .columns
        .push(("template, and what those kernels share", Align::Left));
    let rows = table
        .rows
        .drain(..)
        .zip(shown)
        .flat_map(|(mut row, group)| {
            let is_template = group.template != group.worst.readable_name();
            let second = shared(group, room).map(|text| {
                [
                    vec![Span::default(); row.len()],
                    vec![Span::styled(text, DIM)],
                ]
                .concat()
            });
            row.push(Span::name(fit(
                &format!("{}{}", group.template, if is_template { "<*>" } else { "" }),
                room,
            )));
            [row].into_iter().chain(second)
        });
    table.rows = Vec::from_iter(rows);
    page.gap();
    let which = if shown.len() < groups.len() {
        format!("The worst {} of ", shown.len())
    } else {
        String::new()
    };
    page.line([
        Span::styled(format!("{which}{}", count(groups.len(), "template")), BOLD),
        ", each with the figures of its worst kernel:".into(),
    ]);
    page.table(table);
    page.gap();
    page.line([
        "For one template's kernels, paste its name into --kernel '...', with --top 20.".into(),
    ]);
    page.line(["For the rest: --group template, --where 'scratch_bytes>0', --sort severity, or --format html.".into()]);
}

fn figures(group: &Group) -> Vec<Span> {
    let style = match group.trouble {
        trouble if trouble <= Trouble::Scratch => BAD,
        Trouble::JustOverAStep => CAUTION,
        _ => anstyle::Style::new(),
    };
    let mut row = vec![
        Span::styled(group.trouble.words(), style),
        format!("{} of {}", group.affected, group.count).into(),
    ];
    row.extend(FIGURES.map(|figure| figure.show(group.worst.figures.get(figure)).into()));
    row
}

fn shared(group: &Group, room: usize) -> Option<String> {
    let arguments = group
        .shared_arguments
        .iter()
        .map(|shared| format!("#{} = {}", shared.position, shared.value));
    let parts = Vec::from_iter(
        group
            .shared_target
            .map(|target| format!("on {target}"))
            .into_iter()
            .chain(arguments),
    );
    let text = format!("  {}", parts.join(", "));
    let end = if text.chars().count() > room {
        "…"
    } else {
        ""
    };
    (!parts.is_empty())
        .then(|| String::from_iter(text.chars().take(room.max(20) - end.chars().count())) + end)
}
