//! One page that needs no network. The data is JSON inside it, and `page.js` shows it as text.
//!
//! All its sentences are the blocks that the text format prints, so neither can fall behind. The
//! page adds a list of every kernel, and plots.

mod curves;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use serde_json::{Value, json};

use crate::check::{Comparison, Outcome, Verdict};
use crate::model::triage::{Trouble, readable_names, split_template};
use crate::model::{Figure, Figures, Kernel, Report};
use crate::render::names::Names;
use crate::render::page::{Align, Block, Page, Span};
use crate::render::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::render::{
    ForEstimates, Format, Order, View, comparison, estimate, explain, pressure, report,
};
use curves::Curves;

inventory::submit!(Format {
    report: Some(|result, view| {
        let describe =
            |page: &mut Page, kernel: &Kernel| report::of_kernel(page, kernel, &mut HashSet::new());
        Ok(of_report(
            result,
            view,
            "report",
            report::page(result, view),
            &describe,
        ))
    }),
    registers: Some(|result, view| {
        let describe = |page: &mut Page, kernel: &Kernel| {
            kernel
                .pressure
                .iter()
                .for_each(|held| pressure::of_kernel(page, kernel, held, &result.sources));
        };
        Ok(of_report(
            result,
            view,
            "registers",
            pressure::page(result),
            &describe,
        ))
    }),
    explanation: Some(|result, view| {
        let describe =
            |page: &mut Page, kernel: &Kernel| explain::of_kernel(page, kernel, &result.sources);
        Ok(of_report(
            result,
            view,
            "explain",
            explain::page(result),
            &describe,
        ))
    }),
    comparison: Some(|result, view| Ok(of_comparison(result, view))),
    ..Format::named("html")
});
inventory::submit!(ForEstimates("html", |result, view| {
    let describe =
        |page: &mut Page, kernel: &Kernel| estimate::of_kernel(page, kernel, &result.sources);
    Ok(of_report(
        result,
        view,
        "estimate",
        estimate::page(result, view),
        &describe,
    ))
}));

/// Values that many kernels share are stored once.
struct Pool<T>(HashMap<T, usize>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool(HashMap::new())
    }
}

impl<T: Eq + Hash> Pool<T> {
    fn index(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn in_order(self) -> Vec<T> {
        let mut all = Vec::from_iter(self.0);
        all.sort_by_key(|each| each.1);
        all.into_iter().map(|each| each.0).collect()
    }
}

struct Row<'a> {
    kernel: &'a Kernel,
    figures: Option<&'a Figures>,
    old: Option<&'a Figures>,
    /// An index into the page's kinds, which are worst first.
    kind: usize,
    /// What is wrong with it, in a few words.
    reason: String,
    description: Page,
}

fn of_report(
    report: &Report,
    view: &View,
    title: &str,
    mut summary: Page,
    describe: &dyn Fn(&mut Page, &Kernel),
) -> String {
    let mut kernels = Vec::from_iter(&report.kernels);
    kernels.sort_by_cached_key(|kernel| kernel.severity());
    let rows = kernels.into_iter().map(|kernel| {
        let mut description = Page::default();
        describe(&mut description, kernel);
        let reason = kernel
            .timing()
            .and_then(|own| Some(own.notable_slowdowns().next()?.kind.key()));
        let (figures, old) = (Some(&kernel.figures), kernel.stock.as_ref());
        Row {
            kernel,
            figures,
            old,
            kind: kernel.trouble() as usize,
            reason: reason.unwrap_or_default(),
            description,
        }
    });
    let denied = report
        .denied
        .iter()
        .map(|finding| format!("Denied: {finding}."));
    denied
        .chain(report.caveats.iter().cloned())
        .for_each(|note| summary.line([note.into()]));
    let about = json!({
        "title": title,
        "kinds": Trouble::ALL.map(Trouble::words),
        "grave": Trouble::Scratch as usize + 1,
        "sides": ["stock", "wavefit"],
        "opens": title != "report",
    });
    page(about, view, &summary, rows)
}

fn of_comparison(result: &Comparison, view: &View) -> String {
    let (mut outcomes, names) = (
        Outcome::ALL,
        Names::among(result.entries.iter().map(|entry| &entry.kernel)),
    );
    outcomes.sort();
    let rows = result.entries.iter().map(|entry| {
        let mut description = Page::default();
        if entry.is_notable() {
            comparison::list(&mut description, entry, &names, usize::MAX / 4);
        }
        let observations = entry
            .observations
            .iter()
            .filter(|each| each.verdict == entry.verdict());
        let remarks = entry
            .remarks()
            .into_iter()
            .filter(|each| each.verdict == entry.verdict());
        let remarks = remarks.map(|each| each.slowdown.map_or(each.message, |kind| kind.key()));
        Row {
            kernel: &entry.kernel,
            figures: entry.new_figures(),
            old: entry.old.as_ref(),
            kind: match entry.verdict() {
                Verdict::Fail => 0,
                Verdict::Warn => 1,
                Verdict::Pass => 2 + entry.outcome as usize,
            },
            reason: observations
                .map(|each| comparison::describe(entry, each))
                .chain(remarks)
                .next()
                .unwrap_or_default(),
            description,
        }
    });
    let kinds = Vec::from_iter(
        ["fails", "warns"]
            .map(String::from)
            .into_iter()
            .chain(outcomes.map(Outcome::word)),
    );
    let mut summary = comparison::page(result, view, false);
    let title = if view.update_command.is_some() {
        "check"
    } else {
        "diff"
    };
    if view.update_command.is_none() {
        summary.verdict(comparison::verdict(result));
    }
    page(
        json!({ "title": title, "kinds": kinds, "grave": 1, "sides": ["old", "new"] }),
        view,
        &summary,
        rows,
    )
}

fn page<'a>(
    mut about: Value,
    view: &View,
    summary: &Page,
    rows: impl Iterator<Item = Row<'a>>,
) -> String {
    let (mut texts, mut names, mut curves) = (Pool::default(), Pool::default(), Curves::default());
    let (rows, mut numbers) = (Vec::from_iter(rows), Pool::default());
    let readable = readable_names(rows.iter().map(|row| row.kernel));
    let (mut name_of, mut kernels) = (HashMap::new(), Vec::new());
    for Row {
        kernel,
        figures,
        old,
        kind,
        reason,
        description,
    } in rows
    {
        let mut text = |text: &str| texts.index(text.to_owned());
        let name = *name_of.entry(&kernel.name).or_insert_with(|| {
            let (template, arguments) = split_template(&readable[&*kernel.name]);
            names.index(Vec::from_iter(
                [&kernel.name, template]
                    .into_iter()
                    .chain(arguments)
                    .map(&mut text),
            ))
        });
        let sides = [figures, old].map(|side| {
            side.map(|figures| {
                numbers.index(Vec::from_iter(
                    Figure::ALL.iter().map(|&each| figures.get(each)),
                ))
            })
        });
        let timing = kernel
            .timing()
            .filter(|_| figures.is_some())
            .unwrap_or_default();
        let times = Vec::from_iter(
            timing
                .old_estimate
                .iter()
                .chain(&timing.estimate)
                .map(estimate::time),
        )
        .join(" → ");
        let (variant, limit) = (
            kernel.variant.as_deref().unwrap_or(""),
            report::limit(kernel),
        );
        let words = [
            &kernel.target,
            &kernel.file,
            variant,
            &limit,
            &reason,
            &times,
            &blocks(&description).to_string(),
        ]
        .map(&mut text);
        let plots = figures
            .filter(|own| own.occupancy > Some(0))
            .and_then(|_| curves.of(kernel));
        let time = timing.time_ratio.or(timing
            .estimate
            .as_ref()
            .map(|own| own.seconds.unwrap_or(own.cycles)));
        kernels.push(json!([name, kind, words, sides, kernel.block_size, plots, time]).to_string());
    }
    let inputs = view
        .request
        .build
        .iter()
        .chain(&view.request.paths)
        .map(|path| path.display().to_string());
    about["inputs"] = Vec::from_iter(inputs).join(", ").into();
    about["summary"] = blocks(summary);
    about["top"] = view.top.into();
    about["sort"] = json!(
        view.sort
            .and_then(|order| if let Order::By(figure) = order {
                Some(figure)
            } else {
                None
            })
    );
    about["figures"] = Figure::ALL
        .iter()
        .map(|each| json!([each.key(), each.label(), each.more_is_better()]))
        .collect();
    about["texts"] = texts.in_order().into();
    about["names"] = names.in_order().into();
    about["numbers"] = numbers.in_order().into();
    about["curves"] = curves.all.in_order().into();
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
        let style = styles
            .iter()
            .find(|each| each.0 == span.style)
            .map_or("", |each| each.1);
        json!([span.text, if span.is_name { "name" } else { style }])
    };
    let spans = |spans: &Vec<Span>| Value::from_iter(spans.iter().map(span));
    let block = |block: &Block| {
        Some(match block {
            Block::Line(line) => json!({ "line": spans(line) }),
            Block::Item(item) => json!({ "item": spans(item) }),
            Block::Verdict(verdict) => json!({ "verdict": [span(verdict)] }),
            Block::Table(table) => {
                let columns = Vec::from_iter(
                    table
                        .columns
                        .iter()
                        .map(|each| json!([each.0, each.1 == Align::Left])),
                );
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
