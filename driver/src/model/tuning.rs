//! What `tune` found for a kernel. Serialised, this is what it adds to one.

pub use amdgpu::tuning::{Setting, Subject};
use serde::Serialize;

use super::Figures;

#[derive(Clone, Debug, Serialize)]
pub struct Tuned {
    /// Stock's figures, and those of the tuned build.
    pub before: Figures,
    pub after: Figures,
    /// Empty if stock is best.
    pub settings: Vec<Setting>,
    /// Loop-weighted instructions, after over before. It is a model, and no timing.
    pub cost: f64,
    /// Every build that was measured, in order.
    pub trials: Vec<Candidate>,
    /// The best of those that a higher `--max-cost` would allow, if it is faster, or has more waves or no scratch.
    pub too_costly: Option<Candidate>,
    /// The best that attributes in the source give, with no tool in the build.
    pub in_source: Option<InSource>,
    /// Flags for clang that help this kernel's file and hurt none of its kernels.
    pub file_flags: Vec<String>,
    #[serde(skip)]
    pub subject: Subject,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub settings: Vec<Setting>,
    pub after: Figures,
    pub cost: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct InSource {
    pub attributes: String,
    pub after: Figures,
}

/// Settings as a user reads them.
pub(crate) fn in_words(settings: &[Setting]) -> String {
    Vec::from_iter(settings.iter().map(Setting::to_string)).join(" ")
}

impl Tuned {
    pub fn gains_waves(&self) -> bool {
        self.after.occupancy > self.before.occupancy
    }

    pub fn ends_scratch(&self) -> bool {
        self.before.uses_scratch() && !self.after.uses_scratch()
    }
}
