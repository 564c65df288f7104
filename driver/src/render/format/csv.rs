//! A report as CSV: a row for each kernel, and an empty cell for what is unknown.

use anyhow::Result;

use crate::model::{Figure, Kernel, Report};
use crate::render::View;

pub fn report(report: &Report, view: &View) -> Result<String> {
    let with_stock = report.measured().any(|kernel| kernel.other.is_some());
    let keys = |prefix| {
        Figure::ALL
            .iter()
            .map(move |figure| format!("{prefix}{}", figure.key()))
    };
    let mut header =
        Vec::from(["file", "name", "readable_name", "target", "variant"].map(String::from));
    header.extend(keys("").chain(["warnings".into()]));
    header.extend(keys("stock_").filter(|_| with_stock));
    header.push("block_size".into());
    let has_launches = report.application.is_some();
    header.extend(
        ["calls", "total_seconds", "share"]
            .map(String::from)
            .into_iter()
            .filter(|_| has_launches),
    );
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;
    for kernel in view.kernels(report) {
        let (name, variant) = (
            kernel.readable_name(),
            kernel.variant.as_deref().unwrap_or(""),
        );
        let mut row =
            Vec::from([&kernel.file, &kernel.name, &name, &kernel.target, variant].map(as_text));
        let warnings = kernel.findings.iter().filter(|found| found.is_warning());
        row.extend(cells(Some(kernel.with_passes())));
        row.push(warnings.count().to_string());
        row.extend(cells(kernel.stock()).filter(|_| with_stock));
        let size = kernel.with_passes().block_size;
        row.push(size.map_or(String::new(), |size| size.to_string()));
        let usage = [
            kernel.calls().map(|calls| calls as f64),
            kernel.total_seconds(),
            kernel.share,
        ];
        row.extend(
            usage
                .map(|value| String::from_iter(value.map(|value| value.to_string())))
                .into_iter()
                .filter(|_| has_launches),
        );
        writer.write_record(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cells(kernel: Option<&Kernel>) -> impl Iterator<Item = String> {
    let cell = move |&figure: &Figure| match kernel.and_then(|kernel| kernel.figures.get(figure)) {
        None => String::new(),
        Some(value) if figure == Figure::DynamicStack => (value != 0).to_string(),
        Some(value) => value.to_string(),
    };
    Figure::ALL.iter().map(cell)
}

/// A spreadsheet runs a cell that starts like a formula, unless a quote comes first.
fn as_text(cell: &str) -> String {
    let formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']);
    if formula {
        format!("'{cell}")
    } else {
        cell.to_owned()
    }
}
