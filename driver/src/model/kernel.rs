//! A kernel, as `report --format json` shows it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::explanation::{Cause, Explanation};
use super::pressure::{Code, Pressure};
use super::tuning::Tuned;
use super::{Allocation, Figures, Finding, Launch, OccupancyLimit, Target};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub file: String,
    /// The symbol.
    pub name: String,
    /// The processor, such as `gfx942`.
    pub target: String,
    /// Such as `xnack-`, where its code is only for that setting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_features: Vec<String>,
    /// What tells this kernel from others of its name: a Triton configuration, target features, `#2`.
    pub variant: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    /// How many of its scratch loads and stores are inside a loop. Absent where it has none at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scratch_in_loops: Option<u32>,
    pub max_workgroup_size: Option<u32>,
    /// The threads in a block that `occupancy` assumes. Files that an old release wrote have none.
    pub block_size: Option<u32>,
    pub occupancy_limit: Option<OccupancyLimit>,
    /// What is known of its launch.
    #[serde(default)]
    pub launch: Launch,
    pub allocation: Option<Allocation>,
    /// The same kernel without the passes, where both were built.
    pub stock: Option<Figures>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Only `explain` has one.
    #[serde(flatten, skip_deserializing)]
    pub explanation: Option<Box<Explanation>>,
    /// From `registers`, and from `explain` for the kernels that it goes into.
    #[serde(flatten, skip_deserializing)]
    pub pressure: Option<Box<Pressure>>,
    /// Only `tune` has one.
    #[serde(flatten, skip_deserializing)]
    pub tuned: Option<Box<Tuned>>,
    /// Code is not kept. This is only the token by which [`Kernel::timing`] finds its answer.
    #[serde(flatten, with = "super::attached")]
    pub code: Option<Arc<Code>>,
}

/// A symbol, demangled.
pub fn readable_name(name: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    if name.starts_with("_Z") && !name.is_ascii() {
        return with_other_letters(name);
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

/// The demangler takes only ASCII, so each other letter stands in as a token of as many bytes.
fn with_other_letters(name: &str) -> String {
    let letters = BTreeSet::from_iter(name.chars().filter(|c| !c.is_ascii()));
    let token = |(letter, mark): (char, char)| {
        (
            letter.to_string(),
            format!("${mark}{}", "_".repeat(letter.len_utf8() - 2)),
        )
    };
    let tokens = Vec::from_iter(
        letters
            .into_iter()
            .zip(('A'..='Z').chain('a'..='z'))
            .map(token),
    );
    let plain = (tokens.iter()).fold(name.to_owned(), |text, it| text.replace(&it.0, &it.1));
    if !plain.is_ascii() || name.contains('$') {
        return name.to_owned();
    }
    (tokens.iter()).fold(readable_name(&plain), |text, it| text.replace(&it.1, &it.0))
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

    /// The processor with its features.
    pub fn target_id(&self) -> Target {
        // Old releases kept the features only in the variant.
        let words = self.variant.iter().flat_map(|variant| variant.split(' '));
        let named = words
            .filter(|word| word.ends_with(['+', '-']))
            .map(str::to_owned);
        Target {
            processor: self.target.clone(),
            features: self.target_features.iter().cloned().chain(named).collect(),
        }
    }

    pub fn causes(&self) -> &[Cause] {
        (self.explanation.as_ref()).map_or(&[], |explanation| &explanation.causes)
    }

    /// Whether it has scratch, or arrays that LLVM moved to LDS. That is worse than spills to registers.
    pub(crate) fn has_arrays_in_memory(&self) -> bool {
        self.figures.uses_scratch() || self.causes().iter().any(|it| it.lds_bytes > Some(0))
    }

    pub(crate) fn has_something_to_explain(&self) -> bool {
        let is_slow = self
            .timing()
            .is_some_and(|own| own.notable_slowdowns().next().is_some());
        !self.causes().is_empty() || self.pressure.is_some() || is_slow
    }

    pub fn add_to_variant(&mut self, text: &str) {
        self.variant = Some(match self.variant.take() {
            Some(variant) => format!("{variant} {text}"),
            None => text.to_owned(),
        });
    }
}
