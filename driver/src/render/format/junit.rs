//! A comparison as JUnit XML: a suite for each target, and a case for each kernel.

use std::collections::BTreeMap;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::check::{Comparison, Verdict};
use crate::render::comparison::{describe, describe_remark, notes};
use crate::render::{Format, View};
use crate::text::printable;

inventory::submit!(Format {
    comparison: Some(comparison),
    ..Format::named("junit")
});

fn comparison(comparison: &Comparison, view: &View) -> Result<String> {
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for entry in view.entries(comparison) {
        let kernel = &entry.kernel;
        let phrases: Vec<String> = entry
            .observations
            .iter()
            .map(|observation| describe(entry, observation))
            .chain(entry.remarks().iter().map(describe_remark))
            .collect();
        let failure = (entry.verdict() == Verdict::Fail).then_some(NonSuccessKind::Failure);
        // The symbol, since overloads share a readable name.
        let name = kernel
            .variant
            .as_ref()
            .map_or(kernel.name.clone(), |variant| {
                format!("{} [{variant}]", kernel.name)
            });
        let mut case = case(&name, failure, &phrases.join("; "));
        case.set_classname(printable(&format!("{} {}", kernel.target, kernel.file)));
        suites.entry(&kernel.target).or_default().push(case);
    }

    let mut general = Vec::new();
    let stale_failure =
        (comparison.stale_verdict == Verdict::Fail).then_some(NonSuccessKind::Failure);
    general.extend(
        comparison
            .stale
            .iter()
            .map(|sentence| case(sentence, stale_failure, sentence)),
    );
    general.extend(notes(comparison).iter().map(|note| case(note, None, "")));
    for finding in &comparison.denied {
        general.push(case(finding, Some(NonSuccessKind::Failure), "denied"));
    }
    for failure in &comparison.errors {
        general.push(case(
            &failure.file,
            Some(NonSuccessKind::Error),
            &failure.message,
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
