//! A function's stack frame. Every size and offset is in bytes per lane.

use std::fmt;

use serde::Serialize;

use crate::access::Direction;

#[derive(Serialize)]
pub struct FrameMap {
    pub name: String,
    pub kernel: bool,
    pub target: String,
    pub mode: ScratchMode,
    pub wave_size: u32,
    /// Without its callees' frames or what it allocates at run time.
    pub frame_bytes: Option<u32>,
    pub slots_from: SlotSource,
    pub slots: Vec<Slot>,
    pub accesses: Vec<Access>,
    /// Instructions that do nothing but form stack addresses.
    pub address_instructions: usize,
    pub faults: Vec<Fault>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScratchMode {
    Mubuf,
    FlatScratch,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SlotSource {
    /// llc's own list.
    Compiler,
    /// Inferred from the accesses.
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Base {
    Sp,
    Fp,
    Bp,
    /// The start of the lane's scratch memory, where a kernel's frame lies.
    Absolute,
    /// A register whose value is not known before the program runs.
    Register,
}

#[derive(Clone, Serialize)]
pub struct Slot {
    pub kind: SlotKind,
    pub role: Option<Role>,
    pub name: Option<String>,
    pub base: Base,
    pub offset: i32,
    /// Unknown for what is allocated at run time.
    pub bytes: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SlotKind {
    Variable,
    Spill,
    Argument,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Incoming,
    Outgoing,
    /// Set aside in case llc runs out of registers for an address.
    Emergency,
    /// Allocated at run time.
    Dynamic,
}

#[derive(Serialize)]
pub struct Access {
    /// In the assembly.
    pub line: usize,
    pub instruction: String,
    pub direction: Direction,
    pub base: Base,
    /// With the base `Register`, the instruction's immediate.
    pub offset: i32,
    pub bytes: Option<u32>,
    /// An index into the frame's slots.
    pub slot: Option<usize>,
    /// For the base `Register`: the known part of the address, if there is one.
    pub indexed_from: Option<Origin>,
    /// Accesses with the same group have the same value in their base.
    pub group: usize,
    pub overlap: Overlap,
}

/// An address to which a run-time amount is added.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Origin {
    pub base: Base,
    pub offset: i32,
    pub slot: Option<usize>,
}

/// Whether other accesses touch the same bytes. Those of the same group that aren't in `yes` don't.
#[derive(Default, Serialize)]
pub struct Overlap {
    /// Indices into the frame's accesses.
    pub yes: Vec<usize>,
    /// The bases of the accesses in other groups.
    pub unknown: Vec<Base>,
}

#[derive(Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub line: usize,
    pub instruction: String,
    pub message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    ImmediateOutOfRange,
    OutsideFrame,
}

impl FrameMap {
    /// Whether fixed accesses went unchecked, for want of the frame's size.
    pub fn is_unchecked(&self) -> bool {
        self.frame_bytes.is_none()
            && self
                .accesses
                .iter()
                .any(|access| access.base != Base::Register)
    }
}

impl Base {
    /// `fp+16`, or a plain `16` from the start of scratch.
    pub fn plus(self, offset: i32) -> String {
        match self {
            Base::Absolute => offset.to_string(),
            _ => format!("{self}{offset:+}"),
        }
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Base::Sp => "sp",
            Base::Fp => "fp",
            Base::Bp => "bp",
            Base::Absolute => "absolute",
            Base::Register => "register",
        })
    }
}

impl Slot {
    /// One past its last byte.
    pub fn end(&self) -> i64 {
        self.bytes
            .map_or(i64::MAX, |bytes| i64::from(self.offset) + i64::from(bytes))
    }
}
