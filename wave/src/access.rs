//! Where loads, stores and atomics go, and what they move.

use anyhow::Result;
use isa::access::{Access, Direction, Unit};
use isa::operand::{LDS_APERTURE, M0, Operand, Place, SCRATCH_APERTURE};

use crate::bits::{LANES, extend, lanes, low};
use crate::fields::{Fields, Unknown};
use crate::state::Wave;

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
pub type Update = fn(u32, u32, u32) -> u32;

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

pub fn update(mnemonic: &str) -> Option<Update> {
    let name = mnemonic
        .split_once("atomic_")
        .or(mnemonic.split_once("ds_"))?
        .1;
    Some(match &*name.replace("_rtn", "") {
        "add" | "add_u32" => |old, a, _| old.wrapping_add(a),
        "add_f32" => |old, a, _| (f32::from_bits(old) + f32::from_bits(a)).to_bits(),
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

/// An access's operands, by what they are for.
pub struct Parts<'a> {
    pub result: &'a [Operand],
    pub address: &'a [Operand],
    /// The scalars that are added to the address.
    pub base: &'a [Operand],
    pub data: &'a [Operand],
}

impl<'a> Parts<'a> {
    pub fn of(access: Access, all: &'a [Operand]) -> Parts<'a> {
        let (result, rest) = all.split_at(usize::from(access.has_result).min(all.len()));
        let part = |from: usize, to: usize| rest.get(from..to.min(rest.len())).unwrap_or_default();
        let loads = access.direction == Direction::Load;
        let [address, base, data] = match access.unit {
            // A buffer's one data operand comes first, whichever way it goes.
            Unit::Buffer if access.to_lds => [part(0, 1), part(1, 3), &[]],
            Unit::Buffer if all.len() == 4 => [&all[1..2], &all[2..], &all[..usize::from(!loads)]],
            Unit::Lds | Unit::Flat => [part(0, 1), &[], part(1, 3)],
            _ if loads => [part(0, 1), part(1, 2), &[]],
            _ => [part(0, 1), part(2, 3), part(1, 2)],
        };
        Parts {
            result,
            address,
            base,
            data,
        }
    }
}

impl Wave {
    /// The size in a buffer's descriptor.
    pub(crate) fn records(&self, base: &[Operand]) -> Option<u32> {
        match base.first().map(|operand| (operand.place, operand.words))? {
            (Place::Scalar(number), 4) => Some(self.scalars[number + 2]),
            _ => None,
        }
    }

    pub(crate) fn reach(&self, access: Access, fields: &Fields) -> Reach {
        let Parts { address, base, .. } = Parts::of(access, &fields.operands);
        let address = address.first().unwrap_or(&Operand::OFF);
        let scale = access
            .paired
            .map_or(1, |stride| stride * access.bytes as u64);
        let [offset, other] = fields
            .modifiers
            .offsets
            .map(|offset| offset.wrapping_mul(scale));
        let mut reach = Reach {
            lanes: if access.unit == Unit::Scalar {
                1
            } else {
                self.active()
            },
            places: [(Space::Global, 0); LANES],
            second: access.paired.map(|_| other.wrapping_sub(offset)),
        };
        let [first, second] =
            [0, 1].map(|at| base.get(at).map_or(0, |operand| self.scalar(operand)));
        let records = self.records(base).map_or(u64::MAX, u64::from);
        for lane in lanes(reach.lanes) {
            let of_lane = self.value(address, lane);
            let sum = of_lane.wrapping_add(first).wrapping_add(offset);
            let (space, at) = match access.unit {
                Unit::Scalar => (Space::Global, sum & !(access.bytes.min(4) as u64 - 1)),
                Unit::Global => (Space::Global, sum),
                Unit::Scratch => (Space::Scratch, sum),
                Unit::Lds => (Space::Lds, sum),
                // The hardware picks the aperture before it adds the offset.
                Unit::Flat => (Space::of_flat(of_lane), sum),
                // A wave's offset in scratch counts the bytes of all its lanes.
                Unit::Buffer if Space::of_flat(first) == Space::Scratch => {
                    (Space::Scratch, sum.wrapping_add(second / self.lanes as u64))
                }
                Unit::Buffer => {
                    let (record, in_record) = match fields.modifiers.is_indexed {
                        true => (Some(low(of_lane)), of_lane >> 32),
                        false => (None, of_lane),
                    };
                    let stride = extend(first >> 48, 14, false);
                    let within = low(in_record.wrapping_add(offset));
                    // The descriptor's size counts records if they have a stride, and else bytes.
                    let position = record.filter(|_| stride > 0).unwrap_or(within);
                    reach.lanes &= !(u64::from(position >= records) << lane);
                    let start = extend(first, 48, false) + low(second);
                    (Space::Global, start + record.unwrap_or(0) * stride + within)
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
        update: Option<Update>,
        fields: &Fields,
        reach: &Reach,
        memory: &mut dyn Memory,
    ) -> Result<()> {
        let Parts { result, data, .. } = Parts::of(access, &fields.operands);
        let result = result.first().unwrap_or(&Operand::OFF);
        for lane in lanes(reach.lanes) {
            let (space, first) = reach.places[lane];
            let second = reach
                .second
                .map(|further| extend(first.wrapping_add(further), 32, false));
            for (part, at) in [first].into_iter().chain(second).enumerate() {
                let data_at = |part: usize| data.get(part).unwrap_or(&Operand::OFF);
                let mut bytes = [0; 64];
                match access.direction {
                    Direction::Load if access.to_lds => {
                        memory.read(space, lane, at, &mut bytes[..access.bytes])?;
                        let to = u64::from(self.scalars[M0]) + (lane * access.bytes.max(4)) as u64;
                        memory.write(Space::Lds, lane, to, &bytes[..access.bytes])?;
                    }
                    Direction::Load => {
                        memory.read(space, lane, at, &mut bytes[..access.bytes])?;
                        self.deliver(access, &bytes, result, (lane, part));
                    }
                    Direction::Store => {
                        let data = self.data(data_at(part), lane);
                        let shift = access.half.unwrap_or(data_at(part).half.unwrap_or(0));
                        memory.write(
                            space,
                            lane,
                            at,
                            &data[shift as usize / 8..][..access.bytes.min(16)],
                        )?;
                    }
                    Direction::Atomic => {
                        let update = update.ok_or(Unknown)?;
                        let first = self.value(data_at(0), lane);
                        let second = data
                            .get(1)
                            .map_or(first >> 32, |operand| self.value(operand, lane));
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
