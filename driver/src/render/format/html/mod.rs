//! One page that needs no network. The data is JSON inside it, and `page.js` shows it as text.
//!
//! All its sentences are the blocks that the text format prints, so neither can fall behind. The
//! page adds a list of every kernel, and plots.

mod columns;
mod curves;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use clap::ValueEnum;
use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::check::Comparison;
use crate::model::explanation::Explained;
use crate::model::observation::Outcome;
use crate::model::pressure::Held;
use crate::model::triage::Trouble;
use crate::model::{
    Estimated, Figure, Figures, Kernel, Report, SlowdownKind, Verdict, readable_names,
    split_template,
};
use crate::render::names::Names;
use crate::render::page::{Align, Block, Page, Span};
use crate::render::snippet::Sources;
use crate::render::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::render::{Order, Shown, View, answer, comparison, estimate, explain, pressure, report};
use columns::Column;
use curves::Curves;

/// A name or a variant that is longer is shown by what tells it from the others.
const NAME_COLUMNS: usize = 100;

pub fn report(result: &Report, view: &View) -> Result<String> {
    let describe = |page: &mut Page, kernel: &Kernel, _: &Sources| {
        report::of_kernel(page, kernel, &mut HashSet::new())
    };
    let rows = worst_first(result)
        .into_iter()
        .map(|kernel| Row::of(kernel, result, describe));
    Ok(of_report(result, view, "report", rows.collect()))
}

pub fn registers(result: &Report<Held>, view: &View) -> Result<String> {
    let rows = worst_first(result).into_iter().map(|held| Row {
        reason: pressure::next_step(&held.kernel).unwrap_or_default(),
        ..Row::of(held, result, pressure::of_kernel)
    });
    Ok(of_report(result, view, "registers", rows.collect()))
}

pub fn explanations(result: &Report<Explained>, view: &View) -> Result<String> {
    let rows = explain::in_order(result).into_iter().map(|explained| Row {
        reason: explain::trouble(explained),
        next_step: explain::next_step(explained).unwrap_or_default(),
        ..Row::of(explained, result, explain::of_kernel)
    });
    Ok(of_report(result, view, "explain", rows.collect()))
}

pub fn estimates(result: &Report<Estimated>, view: &View) -> Result<String> {
    let mut rows = Vec::from_iter(result.kernels.iter().map(|estimated| Row {
        reason: answer::in_brief(&estimated.kernel).unwrap_or_default(),
        ..Row::of(estimated, result, estimate::of_kernel)
    }));
    rows.sort_by_cached_key(|row| row.kernel.by_time());
    Ok(of_report(result, view, "estimate", rows))
}

struct Row<'a> {
    kernel: &'a Kernel,
    /// The new figures and the old.
    sides: [Option<&'a Figures>; 2],
    time_ratio: Option<f64>,
    /// An index into the page's kinds, which are worst first.
    kind: usize,
    /// What is wrong with it, and what to do, each in a few words.
    reason: String,
    next_step: String,
    description: Page,
}

impl<'a> Row<'a> {
    fn of<K: AsRef<Kernel>>(
        result: &'a K,
        report: &Report<K>,
        describe: impl Fn(&mut Page, &K, &Sources),
    ) -> Row<'a> {
        let (kernel, mut description) = (result.as_ref(), Page::default());
        describe(&mut description, result, &report.sources);
        Row {
            kernel,
            sides: [Some(kernel.with_passes()), kernel.stock()].map(|side| Some(&side?.figures)),
            time_ratio: kernel.time_ratio(),
            kind: kernel.trouble() as usize,
            reason: String::from_iter(kernel.slowdowns().next().map(|first| first.kind.key())),
            next_step: String::new(),
            description,
        }
    }
}

fn worst_first<K: AsRef<Kernel>>(report: &Report<K>) -> Vec<&K> {
    let mut results = Vec::from_iter(&report.kernels);
    match report.application {
        Some(_) => results.sort_by_cached_key(|result| result.as_ref().by_time()),
        None => results.sort_by_cached_key(|result| result.as_ref().severity()),
    }
    results
}

fn of_report<K: AsRef<Kernel>>(
    report: &Report<K>,
    view: &View,
    title: &str,
    rows: Vec<Row>,
) -> String
where
    Report<K>: Shown,
{
    let mut summary = report.page(view);
    let denied = report
        .denied
        .iter()
        .map(|denied| format!("Denied: {denied}."));
    for note in denied.chain(report.caveats.iter().cloned()) {
        summary.line([note.into()]);
    }
    let about = json!({
        "title": title,
        "kinds": Trouble::ALL.map(Trouble::words),
        "grave": Trouble::Scratch as usize + 1,
        "sides": ["stock", "wavefit"],
        "opens": title != "report",
    });
    // The text of a report has a kernel's own estimate only where it is sorted by that.
    let has_estimates = title != "report" || matches!(view.sort, Some(Order::Time));
    let times = match report.application {
        Some(_) => &[Column::Share, Column::Total][..],
        None if has_estimates => &[Column::Seconds, Column::Cycles],
        None => &[],
    };
    let ratio = Column::Ratio(if title == "report" {
        "est. time"
    } else {
        "against stock"
    });
    page(about, view, &summary, &[times, &[ratio]].concat(), rows)
}

pub fn comparison(result: &Comparison, view: &View) -> Result<String> {
    let names = Names::among(result.entries.iter().map(|entry| &entry.kernel));
    let rows = result.entries.iter().map(|entry| {
        let mut description = Page::default();
        if entry.is_notable() {
            comparison::list(&mut description, entry, &names, usize::MAX / 4);
        }
        let decisive = entry
            .observations
            .iter()
            .find(|seen| seen.verdict == entry.verdict());
        let reason = decisive.map(|seen| match seen.subject.slowdown() {
            Some(slowdown) => slowdown.kind.key(),
            None => comparison::describe(entry, seen),
        });
        let [old, new] = entry.figures();
        Row {
            kernel: &entry.kernel,
            sides: [new, old],
            time_ratio: entry.time_ratio(),
            kind: match entry.verdict() {
                Verdict::Fail => 0,
                Verdict::Warn => 1,
                Verdict::Pass => 2 + entry.outcome as usize,
            },
            reason: reason.unwrap_or_default(),
            next_step: String::new(),
            description,
        }
    });
    let mut outcomes = Outcome::ALL;
    outcomes.sort();
    let mut kinds = vec!["fails".to_owned(), "warns".into()];
    kinds.extend(outcomes.map(Outcome::word));
    let title = if view.update_command.is_some() {
        "check"
    } else {
        "diff"
    };
    let about = json!({ "title": title, "kinds": kinds, "grave": 1, "sides": ["old", "new"] });
    Ok(page(
        about,
        view,
        &result.page(view),
        &[Column::Ratio("est. time")],
        rows.collect(),
    ))
}

fn page(mut about: Value, view: &View, summary: &Page, times: &[Column], rows: Vec<Row>) -> String {
    let columns = Column::among(times, view.sort, &rows);
    // Values that many kernels share are stored once.
    let (mut texts, mut names, mut curves) = (IndexSet::new(), IndexSet::new(), Curves::default());
    let (mut numbers, mut cells) = (IndexSet::new(), IndexSet::new());
    let readable = readable_names(rows.iter().map(|row| &*row.kernel.name));
    let is_long = |kernel: &&Kernel| {
        let name = &readable[&*kernel.name];
        !name.ends_with('>') && name.len().max(kernel.variant_in_brackets().len()) > NAME_COLUMNS
    };
    let long_names = Names::among(rows.iter().map(|row| row.kernel).filter(is_long));
    let (mut name_of, mut kernels) = (HashMap::new(), Vec::new());
    for row in &rows {
        let (kernel, shown, is_there) =
            (row.kernel, row.kernel.with_passes(), row.sides[0].is_some());
        let mut text = |text: &str| texts.insert_full(text.to_owned()).0;
        let name = *name_of.entry(&kernel.name).or_insert_with(|| {
            let (template, arguments) = split_template(&readable[&*kernel.name]);
            let parts = [&kernel.name, template].into_iter().chain(arguments);
            names.insert_full(Vec::from_iter(parts.map(&mut text))).0
        });
        let values = |figures: &Figures| {
            Vec::from_iter(Figure::ALL.iter().map(|&figure| figures.get(figure)))
        };
        let sides = row
            .sides
            .map(|side| Some(numbers.insert_full(values(side?)).0));
        let slowdowns = kernel
            .estimate()
            .map(|_| Vec::from_iter(kernel.slowdowns().map(|found| found.kind.key())));
        // The fields of `Kernel` in page.js.
        let words = [
            &kernel.target,
            &kernel.target_features.join(":"),
            &kernel.file,
            kernel.variant.as_deref().unwrap_or(""),
            &String::from_iter(is_long(&kernel).then(|| long_names.short(kernel, NAME_COLUMNS))),
            &report::limit(shown),
            &row.reason,
            &row.next_step,
            &slowdowns.map_or("?".into(), |kinds| kinds.join(" ")),
            &blocks(&row.description).to_string(),
        ]
        .map(&mut text);
        let own = Vec::from_iter(
            columns
                .iter()
                .map(|column| cells.insert_full(column.cell(row).to_string()).0),
        );
        let plots = (is_there && shown.figures.occupancy > Some(0)).then(|| curves.of(shown));
        kernels
            .push(json!([name, row.kind, words, sides, own, shown.block_size, plots]).to_string());
    }
    let inputs = view.request.build.iter().chain(&view.request.paths);
    about["inputs"] = Vec::from_iter(inputs.map(|path| path.display().to_string()))
        .join(", ")
        .into();
    about["options"] = view.options().into();
    about["summary"] = blocks(summary);
    about["top"] = view.top.into();
    about["sort"] = Column::sorted_by(view.sort, &columns).into();
    about["columns"] = columns.iter().map(|column| column.head()).collect();
    about["figures"] = Figure::ALL
        .iter()
        .map(|figure| json!([figure.key(), figure.label()]))
        .collect();
    about["slowdowns"] = SlowdownKind::value_variants()
        .iter()
        .map(|kind| kind.key())
        .collect();
    about["texts"] = json!(texts);
    about["names"] = json!(names);
    about["numbers"] = json!(numbers);
    about["curves"] = json!(curves.all);
    // Only `<` could end the script's element, and JSON has it only in strings.
    let data = format!(
        "[{about},[{}],[{}]]",
        Vec::from_iter(cells).join(","),
        kernels.join(",")
    )
    .replace('<', "\\u003c");
    let (style, body) = (include_str!("page.css"), include_str!("page.html"));
    let script = [
        include_str!("blocks.js"),
        include_str!("search.js"),
        include_str!("page.js"),
    ]
    .concat();
    format!(
        "{body}<style>\n{style}</style>\n<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{script}</script>\n"
    )
}

/// Its text, and its class in `page.css`.
fn span(span: &Span) -> Value {
    let styles = [
        (BAD, "bad"),
        (CAUTION, "caution"),
        (GOOD, "good"),
        (BOLD, "bold"),
        (DIM, "dim"),
    ];
    let (_, style) = styles
        .into_iter()
        .find(|&(style, _)| style == span.style)
        .unwrap_or_default();
    json!([span.text, if span.is_name { "name" } else { style }])
}

/// As `blocks.js` reads them. What is said of single kernels goes with their rows.
fn blocks(page: &Page) -> Value {
    let spans = |spans: &Vec<Span>| Value::from_iter(spans.iter().map(span));
    let block = |block: &Block| {
        Some(match block {
            Block::Line(line) => json!({ "line": spans(line) }),
            Block::Item(item) => json!({ "item": spans(item) }),
            Block::Verdict(verdict) => json!({ "verdict": [span(verdict)] }),
            Block::Table(table) => {
                let column = |&(title, align): &(&str, Align)| json!([title, align == Align::Left]);
                let columns = Vec::from_iter(table.columns.iter().map(column));
                json!({ "table": [columns, Vec::from_iter(table.rows.iter().map(spans))] })
            }
            Block::Code(lines) => json!({ "code": lines.join("\n") }),
            Block::Verbatim(text) => {
                json!({ "code": anstream::adapter::strip_str(text).to_string() })
            }
            Block::Listing(inner) => json!({ "listing": blocks(inner) }),
            Block::Lead(inner) => json!({ "lead": blocks(inner) }),
            Block::Figure(figure) => figure.clone(),
            Block::Gap | Block::Kernel(_) => return None,
        })
    };
    page.0.iter().filter_map(block).collect()
}
