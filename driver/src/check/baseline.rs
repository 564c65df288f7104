//! Writes a baseline, which is a JSON report cut down to what is compared, one kernel a line.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::identity::portable_path;
use crate::model::saved::MARK;
use crate::model::{Figures, Kernel, Launch, SCHEMA, Slowdown};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Line<'a> {
    name: &'a str,
    target: &'a str,
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'a str>,
    #[serde(flatten)]
    figures: &'a Figures,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    target_features: &'a [String],
    /// Its presence also tells this occupancy from one that an old release worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    block_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<Launch>,
    /// As JSON, which sorts.
    #[serde(flatten, serialize_with = "fields")]
    timing: String,
}

fn fields<S: serde::Serializer>(json: &str, to: S) -> Result<S::Ok, S::Error> {
    let fields: serde_json::Value =
        serde_json::from_str(json).map_err(serde::ser::Error::custom)?;
    fields.serialize(to)
}

/// Lines move with every edit, and are found anew for what has changed. So they are left out.
fn timing(kernel: &Kernel) -> String {
    let timing = kernel.timing().unwrap_or_default();
    let brief = |each: &Slowdown| json!({ "kind": each.kind, "count": each.count, "matters": each.matters, "assumed": each.assumed });
    let slowdowns = timing
        .slowdowns
        .as_ref()
        .map(|all| Vec::from_iter(all.iter().map(brief)));
    match &timing.estimate {
        Some(estimate) if timing.digest.is_some() => {
            json!({ "digest": timing.digest, "estimate": estimate, "slowdowns": slowdowns })
        }
        Some(estimate) => json!({ "estimate": estimate, "slowdowns": slowdowns }),
        None => json!({}),
    }
    .to_string()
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

/// The two texts that a merge could not choose between, or twice the text if it has no conflict.
pub fn sides_of_conflict(text: &str) -> [String; 2] {
    let (mut sides, mut is_on) = ([String::new(), String::new()], [true, true]);
    for line in text.split_inclusive('\n') {
        match line.get(..7) {
            Some("<<<<<<<") => is_on = [true, false],
            Some("|||||||") => is_on = [false, false],
            Some("=======") => is_on = [false, true],
            Some(">>>>>>>") => is_on = [true, true],
            _ => (0..2)
                .filter(|&side| is_on[side])
                .for_each(|side| sides[side] += line),
        }
    }
    sides
}

pub fn write(toolchain: &BTreeSet<String>, kernels: &[Kernel]) -> String {
    let mut lines = Vec::from_iter(kernels.iter().map(|kernel| Line {
        name: &kernel.name,
        target: &kernel.target,
        file: &kernel.file,
        variant: kernel.variant.as_deref(),
        figures: &kernel.figures,
        target_features: &kernel.target_features,
        block_size: kernel.block_size,
        timing: timing(kernel),
        launch: Some(kernel.launch).filter(|&launch| launch != Launch::default()),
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
