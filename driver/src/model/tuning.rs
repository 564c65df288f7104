//! What `tune` found for a kernel.

pub use amdgpu::tuning::{Setting, Subject};
use derive_more::{AsMut, AsRef};

use super::{Figures, Kernel, Trial};

#[derive(Clone, Debug, AsRef, AsMut)]
pub struct Tuned {
    /// As stock builds it. Each trial is held against this.
    #[as_ref]
    #[as_mut]
    pub kernel: Kernel,
    /// It has no settings if stock is best.
    pub chosen: Trial,
    /// Every build that was measured, in order.
    pub trials: Vec<Trial>,
    /// The best of those that a higher `--max-cost` would allow, if it is faster, or has more waves or no scratch.
    pub too_costly: Option<Trial>,
    /// The best that attributes in the source give, with no tool in the build.
    pub in_source: Option<InSource>,
    /// Flags for clang that help this kernel's file and hurt none of its kernels.
    pub file_flags: Vec<String>,
    pub subject: Subject,
    /// Whether there was anything to try.
    pub was_searched: bool,
    /// Whether its choice is that of an earlier search.
    pub is_resumed: bool,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct InSource {
    pub attributes: String,
    pub after: Figures,
}

/// Settings as a user reads them.
pub(crate) fn in_words(settings: &[Setting]) -> String {
    Vec::from_iter(settings.iter().map(Setting::to_string)).join(" ")
}
