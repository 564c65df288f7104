//! Kernels and the report that holds them. Serialised, these types are `report --format json`.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::explanation::{Cause, Explanation};
use super::{Figures, Finding, Target};

/// The version of every JSON document that wavefit writes.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub file: String,
    /// The symbol.
    pub name: String,
    /// The processor, such as `gfx942`.
    pub target: String,
    /// What tells this kernel from others of its name: a Triton configuration, target features, `#2`.
    pub variant: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    pub max_workgroup_size: Option<u32>,
    pub occupancy_limit: Option<OccupancyLimit>,
    /// The same kernel without the passes, where both were built.
    pub stock: Option<Figures>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Only `explain` has one.
    #[serde(flatten, skip_deserializing)]
    pub explanation: Option<Explanation>,
}

/// What holds a kernel's occupancy where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OccupancyLimit {
    /// Empty when the kernel has the most waves that the hardware allows.
    pub limited_by: Vec<Resource>,
    /// What must be given up, all of it, for more waves.
    pub step_up: Option<Step>,
    /// What may still be added, of each, before a wave is lost.
    pub step_down: Option<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Vgpr,
    Sgpr,
    Lds,
    WorkgroupSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub vgpr: u32,
    pub sgpr: u32,
    pub lds_bytes: u32,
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
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub file: String,
    pub message: String,
}

impl Failure {
    pub fn new(file: &str, error: &anyhow::Error) -> Failure {
        Failure {
            file: file.to_owned(),
            message: format!("{error:#}"),
        }
    }
}

/// A symbol, demangled.
pub fn readable_name(name: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    let options = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    // Without the prefix, a C name such as `f` would be read as a type.
    let symbol = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name));
    symbol
        .and_then(|symbol| symbol.ok()?.demangle_with_options(&options).ok())
        .unwrap_or_else(|| name.to_owned())
}

impl Kernel {
    /// The symbol as its author wrote it, without parameter types.
    pub fn readable_name(&self) -> String {
        readable_name(&self.name)
    }

    /// The readable name and the variant.
    pub fn title(&self) -> String {
        match &self.variant {
            Some(variant) => format!("{} [{variant}]", self.readable_name()),
            None => self.readable_name(),
        }
    }

    /// Whether a pattern with `*` and `?` matches the symbol, the readable name or the title.
    pub fn matches(&self, pattern: &wildmatch::WildMatch) -> bool {
        pattern.matches(&self.name)
            || pattern.matches(&self.readable_name())
            || (self.variant.is_some() && pattern.matches(&self.title()))
    }

    pub fn causes(&self) -> &[Cause] {
        (self.explanation.as_ref()).map_or(&[], |explanation| &explanation.causes)
    }

    pub fn add_to_variant(&mut self, text: &str) {
        self.variant = Some(match self.variant.take() {
            Some(variant) => format!("{variant} {text}"),
            None => text.to_owned(),
        });
    }
}

impl Report {
    pub fn absorb(&mut self, mut other: Report) {
        self.toolchain.append(&mut other.toolchain);
        self.kernels.append(&mut other.kernels);
        self.other_findings.append(&mut other.other_findings);
        self.errors.append(&mut other.errors);
    }

    pub fn add_features_to_variants(&mut self, target: &Target) {
        for kernel in &mut self.kernels {
            target
                .features
                .iter()
                .for_each(|feature| kernel.add_to_variant(feature));
        }
    }

    /// Sets each kernel's `stock` from the stock build of the same module for the same target.
    pub fn set_stock(&mut self, stock: &Report) {
        let figures: HashMap<&str, &Figures> = stock
            .kernels
            .iter()
            .map(|kernel| (kernel.name.as_str(), &kernel.figures))
            .collect();
        for kernel in &mut self.kernels {
            kernel.stock = figures.get(kernel.name.as_str()).copied().cloned();
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        let in_kernels = self.kernels.iter().flat_map(|kernel| &kernel.findings);
        in_kernels
            .chain(&self.other_findings)
            .filter(|finding| finding.is_warning())
    }
}
