//! SARIF 2.1.0, which code review tools show beside the source.

use std::collections::HashSet;

use anyhow::Result;
use clap::ValueEnum;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::model::explanation::{Cause, CauseKind, Explained};
use crate::model::{Kernel, Location, Report, SlowdownKind, readable_name};
use crate::render::View;
use crate::render::estimate::untried;
use crate::render::explain::{cause_title, remedy_notes, trouble};
use crate::render::snippet::{Sources, source_line};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Each result's rule, by the name of a finding's remark or by what `rule_of` gives a cause.
const RULES: &[(&str, &str)] = &[
    ("InMemory", "A private array stays in scratch memory"),
    ("ScalarInMemory", "A private scalar stays in scratch memory"),
    ("RuntimeIndex", "A private array is indexed at run time"),
    ("InLds", "LLVM moved a private array to LDS"),
    ("VgprSpills", "Vector registers spill"),
    ("SgprSpills", "Scalar registers spill"),
    (
        "CallFrame",
        "A call that is not inlined uses scratch memory",
    ),
    ("DynamicStack", "The size of the stack is not known"),
    ("Scratch", "The kernel uses scratch memory"),
];

/// The passes' findings, for `report`.
pub fn findings(report: &Report, view: &View) -> Result<String> {
    let (kernels, mut results) = (view.kernels(report), Vec::new());
    let in_kernels = kernels
        .iter()
        .map(|kernel| (&kernel.findings, Some(&kernel.file)));
    // Review tools refuse a result that has no file.
    let first_input = report.kernels.first().map(|kernel| &kernel.file);
    for (findings, file) in in_kernels.chain([(&report.other_findings, first_input)]) {
        for found in findings {
            if RULES.iter().any(|&(rule, _)| rule == found.kind) {
                let place = place(
                    &report.sources,
                    found.location.as_ref(),
                    file,
                    &found.function,
                );
                results.push(result(
                    &found.kind,
                    found.is_warning(),
                    &found.message,
                    place,
                ));
            }
        }
    }
    Ok(document(report, kernels, results))
}

/// One result for each cause, with its kernel's remedies, for `explain`.
pub fn explanations(report: &Report<Explained>, _: &View) -> Result<String> {
    let mut results = Vec::new();
    for explained in &report.kernels {
        let parts = explained.causes().iter().flat_map(|cause| &cause.parts);
        let variables = parts.filter(|part| part.kept_by.is_some());
        for cause in explained.causes().iter().chain(variables) {
            results.extend(of_cause(&report.sources, explained, cause));
        }
    }
    Ok(document(report, report.measured().collect(), results))
}

fn slowdowns(sources: &Sources, kernel: &Kernel) -> impl Iterator<Item = Value> {
    kernel.slowdowns().map(|found| {
        let assumed = String::from_iter(found.assumed.iter().map(|why| format!(" But {why}.")));
        let advice =
            String::from_iter(untried(found).map(|advice| format!("\nUntried remedy: {advice}.")));
        let text = format!(
            "In `{}`, {}.{assumed}{advice}",
            kernel.title(),
            found.message
        );
        let place = place(
            sources,
            found.location.as_ref(),
            Some(&kernel.file),
            &kernel.name,
        );
        result(&found.kind.key(), found.assumed.is_none(), &text, place)
    })
}

fn rule_of(cause: &Cause) -> Option<&'static str> {
    Some(match cause.kind {
        CauseKind::Array => "InMemory",
        CauseKind::Variable => "ScalarInMemory",
        CauseKind::LdsArray => "InLds",
        CauseKind::VgprSpills => "VgprSpills",
        CauseKind::SgprSpills => "SgprSpills",
        CauseKind::Callee | CauseKind::StackArguments => "CallFrame",
        CauseKind::DynamicStack => "DynamicStack",
        CauseKind::Temporary | CauseKind::Unknown => "Scratch",
        CauseKind::Reserved | CauseKind::Padding => return None,
    })
}

fn of_cause(sources: &Sources, explained: &Explained, cause: &Cause) -> Option<Value> {
    let (kernel, explanation) = (&explained.kernel, &explained.explanation);
    let (title, target, trouble) = (kernel.title(), &kernel.target, trouble(explained));
    let mut text = format!("{}. On {target}, `{title}` {trouble}.", cause_title(cause));
    for remedy in &explanation.remedies {
        text += &format!("\nRemedy: {}.", remedy.message);
        for (heading, note) in remedy_notes(kernel, remedy) {
            text += &format!("\n- {heading}: {note}");
        }
    }
    let kept_by = cause.kept_by.iter().flat_map(|used| &used.location);
    let mut locations = kept_by.chain(&cause.location).chain(&explanation.location);
    let place = place(sources, locations.next(), Some(&kernel.file), &kernel.name);
    let is_harmless =
        cause.bytes == 0 && matches!(cause.kind, CauseKind::VgprSpills | CauseKind::SgprSpills);
    Some(result(rule_of(cause)?, !is_harmless, &text, place))
}

fn result(rule: &str, is_warning: bool, text: &str, place: Value) -> Value {
    json!({
        "ruleId": rule,
        "level": if is_warning { "warning" } else { "note" },
        // Brackets would start a link, and braces a placeholder.
        "message": { "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") },
        "locations": [place],
    })
}

/// The line in the source, or failing that the input file.
fn place(
    sources: &Sources,
    location: Option<&Location>,
    input: Option<&String>,
    symbol: &str,
) -> Value {
    let function =
        json!({ "name": readable_name(symbol), "decoratedName": symbol, "kind": "function" });
    let mut place = json!({ "logicalLocations": [function] });
    if let Some(file) = location.map(|location| &location.file).or(input) {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        let path = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED);
        place["physicalLocation"]["artifactLocation"]["uri"] = format!("{scheme}{path}").into();
    }
    if let Some(location) = location.filter(|location| location.line > 0) {
        place["physicalLocation"]["region"] =
            json!({ "startLine": location.line, "startColumn": column(sources, location) });
    }
    place
}

/// Compilers count bytes, and SARIF counts characters.
fn column(sources: &Sources, Location { file, line, column }: &Location) -> usize {
    let bytes = column.saturating_sub(1) as usize;
    let before = source_line(sources, file, *line).get(..bytes);
    1 + before.map_or(bytes, |text| text.chars().count())
}

/// It adds the slowdowns of these kernels.
fn document<K>(report: &Report<K>, kernels: Vec<&Kernel>, mut results: Vec<Value>) -> String {
    for kernel in kernels {
        results.extend(slowdowns(&report.sources, kernel));
    }
    // Targets, and kernels that share a callee, repeat a result.
    let mut seen = HashSet::new();
    results.retain(|result| seen.insert(result.to_string()));
    let rule = |id: &str, text: &str| json!({ "id": id, "shortDescription": { "text": text } });
    let kinds = SlowdownKind::value_variants().iter();
    let rules = RULES.iter().map(|(id, text)| rule(id, text));
    let rules = rules.chain(kinds.map(|kind| rule(&kind.key(), kind.description())));
    let error = |text: String| json!({ "level": "error", "message": { "text": text } });
    let errors = report
        .errors
        .iter()
        .map(|failure| error(failure.to_string()));
    let document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "wavefit",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": errors.collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    });
    format!("{document:#}\n")
}
