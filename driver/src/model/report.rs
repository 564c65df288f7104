//! Measured kernels, and whether the measurement can be trusted.

use std::collections::{BTreeSet, HashMap};

use derive_more::{AsMut, AsRef};
use isa::frame::map::FrameMap;
use serde::{Deserialize, Serialize};

use super::application::Application;
use super::{Finding, Kernel, Target};
use crate::text::printable;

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

/// The result of a command that has a `K` for each kernel.
#[derive(Debug)]
pub struct Report<K = Kernel> {
    /// The compilers that built the kernels, where they say.
    pub toolchain: BTreeSet<String>,
    pub kernels: Vec<K>,
    /// Findings in functions that no kernel is seen to call.
    pub other_findings: Vec<Finding>,
    /// Inputs that could not be measured. A report that has any is incomplete.
    pub errors: Vec<Failure>,
    /// The findings that `--deny` refuses.
    pub denied: Vec<String>,
    /// Why figures may be off, each as a sentence.
    pub caveats: BTreeSet<String>,
    /// Present where recordings or traces were given.
    pub application: Option<Application>,
    /// The text of the source files that it points into.
    pub sources: HashMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[display("{file}: {message}")]
pub struct Failure {
    pub file: String,
    pub message: String,
}

/// A kernel whose time was estimated in detail, unless its `time` says why not.
#[derive(AsRef, AsMut)]
pub struct Estimated {
    pub kernel: Kernel,
}

/// The frames of one file.
#[derive(Serialize)]
pub struct Frames {
    pub functions: Vec<FrameMap>,
    #[serde(skip)]
    pub status: Status,
}

impl<K> Default for Report<K> {
    fn default() -> Self {
        Report::of(Vec::new())
    }
}

impl<K> Report<K> {
    pub(crate) fn of(kernels: Vec<K>) -> Self {
        Report {
            toolchain: BTreeSet::new(),
            kernels,
            other_findings: Vec::new(),
            errors: Vec::new(),
            denied: Vec::new(),
            caveats: BTreeSet::new(),
            application: None,
            sources: HashMap::new(),
        }
    }

    pub(crate) fn failed(file: &str, error: &anyhow::Error) -> Self {
        let (file, message) = (file.to_owned(), format!("{error:#}"));
        Report {
            errors: vec![Failure { file, message }],
            ..Report::default()
        }
    }

    pub fn status(&self) -> Status {
        Status::of(self.errors.is_empty(), self.denied.is_empty())
    }

    /// The same report, with something else for each kernel, or nothing.
    pub(crate) fn convert<L>(self, convert: impl FnMut(K) -> Option<L>) -> Report<L> {
        Report {
            kernels: self.kernels.into_iter().filter_map(convert).collect(),
            toolchain: self.toolchain,
            other_findings: self.other_findings,
            errors: self.errors,
            denied: self.denied,
            caveats: self.caveats,
            application: self.application,
            sources: self.sources,
        }
    }

    pub(crate) fn absorb(&mut self, mut other: Self) {
        self.toolchain.append(&mut other.toolchain);
        match self.kernels.capacity() {
            0 => self.kernels = other.kernels,
            _ => self.kernels.append(&mut other.kernels),
        }
        self.other_findings.append(&mut other.other_findings);
        self.errors.append(&mut other.errors);
        self.caveats.append(&mut other.caveats);
    }
}

impl<K: AsRef<Kernel> + AsMut<Kernel>> Report<K> {
    /// The kernels themselves, without what a command adds to them.
    pub fn measured(&self) -> impl Iterator<Item = &Kernel> + Clone {
        self.kernels.iter().map(K::as_ref)
    }

    pub(crate) fn measured_mut(&mut self) -> impl Iterator<Item = &mut Kernel> {
        self.kernels.iter_mut().map(K::as_mut)
    }

    /// Puts the name of a file, or of a member of one, before each `file`.
    pub(crate) fn prefix_files(&mut self, name: &str) {
        for kernel in self.measured_mut() {
            kernel.file.insert_str(0, name);
        }
        for failure in &mut self.errors {
            failure.file.insert_str(0, name);
        }
    }

    pub(crate) fn add_features_to_variants(&mut self, target: &Target) {
        for kernel in self.measured_mut() {
            for feature in &target.features {
                kernel.add_to_variant(feature);
            }
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let in_kernels = self.measured().flat_map(|kernel| &kernel.findings);
        in_kernels.chain(&self.other_findings)
    }

    /// The findings that are warnings, each once.
    pub fn warnings(&self) -> BTreeSet<String> {
        let warnings = self.findings().filter(|finding| finding.is_warning());
        BTreeSet::from_iter(warnings.map(|finding| printable(&finding.to_string())))
    }
}
