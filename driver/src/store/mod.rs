//! The baselines, reports, recordings and tunings that users keep. Every release must open what an earlier one wrote.
//!
//! A new version gets a file like `schema1.rs`, and an arm in [`parse`] that brings the last one up to it.

pub mod baseline;
pub mod first_release;
pub mod recording;
mod schema1;

use std::path::Path;

use amdgpu::tuning::Tuning;
use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;

pub use schema1::{StoredKernel, StoredReport, StoredSlowdown, StoredTime, stored_slowdowns};

use crate::model::Report;
use crate::system::files;

/// The version of every JSON document that wavefit writes.
pub const SCHEMA: u32 = 1;

#[derive(Deserialize)]
struct Header {
    schema: u32,
    kind: Option<String>,
}

/// Reads a baseline or a JSON report.
pub fn parse(text: &str) -> Result<StoredReport> {
    let invalid = "not a wavefit report or baseline";
    let Header { schema, kind } = serde_json::from_str(text).context(invalid)?;
    if let Some(kind) = kind.filter(|kind| kind != "baseline") {
        bail!("{invalid}, but a {kind}");
    }
    let report: StoredReport = match schema {
        1 => serde_json::from_str(text).context(invalid)?,
        _ => bail!("it has schema {schema}, and this version of wavefit reads schema {SCHEMA}"),
    };
    let unmeasured = report.errors.first().map_or("", |failure| &failure.file);
    ensure!(
        report.errors.is_empty(),
        "the report is incomplete: {unmeasured} could not be measured when it was saved"
    );
    Ok(report)
}

pub fn read(text: &str) -> Result<Report> {
    parse(text).map(StoredReport::open)
}

/// Whether this is a report, rather than a baseline or a comparison, which say what kind they are.
pub fn is_report(text: &str) -> bool {
    !is_damaged(text)
        && !serde_json::from_str(text).is_ok_and(|header: Header| header.kind.is_some())
}

/// Whether this is empty, or a baseline that is no longer JSON, as after a merge conflict.
pub fn is_damaged(text: &str) -> bool {
    text.trim().is_empty()
        || (text.contains(baseline::MARK) && serde_json::from_str::<Header>(text).is_err())
}

pub fn read_tuning(path: &Path) -> Result<Tuning> {
    let tuning = files::read(path).and_then(|file| Tuning::parse(&file).map_err(Error::msg));
    tuning.with_context(|| format!("cannot read {}", path.display()))
}
