//! A comparison as JUnit XML: a suite for each target, and a case for each kernel.

use std::collections::BTreeMap;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::check::Comparison;
use crate::model::Verdict;
use crate::render::View;
use crate::render::comparison::{describe, notes};
use crate::text::printable;

pub fn comparison(comparison: &Comparison, view: &View) -> Result<String> {
    let failure = |verdict| (verdict == Verdict::Fail).then_some(NonSuccessKind::Failure);
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for entry in view.entries(comparison) {
        let kernel = &entry.kernel;
        let phrases = Vec::from_iter(entry.observations.iter().map(|seen| describe(entry, seen)));
        // The symbol, since overloads share a readable name.
        let name = kernel.name.clone() + &kernel.variant_in_brackets();
        let mut case = case(&name, failure(entry.verdict()), &phrases.join("; "));
        case.set_classname(printable(&format!("{} {}", kernel.target, kernel.file)));
        suites.entry(&kernel.target).or_default().push(case);
    }
    let mut general = Vec::new();
    for sentence in &comparison.stale {
        general.push(case(sentence, failure(comparison.stale_verdict), sentence));
    }
    general.extend(notes(comparison).iter().map(|note| case(note, None, "")));
    for finding in &comparison.denied {
        general.push(case(finding, failure(Verdict::Fail), "denied"));
    }
    for error in &comparison.errors {
        general.push(case(
            &error.file,
            Some(NonSuccessKind::Error),
            &error.message,
        ));
    }
    suites.extend((!general.is_empty()).then_some(("wavefit", general)));
    let mut report = Report::new("wavefit");
    for (name, cases) in suites {
        let mut suite = TestSuite::new(printable(name));
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

fn case(name: &str, failure: Option<NonSuccessKind>, message: &str) -> TestCase {
    let mut status = failure.map_or_else(TestCaseStatus::success, TestCaseStatus::non_success);
    status.set_message(printable(message));
    let mut case = TestCase::new(printable(name), status);
    if failure.is_none() && !message.is_empty() {
        case.set_system_out(printable(message));
    }
    case
}
