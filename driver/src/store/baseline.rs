//! Writes a baseline, which is a JSON report cut down to what is compared, one kernel a line.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{SCHEMA, StoredKernel, StoredTime};
use crate::model::{Figures, Launch};

pub const MARK: &str = "\"kind\": \"baseline\"";

#[derive(Serialize)]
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
    /// Its presence also tells this occupancy from one that the first release worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    block_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<&'a Launch>,
    #[serde(flatten)]
    time: Option<StoredTime>,
}

pub fn write(toolchain: &BTreeSet<String>, kernels: &[StoredKernel]) -> String {
    let mut lines = Vec::from_iter(kernels.iter().map(|kernel| {
        let identity = (&kernel.name, &kernel.target, &kernel.file, &kernel.variant);
        (identity, &kernel.figures, indented(line(kernel)))
    }));
    lines.sort();
    let kernels = Vec::from_iter(lines.into_iter().map(|(_, _, line)| line)).join(",");
    let toolchain = Vec::from_iter(toolchain.iter().map(indented)).join(",");
    format!(
        "{{\n  \"schema\": {SCHEMA},\n  {MARK},\n  \"toolchain\": [{toolchain}\n  ],\n  \"kernels\": [{kernels}\n  ]\n}}\n"
    )
}

fn line(kernel: &StoredKernel) -> Line<'_> {
    let mut time = kernel.time.clone();
    for slowdown in time.slowdowns.iter_mut().flatten() {
        slowdown.words = None;
    }
    time.time_ratio = None;
    Line {
        name: &kernel.name,
        target: &kernel.target,
        file: &kernel.file,
        variant: kernel.variant.as_deref(),
        figures: &kernel.figures,
        target_features: &kernel.target_features,
        block_size: kernel.block_size,
        launch: Some(&kernel.launch).filter(|&launch| *launch != Launch::default()),
        time: time.estimate.is_some().then_some(time),
    }
}

fn indented(item: impl Serialize) -> String {
    let json = serde_json::to_string(&item).expect("keys are strings");
    format!("\n    {json}")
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
