//! Why a kernel is slow, and what would help.

pub use amdgpu::message::{Obstacle, Site, Traffic, Use};
use derive_more::{AsMut, AsRef};
use serde::Serialize;

use super::{Kernel, Location, Trial};

/// What `explain` gives for a kernel.
#[derive(AsRef, AsMut)]
pub struct Explained {
    #[as_ref]
    #[as_mut]
    pub kernel: Kernel,
    pub explanation: Explanation,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// Where the kernel is defined.
    pub location: Option<Location>,
    /// Their `bytes` add up to the kernel's `scratch_bytes`.
    pub causes: Vec<Cause>,
    pub register_cap: Option<RegisterCap>,
    /// Best first.
    #[serde(skip)]
    pub remedies: Vec<Remedy>,
    pub tried: Vec<Attempt>,
    /// What could not be found out or tried with this compiler, each as a sentence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<String>,
    /// The waves per SIMD that its source asks for.
    #[serde(skip)]
    pub asked_waves: u32,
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
    Restrict,
    /// An option of the compiler, for the whole file.
    Flag,
    /// Another block or grid.
    Launch,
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
    #[serde(skip)]
    pub trial: Trial,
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
    #[serde(flatten)]
    pub launch: Option<NewLaunch>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct NewLaunch {
    pub block: [u32; 3],
    pub grid: [u32; 3],
}

#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    pub kind: RemedyKind,
    pub message: String,
    pub outcome: Outcome,
    pub scratch_bytes: Option<u32>,
    /// The time of a lone work-group, if that is all that gains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio_alone: Option<f64>,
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

impl Change {
    pub(crate) fn new((kind, message): (RemedyKind, String)) -> Change {
        Change {
            kind,
            message,
            value: None,
            hip: None,
            opencl: None,
            remove: None,
            sites: Vec::new(),
            be_sure: None,
            launch: None,
        }
    }

    /// The same in HIP and in OpenCL.
    pub(crate) fn write(&mut self, text: String) {
        (self.hip, self.opencl) = (Some(text.clone()), Some(text));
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

impl Explained {
    pub fn causes(&self) -> &[Cause] {
        &self.explanation.causes
    }

    pub(crate) fn has_cause(&self, kind: CauseKind) -> bool {
        self.causes().iter().any(|cause| cause.kind == kind)
    }

    /// What the arrays take that LLVM moved to LDS.
    pub(crate) fn moved_to_lds(&self) -> u32 {
        self.causes().iter().flat_map(|cause| cause.lds_bytes).sum()
    }

    /// That is worse than spills to registers.
    pub(crate) fn has_arrays_in_memory(&self) -> bool {
        self.kernel.figures.uses_scratch() || self.moved_to_lds() > 0
    }

    /// Whether its trouble is with registers or scratch.
    pub(crate) fn lacks_resources(&self) -> bool {
        !self.causes().is_empty() || self.kernel.pressure.is_some()
    }

    pub(crate) fn has_trouble(&self) -> bool {
        self.lacks_resources() || self.kernel.slowdowns().next().is_some()
    }

    /// The name of every source file that it points into.
    pub(crate) fn files(&mut self) -> Vec<&mut String> {
        let (explanation, mut files) = (&mut self.explanation, self.kernel.files());
        let mut places = Vec::from_iter(&mut explanation.location);
        let mut causes = Vec::from_iter(&mut explanation.causes);
        while let Some(cause) = causes.pop() {
            places.extend(&mut cause.location);
            places.extend(cause.kept_by.iter_mut().flat_map(|used| &mut used.location));
            places.extend(cause.traffic.iter_mut().flat_map(|all| &mut all.location));
            causes.extend(&mut cause.parts);
        }
        for remedy in &mut explanation.remedies {
            let sites = remedy.changes.iter_mut().flat_map(|edit| &mut edit.sites);
            places.extend(sites.flat_map(|site| &mut site.location));
            files.extend(remedy.trial.kernel.files());
        }
        files.extend(places.into_iter().map(|place| &mut place.file));
        files
    }
}
