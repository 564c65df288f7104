//! SARIF 2.1.0, which code review tools show beside the source.

use std::collections::HashSet;

use clap::ValueEnum;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::model::explanation::{Cause, CauseKind};
use crate::model::{Finding, Kernel, Location, Report, Slowdown, SlowdownKind, readable_name};
use crate::render::explain::{cause_title, remedy_notes, trouble};
use crate::render::{Format, View};

inventory::submit!(Format {
    report: Some(|result, view| Ok(findings(result, view))),
    explanation: Some(|result, _| Ok(explanations(result))),
    ..Format::named("sarif")
});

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
fn findings(report: &Report, view: &View) -> String {
    let in_kernels = view.kernels(report).into_iter().flat_map(|kernel| {
        (kernel.findings.iter()).map(|finding| (finding, Some(kernel.file.as_str())))
    });
    // Review tools refuse a result that has no file.
    let first_input = report.kernels.first().map(|kernel| kernel.file.as_str());
    let others = report
        .other_findings
        .iter()
        .map(|finding| (finding, first_input));
    let results = in_kernels
        .chain(others)
        .filter(|(finding, _)| RULES.iter().any(|rule| rule.0 == finding.kind))
        .map(|(finding, file): (&Finding, _)| {
            let place = place(report, finding.location.as_ref(), file, &finding.function);
            result(&finding.kind, finding.is_warning(), &finding.message, place)
        });
    document(
        report,
        results.chain(
            view.kernels(report)
                .into_iter()
                .flat_map(|kernel| slowdowns(report, kernel)),
        ),
    )
}

/// One result for each cause, with its kernel's remedies, for `explain`.
fn explanations(report: &Report) -> String {
    let results = report.kernels.iter().flat_map(|kernel| {
        let parts = kernel.causes().iter().flat_map(|cause| &cause.parts);
        let variables = parts.filter(|part| part.kept_by.is_some());
        (kernel.causes().iter().chain(variables))
            .filter_map(|cause| of_cause(report, kernel, cause))
    });
    document(
        report,
        results.chain(
            report
                .kernels
                .iter()
                .flat_map(|kernel| slowdowns(report, kernel)),
        ),
    )
}

fn slowdowns(report: &Report, kernel: &Kernel) -> Vec<Value> {
    let of_slowdown = |each: &Slowdown| {
        let assumed = each
            .assumed
            .as_ref()
            .map_or(String::new(), |why| format!(" But {why}."));
        let text = format!(
            "In `{}`, {}.{assumed}\nUntried remedy: {}.",
            kernel.title(),
            each.message,
            each.advice
        );
        let place = place(
            report,
            each.location.as_ref(),
            Some(&kernel.file),
            &kernel.name,
        );
        result(&each.kind.key(), each.assumed.is_none(), &text, place)
    };
    kernel
        .timing()
        .unwrap_or_default()
        .notable_slowdowns()
        .map(of_slowdown)
        .collect()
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

fn of_cause(report: &Report, kernel: &Kernel, cause: &Cause) -> Option<Value> {
    let explanation = kernel.explanation.as_ref()?;
    let (title, trouble) = (kernel.title(), trouble(kernel));
    let mut text = format!(
        "{}. On {}, `{title}` {trouble}.",
        cause_title(cause),
        kernel.target
    );
    for remedy in &explanation.remedies {
        text += &format!("\nRemedy: {}.", remedy.message);
        for (heading, note) in remedy_notes(kernel, remedy) {
            text += &format!("\n- {heading}: {note}");
        }
    }
    let kept_by = cause.kept_by.iter().flat_map(|used| &used.location);
    let mut locations = kept_by.chain(&cause.location).chain(&explanation.location);
    let place = place(report, locations.next(), Some(&kernel.file), &kernel.name);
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
fn place(report: &Report, location: Option<&Location>, input: Option<&str>, symbol: &str) -> Value {
    let function =
        json!({ "name": readable_name(symbol), "decoratedName": symbol, "kind": "function" });
    let mut place = json!({ "logicalLocations": [function] });
    if let Some(file) = location.map(|location| location.file.as_str()).or(input) {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        let path = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED);
        place["physicalLocation"]["artifactLocation"]["uri"] = format!("{scheme}{path}").into();
    }
    if let Some(location) = location.filter(|location| location.line > 0) {
        place["physicalLocation"]["region"] =
            json!({ "startLine": location.line, "startColumn": column(report, location) });
    }
    place
}

/// Compilers count bytes, and SARIF counts characters.
fn column(report: &Report, Location { file, line, column }: &Location) -> usize {
    let bytes = column.saturating_sub(1) as usize;
    let source = report.sources.get(file);
    let before = source.and_then(|text| text.lines().nth(*line as usize - 1)?.get(..bytes));
    1 + before.map_or(bytes, |text| text.chars().count())
}

fn document(report: &Report, results: impl Iterator<Item = Value>) -> String {
    // Targets, and kernels that share a callee, repeat a result.
    let mut seen = HashSet::new();
    let results: Vec<Value> = results
        .filter(|result| seen.insert(result.to_string()))
        .collect();
    let kinds = SlowdownKind::value_variants()
        .iter()
        .map(|kind| (kind.key(), kind.description()));
    let rules = RULES
        .iter()
        .map(|&(id, text)| (id.to_owned(), text))
        .chain(kinds)
        .map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    let errors = report
        .errors
        .iter()
        .map(|failure| json!({ "level": "error", "message": { "text": failure.to_string() } }));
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
