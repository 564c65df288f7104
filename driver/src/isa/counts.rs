//! Counts a kernel's instructions by kind. Text and machine code both arrive here as `Operation`s,
//! so that the two forms of a kernel agree.

use std::collections::BTreeMap;

use super::assembly::Instruction;
use crate::model::{Figures, Target};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Load,
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Scratch(Direction),
    /// A buffer access, through the descriptor that starts at this SGPR.
    Buffer(Direction, u32),
    Lds(Direction),
    Flat {
        has_offset: bool,
    },
    Matrix,
    /// `s_add_u32 sN, sN, ...`, with which a prologue moves the scratch descriptor to its wave.
    AddToSgpr(u32),
    Other,
}

impl Operation {
    pub fn of(instruction: &Instruction) -> Operation {
        let (family, action) = instruction.mnemonic.split_once('_').unwrap_or_default();
        let starts = |words: &[&str]| words.iter().any(|word| action.starts_with(word));
        let direction = if starts(&["load", "read"]) {
            Some(Direction::Load)
        } else {
            // An exchange is an atomic, whichever way a generation spells it.
            (starts(&["store", "write"]) && !starts(&["storexchg"])).then_some(Direction::Store)
        };
        let operation = match family {
            "scratch" => direction.map(Operation::Scratch),
            "ds" => direction.map(Operation::Lds),
            "buffer" => {
                let descriptor = instruction.operands().find_map(|operand| {
                    operand.strip_prefix("s[")?.split_once(':')?.0.parse().ok()
                });
                direction
                    .zip(descriptor)
                    .map(|(direction, sgpr)| Operation::Buffer(direction, sgpr))
            }
            "flat" => {
                let has_offset = instruction
                    .modifier("offset")
                    .is_some_and(|offset| offset != "0");
                Some(Operation::Flat { has_offset })
            }
            "v" => starts(&["mfma", "smfmac", "wmma", "swmmac"]).then_some(Operation::Matrix),
            "s" if action == "add_u32" => {
                let mut operands = instruction.operands();
                let sum = operands.next().filter(|&sum| operands.next() == Some(sum));
                sum.and_then(|sum| sum.strip_prefix('s')?.parse().ok())
                    .map(Operation::AddToSgpr)
            }
            _ => None,
        };
        operation.unwrap_or(Operation::Other)
    }
}

/// Loads and stores, indexed by `Direction`.
type Traffic = [u32; 2];

#[derive(Default)]
pub struct Counter {
    instructions: u32,
    scratch: Traffic,
    lds: Traffic,
    buffers: BTreeMap<u32, Traffic>,
    /// In order of first appearance.
    advanced_sgprs: Vec<u32>,
    flat: u32,
    flat_with_offset: u32,
    matrix: u32,
}

impl Counter {
    pub fn add(&mut self, operation: Operation) {
        self.instructions += 1;
        match operation {
            Operation::Scratch(direction) => self.scratch[direction as usize] += 1,
            Operation::Lds(direction) => self.lds[direction as usize] += 1,
            Operation::Buffer(direction, sgpr) => {
                self.buffers.entry(sgpr).or_default()[direction as usize] += 1;
            }
            Operation::Flat { has_offset } => {
                self.flat += 1;
                self.flat_with_offset += u32::from(has_offset);
            }
            Operation::Matrix => self.matrix += 1,
            Operation::AddToSgpr(sgpr) if !self.advanced_sgprs.contains(&sgpr) => {
                self.advanced_sgprs.push(sgpr);
            }
            Operation::AddToSgpr(_) | Operation::Other => {}
        }
    }

    /// Adds the counts to figures that already hold the metadata's.
    pub fn finish(self, target: &Target, figures: &mut Figures) {
        let has_stack = figures.scratch_bytes != Some(0) || figures.dynamic_stack == Some(true);
        let scratch = if has_stack && self.scratch == [0, 0] && !always_uses_flat_scratch(target) {
            // Scratch is the buffer whose descriptor the prologue sets up.
            let traffic = self
                .advanced_sgprs
                .iter()
                .find_map(|sgpr| self.buffers.get(sgpr));
            traffic.copied().unwrap_or_default()
        } else {
            self.scratch
        };
        figures.instructions = Some(self.instructions);
        [figures.scratch_loads, figures.scratch_stores] = scratch.map(Some);
        [figures.ds_reads, figures.ds_writes] = self.lds.map(Some);
        figures.matrix_instructions = Some(self.matrix);
        figures.flat_accesses = Some(self.flat);
        figures.folded_flat_offsets = Some(self.flat_with_offset);
    }
}

pub fn always_uses_flat_scratch(target: &Target) -> bool {
    target.is_cdna3_or_later() || target.generation() >= Some(11)
}
