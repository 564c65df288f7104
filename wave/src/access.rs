//! Loads, stores and atomics. Their names say what they do, so they are decoded by parts.

use anyhow::Result;

use crate::decode::{Instruction, extend};
use crate::operand::{LDS_APERTURE, M0, Operand, Place, SCRATCH_APERTURE};
use crate::{LANES, Wave, lanes};

/// The family of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Scalar,
    Global,
    Buffer,
    Flat,
    Scratch,
    Lds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Global,
    Scratch,
    Lds,
}

pub trait Memory {
    fn read(&mut self, space: Space, lane: usize, at: u64, into: &mut [u8]) -> Result<()>;
    fn write(&mut self, space: Space, lane: usize, at: u64, bytes: &[u8]) -> Result<()>;
}

/// Takes what memory held and two words of data. Gives what memory then holds.
type Update = fn(u32, u32, u32) -> u32;

#[derive(Clone, Copy)]
pub enum Action {
    Load,
    Store,
    /// Without an update, only where it goes is known.
    Atomic(Option<Update>),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub unit: Unit,
    pub action: Action,
    /// For each lane and address.
    pub bytes: usize,
    /// Whether it is a compare-and-swap.
    pub swaps: bool,
    /// Whether it loads straight into LDS.
    pub to_lds: bool,
    signed: bool,
    /// `d16` and `d16_hi`: the data is the half of a register that starts at this bit.
    half: Option<u32>,
    /// `read2` and `write2` have two offsets, in units of this many elements.
    paired: Option<u64>,
    /// Whether an LDS atomic returns what memory held.
    returns: bool,
}

/// Where an access goes.
pub struct Reach {
    pub lanes: u64,
    pub places: [(Space, u64); LANES],
    /// How far on the second address of each lane is, if there are two.
    pub second: Option<u64>,
}

impl Space {
    fn of_flat(address: u64) -> Space {
        match address >> 32 << 32 {
            LDS_APERTURE => Space::Lds,
            SCRATCH_APERTURE => Space::Scratch,
            _ => Space::Global,
        }
    }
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

fn size(word: &str) -> Option<usize> {
    Some(match word {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
        "dword" | "b32" => 4,
        "dwordx2" | "b64" | "u64" | "i64" | "f64" | "x2" => 8,
        "dwordx3" | "b96" => 12,
        "dwordx4" | "b128" => 16,
        "dwordx8" | "b256" => 32,
        "dwordx16" | "b512" => 64,
        _ => return None,
    })
}

impl Access {
    pub fn named(name: &str) -> Option<Self> {
        let (prefix, rest) = name.split_once('_')?;
        let rest = rest.strip_prefix("buffer_").unwrap_or(rest);
        let (verb, ty) = rest.split_once('_')?;
        let unit = match prefix {
            "s" if verb == "load" => Unit::Scalar,
            "global" => Unit::Global,
            "buffer" => Unit::Buffer,
            "flat" => Unit::Flat,
            "scratch" => Unit::Scratch,
            // These move data between lanes, and through no memory.
            "ds" if matches!(verb, "bpermute" | "permute" | "swizzle") => return None,
            "ds" => Unit::Lds,
            _ => return None,
        };
        let bytes = ty.split('_').find_map(size);
        let (action, bytes) = match verb {
            "load" | "read" | "read2" | "read2st64" => (Action::Load, bytes?),
            "store" | "write" | "write2" | "write2st64" => (Action::Store, bytes?),
            "atomic" => (Action::Atomic(update(ty)), bytes.unwrap_or(4)),
            _ if unit != Unit::Lds => return None,
            _ => (
                Action::Atomic(update(&rest.replace("_rtn", ""))),
                bytes.unwrap_or(4),
            ),
        };
        let has = |word| ty.split('_').any(|each| each == word);
        let stride = if verb.ends_with("st64") || has("stride64") {
            64
        } else {
            1
        };
        Some(Access {
            unit,
            action,
            bytes,
            swaps: rest.contains("cmps"),
            to_lds: has("lds"),
            signed: ["sbyte", "sshort", "i8", "i16"].into_iter().any(has),
            half: has("d16").then(|| 16 * u32::from(has("hi"))),
            paired: (verb.contains('2') || has("2addr")).then_some(stride),
            returns: has("rtn"),
        })
    }

    /// Whether the first operand is a result.
    pub fn has_result(self, instruction: &Instruction) -> bool {
        match self.action {
            Action::Load => !self.to_lds,
            Action::Store => false,
            Action::Atomic(_) => self.returns || instruction.modifiers.returns,
        }
    }

    /// The result, the address, the scalars that are added to it, and the data.
    pub(crate) fn operands(self, instruction: &Instruction) -> [&[Operand]; 4] {
        let all = &instruction.operands[..];
        let results = usize::from(self.has_result(instruction)).min(all.len());
        let (result, rest) = all.split_at(results);
        let part = |from: usize, to: usize| rest.get(from..to.min(rest.len())).unwrap_or_default();
        let loads = matches!(self.action, Action::Load);
        match self.unit {
            // A buffer's one data operand comes first, whichever way it goes.
            Unit::Buffer if self.to_lds => [&[], part(0, 1), part(1, 3), &[]],
            Unit::Buffer if all.len() == 4 => {
                [result, &all[1..2], &all[2..], &all[..usize::from(!loads)]]
            }
            Unit::Lds | Unit::Flat => [result, part(0, 1), &[], part(1, 3)],
            _ if loads => [result, part(0, 1), part(1, 2), &[]],
            _ => [result, part(0, 1), part(2, 3), part(1, 2)],
        }
    }
}

impl Wave {
    pub fn reach(&self, access: Access, instruction: &Instruction) -> Reach {
        let ([_, address, base, _], modifiers) =
            (access.operands(instruction), &instruction.modifiers);
        let address = address.first().unwrap_or(&Operand::OFF);
        let scale = access
            .paired
            .map_or(1, |stride| stride * access.bytes as u64);
        let [offset, other] = modifiers.offsets.map(|offset| offset.wrapping_mul(scale));
        let mut reach = Reach {
            lanes: if access.unit == Unit::Scalar {
                1
            } else {
                self.active()
            },
            places: [(Space::Global, 0); LANES],
            second: access.paired.map(|_| other.wrapping_sub(offset)),
        };
        let [first, second] = [0, 1].map(|at| base.get(at).map_or(0, |each| self.scalar(each)));
        let records = match base.first().map(|each| (each.place, each.words)) {
            Some((Place::Scalar(number), 4)) => self.scalars[number + 2].into(),
            _ => u64::MAX,
        };
        for lane in lanes(reach.lanes) {
            let own = self.value(address, lane);
            let sum = own.wrapping_add(first).wrapping_add(offset);
            let (space, at) = match access.unit {
                Unit::Scalar => (Space::Global, sum & !(access.bytes.min(4) as u64 - 1)),
                Unit::Global => (Space::Global, sum),
                Unit::Scratch => (Space::Scratch, sum),
                Unit::Lds => (Space::Lds, sum),
                // The hardware picks the aperture before it adds the offset.
                Unit::Flat => (Space::of_flat(own), sum),
                // A wave's offset in scratch counts the bytes of all its lanes.
                Unit::Buffer if Space::of_flat(first) == Space::Scratch => {
                    (Space::Scratch, sum.wrapping_add(second / self.lanes as u64))
                }
                Unit::Buffer => {
                    let within = u64::from((own as u32).wrapping_add(offset as u32));
                    reach.lanes &= !(u64::from(within >= records) << lane);
                    (
                        Space::Global,
                        extend(first, 48, false) + extend(second, 32, false) + within,
                    )
                }
            };
            let bits = if space == Space::Global { 64 } else { 32 };
            reach.places[lane] = (space, extend(at, bits, false));
        }
        reach
    }

    pub(crate) fn transfer(
        &mut self,
        access: Access,
        instruction: &Instruction,
        reach: &Reach,
        memory: &mut dyn Memory,
    ) -> Result<()> {
        let [result, _, _, data] = access.operands(instruction);
        let result = result.first().unwrap_or(&Operand::OFF);
        for lane in lanes(reach.lanes) {
            let (space, first) = reach.places[lane];
            let second = reach
                .second
                .map(|further| extend(first.wrapping_add(further), 32, false));
            for (part, at) in [first].into_iter().chain(second).enumerate() {
                let data_at = |part: usize| data.get(part).unwrap_or(&Operand::OFF);
                let mut bytes = [0; 64];
                match access.action {
                    Action::Load if access.to_lds => {
                        memory.read(space, lane, at, &mut bytes[..access.bytes])?;
                        let to = u64::from(self.scalars[M0]) + (lane * access.bytes.max(4)) as u64;
                        memory.write(Space::Lds, lane, to, &bytes[..access.bytes])?;
                    }
                    Action::Load => {
                        memory.read(space, lane, at, &mut bytes[..access.bytes])?;
                        self.deliver(access, &bytes, result, (lane, part));
                    }
                    Action::Store => {
                        let data = self.data(data_at(part), lane);
                        let shift = access.half.unwrap_or(data_at(part).half.unwrap_or(0));
                        memory.write(
                            space,
                            lane,
                            at,
                            &data[shift as usize / 8..][..access.bytes.min(16)],
                        )?;
                    }
                    Action::Atomic(update) => {
                        let update = update.ok_or(crate::decode::Unknown)?;
                        let first = self.value(data_at(0), lane);
                        let second = data
                            .get(1)
                            .map_or(first >> 32, |each| self.value(each, lane));
                        let mut old = [0; 4];
                        memory.read(space, lane, at, &mut old)?;
                        let old = u32::from_le_bytes(old);
                        let new = update(old, first as u32, second as u32);
                        memory.write(space, lane, at, &new.to_le_bytes())?;
                        self.set_word(result, 0, lane, old);
                    }
                }
            }
        }
        Ok(())
    }

    fn deliver(
        &mut self,
        access: Access,
        bytes: &[u8; 64],
        result: &Operand,
        (lane, part): (usize, usize),
    ) {
        let words = access.bytes.div_ceil(4);
        for (word, bytes) in bytes.as_chunks().0[..words].iter().enumerate() {
            let value = u32::from_le_bytes(*bytes).into();
            let mut value = extend(value, 8 * access.bytes as u32, access.signed) as u32;
            if let Some(shift) = access.half {
                value = (value & 0xffff) << shift
                    | self.value(result, lane) as u32 & !(0xffff << shift);
            }
            self.set_word(result, part * words + word, lane, value);
        }
    }

    fn data(&self, operand: &Operand, lane: usize) -> [u8; 20] {
        let mut bytes = [0; 20];
        if let Place::Vector(first) = operand.place {
            let registers = self.vectors[first..][..operand.words].iter();
            for (word, register) in bytes.as_chunks_mut().0.iter_mut().zip(registers) {
                *word = register[lane].to_le_bytes();
            }
        }
        bytes
    }
}
