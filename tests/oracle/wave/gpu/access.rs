//! Loads, stores and atomics. Their names say what they do, so they are decoded by parts.

use anyhow::Result;

use super::decode::{Instruction, extend};
use super::memory::Space;
use super::operand::{EXEC, Operand, Place};
use super::{Wave, lanes};

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Scalar,
    Global,
    Flat,
    Scratch,
    Lds,
}

/// Takes what memory held and two words of data. Gives what memory then holds.
type Update = fn(u32, u32, u32) -> u32;

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Atomic(Update),
}

#[derive(Clone, Copy)]
pub struct Access {
    unit: Unit,
    action: Action,
    bytes: usize,
    signed: bool,
    /// `d16_hi`: the data is the register's upper half.
    upper_half: bool,
    /// `read2` and `write2` have two offsets, in units of this many elements.
    paired: Option<u64>,
    /// Whether an LDS atomic returns what memory held.
    returns: bool,
}

fn update(name: &str) -> Option<Update> {
    Some(match name {
        "add" | "add_u32" => |old, a, _| old.wrapping_add(a),
        "sub" | "sub_u32" => |old, a, _| old.wrapping_sub(a),
        "and" | "and_b32" => |old, a, _| old & a,
        "or" | "or_b32" => |old, a, _| old | a,
        "xor" | "xor_b32" => |old, a, _| old ^ a,
        "swap" | "wrxchg_b32" => |_, a, _| a,
        "cmpswap" => |old, new, wanted| if old == wanted { new } else { old },
        "cmpst_b32" => |old, wanted, new| if old == wanted { new } else { old },
        _ => return None,
    })
}

fn size(name: &str) -> Option<usize> {
    Some(match name {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
        "dword" | "b32" => 4,
        "dwordx2" | "b64" => 8,
        "dwordx3" | "b96" => 12,
        "dwordx4" | "b128" => 16,
        "dwordx8" => 32,
        "dwordx16" => 64,
        _ => return None,
    })
}

impl Access {
    pub fn named(name: &str) -> Option<Self> {
        let (prefix, rest) = name.split_once('_')?;
        let (verb, ty) = rest.split_once('_')?;
        let unit = match prefix {
            "s" if verb == "load" => Unit::Scalar,
            "global" => Unit::Global,
            "flat" => Unit::Flat,
            "scratch" => Unit::Scratch,
            "ds" => Unit::Lds,
            _ => return None,
        };
        let (action, bytes) = match verb {
            "load" | "read" | "read2" | "read2st64" => (Action::Load, size(ty)?),
            "store" | "write" | "write2" | "write2st64" => {
                (Action::Store, size(ty.trim_end_matches("_d16_hi"))?)
            }
            "atomic" => (Action::Atomic(update(ty)?), 4),
            _ => (Action::Atomic(update(&rest.replace("_rtn", ""))?), 4),
        };
        let stride = if verb.ends_with("st64") { 64 } else { 1 };
        Some(Access {
            unit,
            action,
            bytes,
            signed: matches!(ty, "sbyte" | "sshort" | "i8" | "i16"),
            upper_half: ty.ends_with("_d16_hi"),
            paired: verb.contains('2').then_some(stride),
            returns: ty.starts_with("rtn"),
        })
    }
}

impl Wave {
    /// Operands come in this order: any result, the address, any data, and any scalar base.
    pub(super) fn access(&mut self, access: Access, instruction: &Instruction) -> Result<()> {
        let (operands, modifiers) = (&instruction.operands[..], &instruction.modifiers);
        let (result, operands) = match access.action {
            Action::Load => (&operands[0], &operands[1..]),
            Action::Atomic(_) if access.returns || modifiers.sc0 => (&operands[0], &operands[1..]),
            _ => (&Operand::OFF, operands),
        };
        let base = match access.unit {
            Unit::Flat | Unit::Lds => 0,
            _ => self.scalar(&operands[operands.len() - 1]),
        };
        let offsets = match access.paired {
            Some(stride) => Vec::from(modifiers.offsets.map(|n| n * stride * access.bytes as u64)),
            None => vec![modifiers.offsets[0]],
        };
        let (active, mask) = match access.unit {
            Unit::Scalar => (1, !3),
            _ => (self.pair(EXEC), !0),
        };
        for lane in lanes(active) {
            let address = self.value(&operands[0], lane);
            let space = match access.unit {
                Unit::Scalar | Unit::Global => Space::Global,
                Unit::Scratch => Space::Scratch,
                Unit::Lds => Space::Lds,
                // The hardware picks the aperture before it adds the offset.
                Unit::Flat => Space::of_flat(address),
            };
            for (part, offset) in offsets.iter().enumerate() {
                let at = address.wrapping_add(base).wrapping_add(*offset) & mask;
                match access.action {
                    Action::Load => self.load(access, (space, lane, at), result, part)?,
                    Action::Store => {
                        let data = self.data(&operands[1 + part], lane);
                        let bytes = &data[2 * usize::from(access.upper_half)..][..access.bytes];
                        self.memory.write(space, lane, at, bytes)?;
                        if space == Space::Global && modifiers.sc0 && modifiers.sc1 {
                            self.memory.shown[lane].extend((at..).zip(bytes.iter().copied()));
                        }
                    }
                    Action::Atomic(update) => {
                        let first = self.value(&operands[1], lane);
                        let second = match (access.unit, operands.get(2)) {
                            (Unit::Lds, Some(second)) => self.value(second, lane),
                            _ => first >> 32,
                        };
                        let mut old = [0; 4];
                        self.memory.read(space, lane, at, &mut old)?;
                        let old = u32::from_le_bytes(old);
                        let new = update(old, first as u32, second as u32);
                        self.memory.write(space, lane, at, &new.to_le_bytes())?;
                        self.set_word(result, 0, lane, old);
                    }
                }
            }
        }
        Ok(())
    }

    fn load(
        &mut self,
        access: Access,
        (space, lane, at): (Space, usize, u64),
        result: &Operand,
        part: usize,
    ) -> Result<()> {
        let mut bytes = [0; 64];
        let wanted = &mut bytes[..access.bytes];
        self.memory.read(space, lane, at, wanted)?;
        let words = access.bytes.div_ceil(4);
        for (word, bytes) in bytes.as_chunks().0[..words].iter().enumerate() {
            let value = u32::from_le_bytes(*bytes).into();
            let value = extend(value, 8 * access.bytes as u32, access.signed);
            self.set_word(result, part * words + word, lane, value as u32);
        }
        Ok(())
    }

    fn data(&self, operand: &Operand, lane: usize) -> [u8; 16] {
        let mut bytes = [0; 16];
        if let Place::Vector(first) = operand.place {
            for (word, register) in self.vectors[first..][..operand.words].iter().enumerate() {
                bytes.as_chunks_mut().0[word] = register[lane].to_le_bytes();
            }
        }
        bytes
    }
}
