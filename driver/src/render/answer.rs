//! What every kernel with an estimate is told: how far it is from the GPU's limits, and which lines hold the gap.

use estimate::result::{Detail, Roofline};

use super::estimate::{amount, percent, place};
use super::page::{Align, Page, Span, Table};
use super::snippet::{Sources, source_line};
use crate::model::{Estimate, Kernel};
use crate::text::{launch, list};

const MAX_SOURCE_WIDTH: usize = 70;
const MAX_ACTIVITIES: usize = 3;
/// Less of the time than this is not worth a line.
const LEAST_SHARE: f64 = 0.03;
/// Traffic of this many times the least is worth a mention.
const MUCH_TRAFFIC: f64 = 1.5;

fn roof(roofline: &Roofline) -> &'static str {
    if roofline.is_under_memory() {
        "memory"
    } else {
        "arithmetic"
    }
}

/// It follows the kernel's name.
pub fn in_brief(kernel: &Kernel) -> Option<String> {
    let (estimate, roofline) = (kernel.estimate()?, &kernel.detail()?.roofline);
    Some(match roofline.is_reached() {
        true => format!("runs at the limit of the GPU's {}", roof(roofline)),
        false => format!("is bound by {}", estimate.bound.words()),
    })
}

pub fn add(page: &mut Page, kernel: &Kernel, sources: &Sources, most_lines: usize) {
    let Some((estimate, detail)) = kernel.estimate().zip(kernel.detail()) else {
        return;
    };
    if let Some(grid) = estimate.grid {
        page.item([format!("launch: {}", launch(estimate.block, grid)).into()]);
    }
    for sentence in sentences(estimate, detail) {
        page.item([sentence.into()]);
    }
    let costly = detail.lines.iter().filter(|line| line.share >= LEAST_SHARE);
    let shown = detail
        .lines
        .iter()
        .take(costly.count().clamp(1, most_lines));
    let rows = Vec::from_iter(shown.map(|line| {
        let text = source_line(sources, &line.file, line.line).replace('\t', " ");
        let text = String::from_iter(text.trim().chars().take(MAX_SOURCE_WIDTH));
        let call = line
            .called_from
            .iter()
            .map(|call| match call.file == line.file {
                true => format!(", called at line {}", call.line),
                false => format!(", called at {}", place(call)),
            });
        let place = Span::name(format!(
            "{}:{}{}",
            line.file,
            line.line,
            String::from_iter(call)
        ));
        vec![
            percent(line.share).into(),
            place,
            line.spent_on.into(),
            text.into(),
        ]
    }));
    if rows.is_empty() {
        let costly = detail
            .spent_on
            .iter()
            .take(MAX_ACTIVITIES)
            .filter(|spent| spent.share >= LEAST_SHARE);
        let activities =
            Vec::from_iter(costly.map(|spent| format!("{} on {}", percent(spent.share), spent.on)));
        page.item([format!(
            "It spends {}. Build it with -g to see the lines.",
            list(&activities)
        )
        .into()]);
    } else {
        let (left, right) = (Align::Left, Align::Right);
        let columns = vec![
            ("time", right),
            ("line", left),
            ("spent on", left),
            ("", left),
        ];
        page.table(Table { columns, rows });
    }
}

fn sentences(estimate: &Estimate, detail: &Detail) -> Vec<String> {
    let roofline = &detail.roofline;
    let mut sentences = vec![match roofline.attained {
        _ if roofline.is_reached() => format!(
            "It runs at the limit of the GPU's {}: only less work would make it faster.",
            roof(roofline)
        ),
        ..0.01 => "Its bytes and its arithmetic alone would take under 1% of that time.".into(),
        share => format!(
            "Its bytes and its arithmetic alone would take {} of that time, at the limit of the GPU's {}.",
            percent(share),
            roof(roofline)
        ),
    }];
    let is_heavy = roofline.bytes_per_second >= 0.25 * roofline.peak_bytes_per_second;
    if estimate.grid.is_some()
        && is_heavy
        && roofline.bytes >= MUCH_TRAFFIC * roofline.least_bytes
        && !detail.executed.scratch_accesses.is_normal()
    {
        sentences.push(format!(
            "It moves {} where {} would do. Blocks that share data should run at the same time and on the same die; they are dealt to the dies in turn.",
            amount(roofline.bytes, "B"),
            amount(roofline.least_bytes, "B")
        ));
    }
    sentences.extend(detail.overflowing_code_bytes.map(|bytes| {
        format!(
            "A wave runs about {} of code, which is more than the instruction cache holds.",
            amount(bytes.into(), "B")
        )
    }));
    sentences
}
