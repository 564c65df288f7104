//! Writes a baseline, which is a JSON report cut down to what is compared, one kernel a line.

use std::collections::BTreeSet;

use serde::Serialize;

use super::identity::portable_path;
use crate::model::saved::MARK;
use crate::model::{Figures, Kernel, SCHEMA};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Line<'a> {
    name: &'a str,
    target: &'a str,
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'a str>,
    #[serde(flatten)]
    figures: &'a Figures,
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

pub fn write(toolchain: &BTreeSet<String>, kernels: &[Kernel]) -> String {
    let mut lines = Vec::from_iter(kernels.iter().map(|kernel| Line {
        name: &kernel.name,
        target: &kernel.target,
        file: &kernel.file,
        variant: kernel.variant.as_deref(),
        figures: &kernel.figures,
    }));
    lines.sort();
    format!(
        "{{\n  \"schema\": {SCHEMA},\n  {MARK},\n  \"toolchain\": {},\n  \"kernels\": {}\n}}\n",
        one_a_line(toolchain),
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
