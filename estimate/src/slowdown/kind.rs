//! Something in a kernel's machine code that takes more time than it need.

use amdgpu::message::Location;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub struct Slowdown {
    pub kind: SlowdownKind,
    /// The user's line. `None` without line tables.
    pub location: Option<Location>,
    pub message: String,
    /// What to try. It has not been tried.
    pub advice: Vec<Advice>,
    /// The share of the estimate that the kernel would save without it.
    pub share: f64,
    /// What a lone work-group would save, if there is no grid, and only that saving is worth having.
    pub share_alone: Option<f64>,
    /// How often a wave meets it.
    pub count: f64,
    /// Whether that saving is worth having.
    pub matters: bool,
    /// The assumption that it rests on. Such a finding cannot fail a check.
    pub assumed: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub text: String,
    pub means: Means,
}

/// What a piece of advice needs. That decides whom it is given to, and which trial takes its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Means {
    /// A change that any language allows, and that no program can make.
    Rewrite,
    /// The same, in the words of C or of Triton.
    C,
    Triton,
    Restrict,
    Unroll,
    Inline,
    Waves,
    Flag,
}

impl Means {
    pub fn to(self, text: impl Into<String>) -> Advice {
        Advice {
            text: text.into(),
            means: self,
        }
    }

    pub(super) fn suits(self, is_triton: bool) -> bool {
        self == Means::Rewrite || (self == Means::Triton) == is_triton
    }
}

impl Slowdown {
    /// Whether it matters, or would for a small grid.
    pub fn may_matter(&self) -> bool {
        self.matters || self.share_alone.is_some()
    }
}

impl Advice {
    pub fn joined(pieces: &[Advice]) -> String {
        Vec::from_iter(pieces.iter().map(|piece| &*piece.text)).join("; ")
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum SlowdownKind {
    SerialLoads,
    NarrowAccess,
    ScatteredAccess,
    BankConflict,
    FlatAccess,
    CasLoop,
    WaterfallLoop,
    DoublePrecision,
    SlowDivision,
    AgprCopies,
    LostScalarLoad,
    DispatchPacket,
    ContendedAtomic,
    DeviceFence,
    IdleLanes,
    MisalignedLds,
}

impl SlowdownKind {
    /// Its name in JSON and in `wavefit.toml`.
    pub fn key(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self);
        value.expect("no kind is hidden").get_name().into()
    }

    /// The first [`MODEL`](crate::MODEL) that looked for it.
    pub fn since(self) -> u32 {
        if self < SlowdownKind::ContendedAtomic {
            1
        } else {
            3
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            SlowdownKind::SerialLoads => "Loads wait for each other though they need not",
            SlowdownKind::NarrowAccess => "Neighbouring bytes are moved in small pieces",
            SlowdownKind::ScatteredAccess => "Lanes touch far more cache lines than they use",
            SlowdownKind::BankConflict => "Lanes meet in an LDS bank",
            SlowdownKind::FlatAccess => "A pointer's memory is unknown",
            SlowdownKind::CasLoop => "An atomic became a loop",
            SlowdownKind::WaterfallLoop => "A value must be uniform, and is not known to be",
            SlowdownKind::DoublePrecision => "Float data is widened and narrowed again",
            SlowdownKind::SlowDivision => "A 64-bit division, or pow with a small constant",
            SlowdownKind::AgprCopies => "Accumulators are copied between register files",
            SlowdownKind::LostScalarLoad => "All lanes load the same value with a vector load",
            SlowdownKind::DispatchPacket => "The kernel reads the dispatch packet",
            SlowdownKind::ContendedAtomic => "Many threads make atomics on one address",
            SlowdownKind::DeviceFence => "A fence writes the L2 cache back",
            SlowdownKind::IdleLanes => "A block leaves much of a wave empty",
            SlowdownKind::MisalignedLds => "A wide LDS access lies off its boundary",
        }
    }
}
