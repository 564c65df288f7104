//! What holds a kernel's registers and LDS.

use derive_more::{AsMut, AsRef};
use serde::Serialize;

use super::{Kernel, Location};

/// What `registers` gives for a kernel.
#[derive(AsRef, AsMut)]
pub struct Held {
    #[as_ref]
    #[as_mut]
    pub kernel: Kernel,
    pub pressure: Pressure,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Pressure {
    /// The most that are live at once. Like `vgpr`, it includes AGPRs, and what callees hold.
    pub peak_vgpr: u32,
    /// How many of those are AGPRs.
    pub peak_agpr: u32,
    /// Without what callees hold.
    pub own_peak_vgpr: u32,
    pub peak_sgpr: u32,
    /// The user's line. `None` without line tables.
    pub peak: Option<Location>,
    /// The place of the peak, then each call that it was inlined into.
    pub peak_chain: Vec<Location>,
    pub peak_instruction: Position,
    /// What is live at the peak, the largest first.
    pub holders: Vec<Holder>,
    /// By file and line. A line with a call counts what was inlined there.
    pub lines: Vec<Line>,
    /// Without line tables: the highest place in each of a few equal stretches of the code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stretches: Vec<Position>,
    /// Where scratch is read or written, the busiest first.
    pub scratch_lines: Vec<ScratchLine>,
    /// Empty unless the kernel was compiled here.
    pub lds_variables: Vec<LdsVariable>,
    /// Registers that are read before anything writes them. They are not counted.
    pub read_undefined: Vec<String>,
    /// Why the counts are an estimate. Empty if they are not.
    pub estimated_because: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Position {
    /// Among the kernel's instructions, from 0.
    pub index: usize,
    /// In a code object.
    pub address: Option<u64>,
    pub text: String,
    pub vgpr: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub vgpr: u32,
    pub sgpr: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct ScratchLine {
    pub location: Location,
    pub loads: u32,
    pub stores: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Holder {
    pub kind: HolderKind,
    pub produced: Option<Location>,
    pub last_needed: Option<Location>,
    pub vgpr: u32,
    pub variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HolderKind {
    Value,
    /// Made before the loop around the peak, and live all through it.
    AcrossLoop,
    /// The same, but the source computes it inside the loop.
    Hoisted,
    /// The thread's index, which the hardware gives.
    Given,
    /// Used by the function that is called at the peak.
    Callee,
}

#[derive(Clone, Debug, Serialize)]
pub struct LdsVariable {
    pub name: String,
    pub bytes: u32,
}

impl Pressure {
    /// The name of every source file that it points into.
    pub(crate) fn files(&mut self) -> impl Iterator<Item = &mut String> {
        let mut places = Vec::from_iter(self.peak.iter_mut().chain(&mut self.peak_chain));
        for holder in &mut self.holders {
            places.extend(holder.produced.iter_mut().chain(&mut holder.last_needed));
        }
        places.extend(self.scratch_lines.iter_mut().map(|line| &mut line.location));
        let lines = self.lines.iter_mut().map(|line| &mut line.file);
        places.into_iter().map(|place| &mut place.file).chain(lines)
    }
}
