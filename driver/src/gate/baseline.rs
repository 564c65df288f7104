//! Saved kernels. A baseline is a JSON report cut down to what is compared, one kernel a line.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::identity::portable_path;
use crate::model::{Figures, Kernel, Report, SCHEMA};

const MARK: &str = "\"kind\": \"baseline\"";

#[derive(Deserialize)]
struct Header {
    schema: u32,
    kind: Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    target: &'a str,
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'a str>,
    #[serde(flatten)]
    figures: &'a Figures,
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

/// The kernels as a baseline holds them: without cache hashes, or the directory that all share.
pub fn portable(kernels: &[Kernel]) -> Vec<Kernel> {
    let paths: Vec<Vec<String>> = kernels
        .iter()
        .map(|kernel| portable_path(&kernel.file))
        .collect();
    let shared_with_first = |path: &Vec<String>| {
        let shared = path
            .iter()
            .zip(&paths[0])
            .take_while(|(part, first)| part == first);
        shared.count().min(path.len().saturating_sub(1))
    };
    let shared = paths.iter().map(shared_with_first).min().unwrap_or(0);
    let with_path = |(kernel, path): (&Kernel, &Vec<String>)| Kernel {
        file: path[shared..].join("/"),
        ..kernel.clone()
    };
    kernels.iter().zip(&paths).map(with_path).collect()
}

pub fn write(report: &Report) -> String {
    let mut kernels: Vec<&Kernel> = report.kernels.iter().collect();
    kernels.sort_by_key(|&kernel| {
        (
            &kernel.name,
            &kernel.target,
            &kernel.file,
            &kernel.variant,
            &kernel.figures,
        )
    });
    let lines = kernels.into_iter().map(|kernel| {
        let Kernel {
            name,
            target,
            file,
            variant,
            figures,
            ..
        } = kernel;
        Line {
            name,
            target,
            file,
            variant: variant.as_deref(),
            figures,
        }
    });
    format!(
        "{{\n  \"schema\": {SCHEMA},\n  {MARK},\n  \"toolchain\": {},\n  \"kernels\": {}\n}}\n",
        one_a_line(&report.toolchain),
        one_a_line(lines)
    )
}

fn one_a_line(items: impl IntoIterator<Item = impl Serialize>) -> String {
    let line = |item| {
        format!(
            "\n    {}",
            serde_json::to_string(&item).expect("keys are strings")
        )
    };
    format!(
        "[{}\n  ]",
        items.into_iter().map(line).collect::<Vec<_>>().join(",")
    )
}
