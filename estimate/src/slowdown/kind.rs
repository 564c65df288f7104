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
    pub advice: String,
    /// The share of the estimate that its instructions take.
    pub share: f64,
    /// How often a wave meets it.
    pub count: f64,
    /// Whether it is in code that takes a good part of the time.
    pub matters: bool,
    /// The assumption that it rests on. Such a finding cannot fail a check.
    pub assumed: Option<String>,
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
}

impl SlowdownKind {
    /// Its name in JSON and in `wavefit.toml`.
    pub fn key(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self);
        value.expect("no kind is hidden").get_name().into()
    }

    /// The first [`MODEL`](crate::MODEL) that looked for it.
    pub fn since(self) -> u32 {
        1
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
        }
    }
}
