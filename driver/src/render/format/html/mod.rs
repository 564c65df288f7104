//! One page that needs no network. The data is JSON inside it, and `page.js` shows it as text.

mod curves;

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::{Value, json};

use crate::check::{Comparison, Outcome, Verdict};
use crate::model::triage::{Trouble, readable_names, split_template};
use crate::model::{Failure, Figure, Figures, Kernel, Report, Status};
use crate::render::snippet::Sources;
use crate::render::{Format, View, comparison, pressure, report};
use crate::text::count;
use curves::Curves;

inventory::submit!(Format {
    report: Some(|result, view| Ok(of_report(result, view, "report"))),
    registers: Some(|result, view| Ok(of_report(result, view, "registers"))),
    comparison: Some(|result, view| Ok(of_comparison(result, view))),
    ..Format::named("html")
});

/// The page knows these by their positions.
const FIGURES: [Figure; 9] = [
    Figure::ScratchBytes,
    Figure::Occupancy,
    Figure::Vgpr,
    Figure::LdsBytes,
    Figure::Sgpr,
    Figure::VgprSpills,
    Figure::SgprSpills,
    Figure::Instructions,
    Figure::DynamicStack,
];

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
    notes: Vec<String>,
}

fn of_report(report: &Report, view: &View, title: &str) -> String {
    let mut kernels = view.kernels(report);
    if view.sort.is_none() {
        kernels.sort_by_cached_key(|kernel| kernel.severity());
    }
    let row = |kernel: &'_ &'_ Kernel| {
        let warnings = kernel
            .findings
            .iter()
            .filter(|finding| finding.is_warning());
        (
            kernel.trouble() as usize,
            Vec::from_iter(
                warnings
                    .map(ToString::to_string)
                    .chain(kernel.why_it_cannot_launch()),
            ),
        )
    };
    let rows = kernels.iter().map(|&kernel| {
        let (kind, notes) = row(&kernel);
        Row {
            kernel,
            figures: Some(&kernel.figures),
            old: kernel.stock.as_ref(),
            kind,
            notes,
        }
    });
    let mut notes = vec![format!(
        "{}, the worst first.",
        count(report.kernels.len(), "kernel")
    )];
    notes.extend(
        report
            .denied
            .iter()
            .map(|finding| format!("Denied: {finding}.")),
    );
    notes.extend(report.caveats.iter().cloned());
    let about = json!({
        "title": title,
        "kinds": Trouble::ALL.map(Trouble::words),
        "grave": Trouble::Scratch as usize + 1,
        "sides": ["stock", "wavefit"],
    });
    page(
        about,
        notes,
        &report.errors,
        rows.collect(),
        &report.sources,
    )
}

fn of_comparison(result: &Comparison, view: &View) -> String {
    let mut outcomes = Outcome::ALL;
    outcomes.sort();
    let rows = view
        .entries(result)
        .into_iter()
        .take(view.top.unwrap_or(usize::MAX))
        .map(|entry| Row {
            kernel: &entry.kernel,
            figures: entry.new_figures(),
            old: entry.old.as_ref(),
            kind: if entry.verdict() == Verdict::Fail {
                0
            } else {
                1 + entry.outcome as usize
            },
            notes: entry
                .observations
                .iter()
                .map(|each| comparison::describe(entry, each))
                .collect(),
        });
    let kinds = Vec::from_iter(
        ["fails".to_owned()]
            .into_iter()
            .chain(outcomes.map(Outcome::word)),
    );
    let verdict = match result.status {
        Status::Fine => "The check passes.",
        Status::Failed => "The check fails.",
        Status::Untrusted => "The check is incomplete.",
    };
    let notes = [
        vec![format!("{} {verdict}", result.headline())],
        result.stale.clone(),
        comparison::notes(result),
    ];
    let about = json!({ "title": "diff", "kinds": kinds, "grave": 1, "sides": ["old", "new"] });
    page(
        about,
        notes.concat(),
        &result.errors,
        rows.collect(),
        &Sources::new(),
    )
}

fn page(
    mut about: Value,
    mut notes: Vec<String>,
    errors: &[Failure],
    rows: Vec<Row>,
    sources: &Sources,
) -> String {
    let (mut texts, mut names, mut curves) = (Pool::default(), Pool::default(), Curves::default());
    let readable = readable_names(rows.iter().map(|row| row.kernel));
    let (mut name_of, mut kernels) = (HashMap::new(), Vec::new());
    for Row {
        kernel,
        figures,
        old,
        kind,
        notes,
    } in rows
    {
        let mut text = |text: &str| texts.index(text.to_owned());
        let name = *name_of.entry(&kernel.name).or_insert_with(|| {
            let (template, arguments) = split_template(&readable[&*kernel.name]);
            names.index(Vec::from_iter(
                [template].into_iter().chain(arguments).map(&mut text),
            ))
        });
        let values = |figures: Option<&Figures>| {
            figures.map(|figures| FIGURES.map(|figure| figures.get(figure)))
        };
        let places = [
            &kernel.target,
            &kernel.file,
            kernel.variant.as_deref().unwrap_or(""),
            &report::limit(kernel),
        ]
        .map(&mut text);
        let notes = Vec::from_iter(notes.iter().map(|note| text(note)));
        let plots = figures.and_then(|_| curves.of(kernel));
        let row = json!([
            name,
            kind,
            places,
            values(figures),
            values(old),
            kernel.block_size,
            plots,
            notes,
            live(kernel, sources)
        ]);
        kernels.push(row.to_string());
    }
    notes.extend(
        errors
            .iter()
            .map(|failure| format!("Incomplete: could not measure {failure}")),
    );
    about["notes"] = notes.into();
    about["labels"] = json!(FIGURES.map(Figure::label));
    about["texts"] = texts.in_order().into();
    about["names"] = names.in_order().into();
    about["curves"] = curves.all.in_order().into();
    // Only `<` could end the script's element, and JSON has it only in strings.
    let data = format!("[{about},[{}]]", kernels.join(",")).replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    let body = include_str!("page.html");
    format!(
        "{body}<style>\n{style}</style>\n<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{script}</script>\n"
    )
}

/// The source with its live registers, and what holds them.
fn live(kernel: &Kernel, sources: &Sources) -> Option<Value> {
    let held = kernel.pressure.as_ref()?;
    let mut rows = Vec::new();
    for lines in held.lines.chunk_by(|a, b| a.file == b.file) {
        let text = Vec::from_iter(
            sources
                .get(&lines[0].file)
                .iter()
                .flat_map(|text| text.lines()),
        );
        rows.push(json!(["", null, lines[0].file]));
        rows.extend(lines.iter().map(|each| {
            json!([
                each.line,
                each.vgpr,
                text.get(each.line as usize - 1).unwrap_or(&"")
            ])
        }));
    }
    rows.extend(
        held.stretches
            .iter()
            .map(|each| json!([pressure::position(each), each.vgpr, each.text])),
    );
    let holders = held
        .holders
        .iter()
        .map(|holder| format!("{} {}", holder.vgpr, pressure::held(holder, held)));
    let estimates = held
        .estimated_because
        .iter()
        .map(|why| format!("This is an estimate: {why}."));
    let lds = held
        .lds_variables
        .iter()
        .map(|each| format!("LDS: {} B in {}", each.bytes, each.name));
    let notes = pressure::next_step(kernel)
        .into_iter()
        .chain([pressure::peak(held)])
        .chain(estimates)
        .chain(holders)
        .chain(lds);
    Some(json!({ "peak": held.peak_vgpr, "rows": rows, "notes": Vec::from_iter(notes) }))
}
