//! Instructions that load from the stack or store to it, and what their encodings can hold.

use std::ops::RangeInclusive;

use amdgpu::Processor;

use super::effect::{self, Formula};
use crate::access::Direction;
use crate::instruction::{Instruction, Operation};
use crate::operand::{self, Register};

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Mubuf,
    Scratch,
    /// It reaches the stack only if the register `high` holds the private aperture.
    Flat {
        high: Register,
    },
}

/// The address is the sum of `vector`, `scalar` and `immediate`.
pub struct StackAccess {
    pub encoding: Encoding,
    pub direction: Direction,
    pub bytes: Option<u32>,
    pub vector: Formula,
    /// With MUBUF, this counts bytes per wave.
    pub scalar: Formula,
    pub immediate: i64,
    /// The registers that a store writes to memory.
    pub data: Vec<Register>,
}

impl StackAccess {
    pub fn of(instruction: &Instruction, descriptor: Option<u32>) -> Option<StackAccess> {
        let operands: Vec<_> = instruction.operands().collect();
        let (encoding, direction) = match instruction.operation {
            Operation::Scratch(direction) => (Encoding::Scratch, direction),
            Operation::Buffer(direction, sgpr) if Some(sgpr) == descriptor => {
                (Encoding::Mubuf, direction)
            }
            Operation::Flat { .. } => return StackAccess::flat(instruction, &operands),
            _ => return None,
        };
        let (data, vector, scalar) = match (encoding, direction, &operands[..]) {
            (Encoding::Scratch, Direction::Store, &[vector, data, scalar])
            | (Encoding::Mubuf, Direction::Store, &[data, vector, _, scalar]) => {
                (data, vector, scalar)
            }
            (Encoding::Scratch, _, &[.., vector, scalar])
            | (Encoding::Mubuf, _, &[.., vector, _, scalar]) => ("", vector, scalar),
            _ => ("", "", ""),
        };
        let part = |text| match text {
            "off" | "null" => Formula::Constant(0),
            _ => effect::operand(text),
        };
        let immediate = instruction
            .modifier("offset")
            .map_or(Some(0), operand::number);
        let mut modifiers = instruction.arguments.split_whitespace();
        let is_plain_sum =
            immediate.is_some() && !modifiers.any(|word| ["idxen", "scale_offset"].contains(&word));
        Some(StackAccess {
            encoding,
            direction,
            bytes: bytes(instruction),
            vector: if is_plain_sum {
                part(vector)
            } else {
                Formula::Unknown
            },
            scalar: part(scalar),
            immediate: immediate.unwrap_or(0),
            data: operand::registers(data).collect(),
        })
    }

    fn flat(instruction: &Instruction, operands: &[&str]) -> Option<StackAccess> {
        let (direction, pointer, data) = match (instruction.access()?.direction, operands) {
            (Direction::Load, &[_, pointer]) => (Direction::Load, pointer, ""),
            (Direction::Store, &[pointer, data]) => (Direction::Store, pointer, data),
            _ => return None,
        };
        let low = operand::registers(pointer).start;
        Some(StackAccess {
            encoding: Encoding::Flat { high: low + 1 },
            direction,
            bytes: bytes(instruction),
            vector: Formula::Register(low),
            scalar: Formula::Constant(0),
            immediate: instruction
                .modifier("offset")
                .map_or(Some(0), operand::number)?,
            data: operand::registers(data).collect(),
        })
    }

    pub fn address_registers(&self) -> impl Iterator<Item = Register> {
        let high = match self.encoding {
            Encoding::Flat { high } => Some(high),
            _ => None,
        };
        [&self.vector, &self.scalar]
            .into_iter()
            .filter_map(|part| match part {
                Formula::Register(register) => Some(*register),
                _ => None,
            })
            .chain(high)
    }

    /// Why the instruction cannot be encoded for `target`.
    pub fn unencodable(&self, target: &Processor) -> Option<String> {
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        let offsets = match (self.encoding, target.generation) {
            (Encoding::Mubuf, 12..) => 0..=(1 << 23) - 1,
            (Encoding::Mubuf, _) => 0..=4095,
            (_, 12..) => signed(24),
            (Encoding::Flat { .. }, ..=8) => 0..=0,
            (Encoding::Flat { .. }, 10) => 0..=2047,
            (Encoding::Flat { .. }, _) => 0..=4095,
            (Encoding::Scratch, 10) => signed(12),
            (Encoding::Scratch, _) => signed(13),
        };
        let inline_constant = match (self.encoding, &self.scalar) {
            (Encoding::Mubuf, Formula::Constant(value)) => {
                misfit("scalar offset", (*value).into(), -16..=64, target)
            }
            _ => None,
        };
        misfit("offset", self.immediate, offsets, target).or(inline_constant)
    }
}

/// Why the 16-bit constant of `s_movk_i32` or `s_addk_i32` cannot be encoded.
pub fn unencodable_constant(instruction: &Instruction, target: &Processor) -> Option<String> {
    let is_short = ["s_movk", "s_addk"]
        .iter()
        .any(|start| instruction.mnemonic.starts_with(start));
    let constant = is_short.then(|| operand::number(instruction.operands().last()?))??;
    misfit(
        "constant",
        constant,
        i16::MIN.into()..=u16::MAX.into(),
        target,
    )
}

fn misfit(
    what: &str,
    value: i64,
    range: RangeInclusive<i64>,
    target: &Processor,
) -> Option<String> {
    let (low, high, processor) = (range.start(), range.end(), target.name);
    (!range.contains(&value)).then(|| {
        format!(
            "the {what} {value} does not fit: on {processor} this instruction holds {low} to {high}"
        )
    })
}

fn bytes(instruction: &Instruction) -> Option<u32> {
    Some(instruction.access()?.bytes as u32).filter(|&bytes| bytes > 0)
}
