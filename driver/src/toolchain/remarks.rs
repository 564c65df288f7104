//! Turns the YAML remarks of `wavefit-report` into findings, and gives them to their kernels.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::isa::assembly::Assembly;
use crate::model::{Finding, Kernel, Location, Severity};
use crate::yaml;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Remark {
    pass: String,
    name: String,
    function: String,
    debug_loc: Option<Location>,
    #[serde(default)]
    args: Vec<Argument>,
}

/// One key and its text, and perhaps a location.
type Argument = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Number(i64),
    Other(serde::de::IgnoredAny),
}

/// One remark.
pub struct Record {
    /// `Passed`, `Missed`, `Analysis` or `Failure`.
    pub kind: String,
    pub pass: String,
    pub name: String,
    pub function: String,
    location: Option<Location>,
    arguments: Vec<(String, String)>,
}

impl Record {
    fn new(kind: &str, remark: Remark) -> Record {
        let arguments =
            (remark.args.into_iter().flatten()).filter_map(|(key, value)| match value {
                Value::Text(text) => Some((key, text)),
                Value::Number(number) => Some((key, number.to_string())),
                Value::Other(_) => None,
            });
        Record {
            kind: kind.to_owned(),
            pass: remark.pass,
            name: remark.name,
            function: remark.function,
            location: remark.debug_loc,
            arguments: arguments.collect(),
        }
    }

    /// The texts that have this key and are not empty.
    pub fn all(&self, wanted: &'static str) -> impl Iterator<Item = &str> {
        (self.arguments.iter())
            .filter(move |(key, text)| key == wanted && !text.is_empty())
            .map(|(_, text)| text.as_str())
    }

    pub fn get(&self, key: &'static str) -> Option<&str> {
        self.all(key).next()
    }
}

pub fn records(text: &str) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    // Each document starts with its kind as a tag: `--- !Missed`.
    for document in format!("\n{text}").split("\n--- !").skip(1) {
        let (kind, body) = document.split_once('\n').unwrap_or_default();
        let remark = yaml::parse(body).context("cannot read the plugin's remarks")?;
        records.push(Record::new(kind, remark));
    }
    Ok(records)
}

pub fn findings(text: &str) -> Result<Vec<Finding>> {
    let records = records(text)?.into_iter();
    let reported = records.filter(|record| record.pass == "wavefit-report");
    Ok(reported.map(finding).collect())
}

fn finding(record: Record) -> Finding {
    let argument = |key| record.get(key).map(str::to_owned);
    Finding {
        severity: if record.kind == "Failure" {
            Severity::Warning
        } else {
            Severity::Note
        },
        message: record
            .arguments
            .iter()
            .map(|(_, text)| text.as_str())
            .collect(),
        variable: argument("Variable"),
        bytes: argument("Bytes").and_then(|bytes| bytes.parse().ok()),
        index: argument("Index"),
        outcome: argument("Outcome"),
        reason: argument("Reason"),
        kind: record.name,
        function: record.function,
        location: record.location,
    }
}

/// Gives each kernel the findings in itself and in all it calls. Returns those that none took.
pub fn distribute(
    findings: &[Finding],
    assembly: &Assembly,
    kernels: &mut [Kernel],
) -> Vec<Finding> {
    let references: HashMap<&str, BTreeSet<&str>> = (assembly.functions.iter())
        .map(|function| (function.name, function.references().collect()))
        .collect();
    let mut by_function: HashMap<&str, Vec<&Finding>> = HashMap::new();
    for finding in findings {
        by_function
            .entry(&finding.function)
            .or_default()
            .push(finding);
    }
    let mut reached = BTreeSet::new();
    for Kernel { name, findings, .. } in kernels {
        let mut seen = BTreeSet::new();
        let mut waiting = vec![name.as_str()];
        while let Some(function) = waiting.pop() {
            if seen.insert(function) {
                findings.extend(
                    by_function
                        .get(function)
                        .into_iter()
                        .flatten()
                        .copied()
                        .cloned(),
                );
                waiting.extend(references.get(function).into_iter().flatten());
            }
        }
        reached.append(&mut seen);
    }
    findings
        .iter()
        // clang keeps an uncalled copy of each OpenCL kernel, which would repeat its findings.
        .filter(|finding| !finding.function.starts_with("__clang_ocl_kern_imp_"))
        .filter(|finding| !reached.contains(finding.function.as_str()))
        .cloned()
        .collect()
}
