//! One page that needs no network. The data is JSON inside it, and `page.js` shows it as text.
//!
//! All its sentences are the blocks that the text format prints, so neither can fall behind. The
//! page adds a list of every kernel, and plots.

mod curves;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::check::Comparison;
use crate::model::explanation::Explained;
use crate::model::observation::Outcome;
use crate::model::pressure::Held;
use crate::model::triage::Trouble;
use crate::model::{
    Estimated, Figure, Figures, Kernel, Report, Verdict, readable_names, split_template,
};
use crate::render::names::Names;
use crate::render::page::{Align, Block, Page, Span};
use crate::render::snippet::Sources;
use crate::render::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::render::{Order, Shown, View, comparison, estimate, explain, pressure, report};
use curves::Curves;

pub fn report(result: &Report, view: &View) -> Result<String> {
    of_report(result, view, "report", |page, kernel, _| {
        report::of_kernel(page, kernel, &mut HashSet::new())
    })
}

pub fn registers(result: &Report<Held>, view: &View) -> Result<String> {
    of_report(result, view, "registers", pressure::of_kernel)
}

pub fn explanations(result: &Report<Explained>, view: &View) -> Result<String> {
    of_report(result, view, "explain", explain::of_kernel)
}

pub fn estimates(result: &Report<Estimated>, view: &View) -> Result<String> {
    of_report(result, view, "estimate", estimate::of_kernel)
}

struct Row<'a> {
    kernel: &'a Kernel,
    /// The new figures and the old.
    sides: [Option<&'a Figures>; 2],
    /// The estimates in words, and a number to sort them by.
    times: String,
    time_ratio: Option<f64>,
    /// An index into the page's kinds, which are worst first.
    kind: usize,
    /// What is wrong with it, in a few words.
    reason: String,
    description: Page,
}

fn of_report<K: AsRef<Kernel>>(
    report: &Report<K>,
    view: &View,
    title: &str,
    describe: fn(&mut Page, &K, &Sources),
) -> Result<String>
where
    Report<K>: Shown,
{
    let mut results = Vec::from_iter(&report.kernels);
    results.sort_by_cached_key(|result| result.as_ref().severity());
    let rows = results.into_iter().map(|result| {
        let (kernel, mut description) = (result.as_ref(), Page::default());
        describe(&mut description, result, &report.sources);
        Row {
            kernel,
            sides: [Some(kernel.with_passes()), kernel.stock()].map(|side| Some(&side?.figures)),
            times: String::from_iter(kernel.estimate().map(estimate::time)),
            time_ratio: kernel.time_ratio(),
            kind: kernel.trouble() as usize,
            reason: String::from_iter(kernel.slowdowns().next().map(|first| first.kind.key())),
            description,
        }
    });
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
    Ok(page(about, view, &summary, rows))
}

pub fn comparison(result: &Comparison, view: &View) -> Result<String> {
    let names = Names::among(result.entries.iter().map(|entry| &entry.kernel));
    let rows = result.entries.iter().map(|entry| {
        let mut description = Page::default();
        if entry.is_notable() {
            comparison::list(&mut description, entry, &names, usize::MAX / 4);
        }
        let mut observations = entry.observations.iter();
        let decisive = observations.find(|seen| seen.verdict == entry.verdict());
        let reason = decisive.map(|seen| match seen.subject.slowdown() {
            Some(slowdown) => slowdown.kind.key(),
            None => comparison::describe(entry, seen),
        });
        let ([old, new], sides) = (entry.figures(), entry.old.iter().chain([&entry.kernel]));
        let estimates = sides.filter(|_| new.is_some()).flat_map(Kernel::estimate);
        Row {
            kernel: &entry.kernel,
            sides: [new, old],
            times: Vec::from_iter(estimates.map(estimate::time)).join(" → "),
            time_ratio: entry.time_ratio(),
            kind: match entry.verdict() {
                Verdict::Fail => 0,
                Verdict::Warn => 1,
                Verdict::Pass => 2 + entry.outcome as usize,
            },
            reason: reason.unwrap_or_default(),
            description,
        }
    });
    let mut outcomes = Outcome::ALL;
    outcomes.sort();
    let mut kinds = vec!["fails".to_owned(), "warns".into()];
    kinds.extend(outcomes.map(Outcome::word));
    let (mut summary, mut title) = (result.page(view), "check");
    if view.update_command.is_none() {
        summary.verdict(comparison::verdict(result));
        title = "diff";
    }
    let about = json!({ "title": title, "kinds": kinds, "grave": 1, "sides": ["old", "new"] });
    Ok(page(about, view, &summary, rows))
}

fn page<'a>(
    mut about: Value,
    view: &View,
    summary: &Page,
    rows: impl Iterator<Item = Row<'a>>,
) -> String {
    // Values that many kernels share are stored once.
    let (mut texts, mut names, mut curves) = (IndexSet::new(), IndexSet::new(), Curves::default());
    let (rows, mut numbers) = (Vec::from_iter(rows), IndexSet::new());
    let readable = readable_names(rows.iter().map(|row| &*row.kernel.name));
    let (mut name_of, mut kernels) = (HashMap::new(), Vec::new());
    for row in rows {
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
        let (variant, limit) = (
            kernel.variant.as_deref().unwrap_or(""),
            report::limit(shown),
        );
        let description = blocks(&row.description).to_string();
        let words = [
            &kernel.target,
            &kernel.file,
            variant,
            &limit,
            &row.reason,
            &row.times,
            &description,
        ]
        .map(&mut text);
        let can_launch = is_there && shown.figures.occupancy > Some(0);
        let plots = can_launch.then(|| curves.of(shown));
        let estimate = kernel.estimate().filter(|_| is_there);
        let time = row.time_ratio.or(estimate.map(|time| time.timing.time()));
        let data = json!([name, row.kind, words, sides, shown.block_size, plots, time]);
        kernels.push(data.to_string());
    }
    let inputs = view.request.build.iter().chain(&view.request.paths);
    let inputs = Vec::from_iter(inputs.map(|path| path.display().to_string()));
    about["inputs"] = inputs.join(", ").into();
    about["summary"] = blocks(summary);
    about["top"] = view.top.into();
    about["sort"] = match view.sort {
        Some(Order::By(figure)) => json!(figure),
        _ => Value::Null,
    };
    about["figures"] = Figure::ALL
        .iter()
        .map(|figure| json!([figure.key(), figure.label(), figure.more_is_better()]))
        .collect();
    about["texts"] = json!(texts);
    about["names"] = json!(names);
    about["numbers"] = json!(numbers);
    about["curves"] = json!(curves.all);
    // Only `<` could end the script's element, and JSON has it only in strings.
    let data = format!("[{about},[{}]]", kernels.join(",")).replace('<', "\\u003c");
    let (style, body) = (include_str!("page.css"), include_str!("page.html"));
    let script = [include_str!("blocks.js"), include_str!("page.js")].concat();
    format!(
        "{body}<style>\n{style}</style>\n<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{script}</script>\n"
    )
}

/// As `blocks.js` reads them. What is said of single kernels goes with their rows.
fn blocks(page: &Page) -> Value {
    let span = |span: &Span| {
        let styles = [
            (BAD, "bad"),
            (CAUTION, "caution"),
            (GOOD, "good"),
            (BOLD, "bold"),
            (DIM, "dim"),
        ];
        let known = styles.into_iter().find(|&(style, _)| style == span.style);
        let (_, style) = known.unwrap_or_default();
        json!([span.text, if span.is_name { "name" } else { style }])
    };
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
            Block::Figure(figure) => figure.clone(),
            Block::Gap | Block::Kernel(_) => return None,
        })
    };
    page.0.iter().filter_map(block).collect()
}
