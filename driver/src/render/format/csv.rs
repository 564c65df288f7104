//! A report as CSV: a row for each kernel, and an empty cell for what is unknown.

use anyhow::Result;

use crate::model::{Figure, Figures, Report};
use crate::render::{Format, View};

inventory::submit!(Format {
    report: Some(report),
    ..Format::named("csv")
});

fn report(report: &Report, view: &View) -> Result<String> {
    let with_stock = report.kernels.iter().any(|kernel| kernel.stock.is_some());
    let mut writer = csv::Writer::from_writer(Vec::new());

    let mut header = ["file", "name", "readable_name", "target", "variant"]
        .map(String::from)
        .to_vec();
    header.extend(Figure::ALL.iter().map(|figure| figure.key().to_owned()));
    header.push("warnings".into());
    if with_stock {
        header.extend(
            Figure::ALL
                .iter()
                .map(|figure| format!("stock_{}", figure.key())),
        );
    }
    header.push("block_size".into());
    writer.write_record(header)?;

    for kernel in view.kernels(report) {
        let variant = kernel.variant.as_deref().unwrap_or_default();
        let mut row = [
            &kernel.file,
            &kernel.name,
            &kernel.readable_name(),
            &kernel.target,
            variant,
        ]
        .map(as_text)
        .to_vec();
        row.extend(cells(Some(&kernel.figures)));
        row.push(
            kernel
                .findings
                .iter()
                .filter(|finding| finding.is_warning())
                .count()
                .to_string(),
        );
        if with_stock {
            row.extend(cells(kernel.stock.as_ref()));
        }
        row.push(
            kernel
                .block_size
                .map_or(String::new(), |size| size.to_string()),
        );
        writer.write_record(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cells(figures: Option<&Figures>) -> impl Iterator<Item = String> {
    Figure::ALL.iter().map(
        move |&figure| match figures.and_then(|figures| figures.get(figure)) {
            None => String::new(),
            Some(value) if figure == Figure::DynamicStack => (value != 0).to_string(),
            Some(value) => value.to_string(),
        },
    )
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
