//! Why a kernel uses scratch, and what would help. Serialised, this is what `explain` adds to a kernel.

pub use amdgpu::message::{Obstacle, Site, Traffic, Use};
use serde::Serialize;

use super::{Figures, Location};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// Where the kernel is defined.
    pub location: Option<Location>,
    /// Their `bytes` add up to the kernel's `scratch_bytes`.
    pub causes: Vec<Cause>,
    pub register_cap: Option<RegisterCap>,
    /// Best first.
    pub remedies: Vec<Remedy>,
    pub tried: Vec<Attempt>,
    /// What could not be found out or tried with this compiler, each as a sentence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<String>,
    /// What to tell the reader if nothing was tried.
    #[serde(skip)]
    pub untried: &'static str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    Array,
    /// A scalar.
    Variable,
    LdsArray,
    VgprSpills,
    SgprSpills,
    Callee,
    StackArguments,
    Temporary,
    Reserved,
    Padding,
    DynamicStack,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cause {
    pub kind: CauseKind,
    /// Of scratch, per lane.
    pub bytes: u32,
    pub message: String,
    /// A variable's name, or a callee's symbol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A variable's declaration, or a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// A variable's own size, wherever it lives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lds_bytes: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_by: Option<Use>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    /// Whether an access, or the call, is inside a loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<bool>,
    /// Set where metadata is all there is to go by.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// What a callee's frame holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Cause>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RegisterCap {
    pub vgpr: u32,
    pub set_by: CapSource,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CapSource {
    LaunchBound,
    WavesPerEu,
    NumVgpr,
    Hardware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RemedyKind {
    Passes,
    Gate,
    Unroll,
    Inline,
    DropVolatile,
    WavesPerEu,
    LaunchBound,
    Combination,
    /// Settings from `wavefit tune`.
    Tuning,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remedy {
    pub kind: RemedyKind,
    pub message: String,
    /// One, or several for a combination.
    pub changes: Vec<Change>,
    pub after: Figures,
    pub costs: Vec<String>,
}

/// One thing for the author to do.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: RemedyKind,
    pub message: String,
    /// The threads, waves or elements.
    pub value: Option<u32>,
    /// What to write at each site, or with no site, on clang's command line.
    pub hip: Option<String>,
    pub opencl: Option<String>,
    /// What to delete at each site.
    pub remove: Option<&'static str>,
    pub sites: Vec<Site>,
    pub be_sure: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    pub kind: RemedyKind,
    pub message: String,
    pub outcome: Outcome,
    pub scratch_bytes: Option<u32>,
    /// What a tool said, if it failed.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Helped,
    NoGain,
    OutOfTime,
    Failed,
}

/// What a remedy of the kind `restrict` has the author write. In the library, its kind is a combination.
pub(crate) const RESTRICT: &str = "__restrict__";

impl Remedy {
    pub fn is_restrict(&self) -> bool {
        self.changes
            .iter()
            .any(|change| change.hip.as_deref() == Some(RESTRICT))
    }
}

impl Cause {
    pub fn new(kind: CauseKind, bytes: u32, message: impl Into<String>) -> Cause {
        Cause {
            kind,
            bytes,
            message: message.into(),
            ..Cause::default()
        }
    }
}

impl Explanation {
    /// Every place in a source that it points to.
    pub(crate) fn locations(&mut self) -> Vec<&mut Location> {
        let mut locations = Vec::from_iter(&mut self.location);
        let mut causes = Vec::from_iter(&mut self.causes);
        while let Some(cause) = causes.pop() {
            locations.extend(&mut cause.location);
            locations.extend(cause.kept_by.iter_mut().flat_map(|used| &mut used.location));
            locations.extend(cause.traffic.iter_mut().flat_map(|each| &mut each.location));
            causes.extend(&mut cause.parts);
        }
        let changes = self.remedies.iter_mut().flat_map(|each| &mut each.changes);
        let sites = changes.flat_map(|change| &mut change.sites);
        locations.extend(sites.flat_map(|site| &mut site.location));
        locations
    }
}
