//! Measured kernels, and whether the measurement can be trusted.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Figures, Finding, Kernel, Target};
use crate::text::printable;

/// The version of every JSON document that wavefit writes.
pub const SCHEMA: u32 = 1;

/// How a run ended, as the command's exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Fine = 0,
    /// A regression or a denied finding.
    Failed = 1,
    /// Bad usage, bad input, a tool failed, or no kernel was found.
    Untrusted = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
}

impl Status {
    pub fn of(is_complete: bool, passes: bool) -> Status {
        match (is_complete, passes) {
            (false, _) => Status::Untrusted,
            (true, false) => Status::Failed,
            (true, true) => Status::Fine,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The compilers that built the kernels, where they say.
    #[serde(default)]
    pub toolchain: BTreeSet<String>,
    pub kernels: Vec<Kernel>,
    /// Findings in functions that no kernel is seen to call.
    #[serde(default)]
    pub other_findings: Vec<Finding>,
    /// Inputs that could not be measured. A report that has any is incomplete.
    #[serde(default)]
    pub errors: Vec<Failure>,
    /// The findings that `--deny` refuses.
    #[serde(skip)]
    pub denied: Vec<String>,
    /// Why figures may be off, each as a sentence.
    #[serde(skip)]
    pub caveats: BTreeSet<String>,
    /// The text of the source files that explanations point into.
    #[serde(skip)]
    pub sources: HashMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub file: String,
    pub message: String,
}

impl Report {
    pub fn status(&self) -> Status {
        Status::of(self.errors.is_empty(), self.denied.is_empty())
    }

    pub(crate) fn failed(file: &str, error: &anyhow::Error) -> Report {
        let (file, message) = (file.to_owned(), format!("{error:#}"));
        Report {
            errors: vec![Failure { file, message }],
            ..Report::default()
        }
    }

    pub(crate) fn absorb(&mut self, mut other: Report) {
        self.toolchain.append(&mut other.toolchain);
        match self.kernels.capacity() {
            0 => self.kernels = other.kernels,
            _ => self.kernels.append(&mut other.kernels),
        }
        self.other_findings.append(&mut other.other_findings);
        self.errors.append(&mut other.errors);
        self.caveats.append(&mut other.caveats);
    }

    /// Puts the name of a file, or of a member of one, before each `file`.
    pub(crate) fn prefix_files(&mut self, name: &str) {
        let kernels = self.kernels.iter_mut().map(|kernel| &mut kernel.file);
        let errors = self.errors.iter_mut().map(|failure| &mut failure.file);
        kernels
            .chain(errors)
            .for_each(|file| file.insert_str(0, name));
    }

    pub(crate) fn add_features_to_variants(&mut self, target: &Target) {
        for kernel in &mut self.kernels {
            target
                .features
                .iter()
                .for_each(|feature| kernel.add_to_variant(feature));
        }
    }

    /// Sets each kernel's `stock` from the stock build of the same module for the same target.
    pub(crate) fn set_stock(&mut self, stock: &Report) {
        let figures: HashMap<&str, &Figures> = stock
            .kernels
            .iter()
            .map(|kernel| (kernel.name.as_str(), &kernel.figures))
            .collect();
        for kernel in &mut self.kernels {
            kernel.stock = figures.get(kernel.name.as_str()).copied().cloned();
        }
    }

    /// The findings that are warnings, each once.
    pub fn warnings(&self) -> BTreeSet<String> {
        let in_kernels = self.kernels.iter().flat_map(|kernel| &kernel.findings);
        let findings = in_kernels.chain(&self.other_findings);
        let warnings = findings.filter(|finding| finding.is_warning());
        warnings.map(|each| printable(&each.to_string())).collect()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.file, self.message)
    }
}
