//! Reads the JSON reports and baselines that wavefit has written.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::{Report, SCHEMA};

pub const MARK: &str = "\"kind\": \"baseline\"";

#[derive(Deserialize)]
struct Header {
    schema: u32,
    kind: Option<String>,
}

/// Reads a baseline or a JSON report.
pub fn parse(text: &str) -> Result<Report> {
    let invalid = "not a wavefit report or baseline";
    let Header { schema, kind } = serde_json::from_str(text).context(invalid)?;
    ensure!(
        schema == SCHEMA,
        "it has schema {schema}, and this version of wavefit reads schema {SCHEMA}"
    );
    if let Some(kind) = kind.filter(|kind| kind != "baseline") {
        bail!("{invalid}, but a {kind}");
    }
    let report: Report = serde_json::from_str(text).context(invalid)?;
    if let Some(failure) = report.errors.first() {
        bail!(
            "the report is incomplete: {} could not be measured when it was saved",
            failure.file
        );
    }
    Ok(report)
}

/// Whether this is a report, rather than a baseline or a comparison, which say what kind they are.
pub fn is_report(text: &str) -> bool {
    !is_damaged(text)
        && !serde_json::from_str(text).is_ok_and(|header: Header| header.kind.is_some())
}

/// Whether this is empty, or a baseline that is no longer JSON, as after a merge conflict.
pub fn is_damaged(text: &str) -> bool {
    text.trim().is_empty() || (text.contains(MARK) && serde_json::from_str::<Header>(text).is_err())
}
