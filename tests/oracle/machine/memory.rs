//! Objects, their addresses, and the rules for pointing into them.

use anyhow::{Context, Result, ensure};

use crate::ir::{FLAT, LDS, Lane, PRIVATE, Type, Value, mask, regroup, signed};

/// Objects lie this far apart, so that an address near one is near no other.
const SPACING: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub struct Byte {
    pub bits: u8,
    pub undef: u8,
    pub poison: bool,
}

impl Byte {
    pub const UNDEF: Byte = Byte {
        undef: 0xff,
        ..Byte::of(0)
    };

    pub const fn of(bits: u8) -> Byte {
        Byte {
            bits,
            undef: 0,
            poison: false,
        }
    }
}

pub fn encode(value: &[Lane], ty: &Type) -> Vec<Byte> {
    let mut bytes = vec![Byte::UNDEF; ty.stored_bytes() as usize];
    let mut rest = value;
    for (offset, leaf) in ty.leaves() {
        let lanes;
        (lanes, rest) = rest.split_at(leaf.lanes());
        let pieces = regroup(lanes, leaf.width(), 8, leaf.stored_bytes() as usize);
        for (byte, piece) in bytes[offset as usize..].iter_mut().zip(pieces) {
            *byte = Byte {
                bits: piece.bits as u8,
                undef: piece.undef as u8,
                poison: piece.poison,
            };
        }
    }
    bytes
}

pub fn decode(bytes: &[Byte], ty: &Type) -> Value {
    let widen = |byte: &Byte| Lane {
        bits: byte.bits.into(),
        undef: byte.undef.into(),
        poison: byte.poison,
        object: None,
    };
    let pieces: Value = bytes.iter().map(widen).collect();
    let lanes =
        |(at, leaf): (u64, &Type)| regroup(&pieces[at as usize..], 8, leaf.width(), leaf.lanes());
    ty.leaves().into_iter().flat_map(lanes).collect()
}

pub struct Object {
    pub space: u32,
    flat_address: u64,
    pub bytes: Vec<Byte>,
    pub writable: bool,
    pub alive: bool,
}

/// A pointer, with the address space of its type.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub lane: Lane,
    pub space: u32,
}

/// The flags of a `getelementptr`.
pub struct Promises {
    pub inbounds: bool,
    pub nusw: bool,
    pub nuw: bool,
}

/// One index of a `getelementptr`.
pub struct Step {
    pub index: Lane,
    pub width: u32,
    pub stride: u64,
}

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
}

pub fn aperture(space: u32) -> u64 {
    match space {
        LDS => 0x1000 << 32,
        PRIVATE => 0x2000 << 32,
        _ => 0x7f00 << 32,
    }
}

fn width_of(space: u32) -> u32 {
    Type::Pointer(space).width()
}

impl Pointer {
    pub fn cast(self, space: u32) -> Lane {
        // Null is all ones in the 32-bit spaces.
        let bits = match (width_of(self.space), width_of(space), self.lane.bits) {
            (32, 64, 0xffff_ffff) => 0,
            (32, 64, bits) => bits | u128::from(aperture(self.space)),
            (64, 32, 0) => mask(32),
            (_, width, bits) => bits & mask(width),
        };
        Lane { bits, ..self.lane }
    }
}

impl Memory {
    /// The object gets the alignment that it asks for and no more.
    pub fn allocate(&mut self, space: u32, align: u64, bytes: Vec<Byte>, writable: bool) -> Lane {
        let index = self.objects.len();
        let flat_address = aperture(space) + (index as u64 + 1) * SPACING + align;
        self.objects.push(Object {
            space,
            flat_address,
            bytes,
            writable,
            alive: true,
        });
        Lane {
            object: Some(index),
            ..Lane::of(u128::from(flat_address) & mask(width_of(space)))
        }
    }

    /// The object that a pointer is based on, and the pointer's offset from its start.
    pub fn locate(&self, pointer: Pointer) -> Option<(usize, i128)> {
        let Pointer { lane, space } = pointer;
        let nearest = (u64::from(lane.bits as u32) + SPACING / 2) / SPACING;
        let index = lane.object.or((nearest as usize).checked_sub(1))?;
        let object = self.objects.get(index)?;
        let width = width_of(space);
        let start = u128::from(object.flat_address) & mask(width);
        let visible = space == FLAT || aperture(space) == aperture(object.space);
        visible.then_some((index, lane.bits as i128 - start as i128))
    }

    pub fn contains(&self, pointer: Pointer, length: u64) -> bool {
        self.locate(pointer).is_some_and(|(index, offset)| {
            offset >= 0 && offset + i128::from(length) <= self.objects[index].bytes.len() as i128
        })
    }

    fn check(&self, pointer: Pointer, length: u64, align: u64) -> Result<(usize, usize)> {
        let Lane { bits, undef, .. } = pointer.lane;
        ensure!(!pointer.lane.poison, "an access through a poison pointer");
        ensure!(undef == 0, "an access through an undef pointer");
        let (index, offset) = self.locate(pointer).context("an access to no object")?;
        let size = self.objects[index].bytes.len();
        ensure!(
            self.contains(pointer, length),
            "an access to {length} bytes at offset {offset} of an object of {size}"
        );
        ensure!(bits % u128::from(align) == 0, "a misaligned access");
        Ok((index, offset as usize))
    }

    pub fn read(&self, pointer: Pointer, length: u64, align: u64) -> Result<Vec<Byte>> {
        let (index, offset) = self.check(pointer, length, align)?;
        let object = &self.objects[index];
        let mut bytes = object.bytes[offset..][..length as usize].to_vec();
        if !object.alive {
            bytes.iter_mut().for_each(|byte| byte.poison = true);
        }
        Ok(bytes)
    }

    pub fn write(&mut self, pointer: Pointer, bytes: &[Byte], align: u64) -> Result<()> {
        let (index, offset) = self.check(pointer, bytes.len() as u64, align)?;
        let object = &mut self.objects[index];
        ensure!(object.alive, "a store outside an object's lifetime");
        ensure!(object.writable, "a store to a constant");
        object.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// `getelementptr`, with the LangRef's rules for `inbounds`, `nusw` and `nuw`.
    pub fn advance(&self, base: Pointer, steps: &[Step], promises: &Promises) -> Lane {
        let width = width_of(base.space);
        let fits_signed = |value: i128| signed(value as u128, width) == value;
        let mut at = base;
        at.lane.object = self.locate(base).map(|(index, _)| index);
        let mut outside = !self.contains(at, 0);
        let (mut signed_wrap, mut unsigned_wrap) = (false, false);
        let mut total = 0;
        for step in steps {
            let written = signed(step.index.bits, step.width);
            let index = signed(written as u128, width);
            let offset = index * i128::from(step.stride);
            let address = at.lane.bits as i128 + offset;
            total += offset;
            signed_wrap |= index != written || !fits_signed(offset) || !fits_signed(total);
            signed_wrap |= address as u128 > mask(width);
            let unsigned = (index as u128 & mask(width)) * u128::from(step.stride);
            unsigned_wrap |= step.index.bits > mask(width) || at.lane.bits + unsigned > mask(width);
            at.lane.bits = address as u128 & mask(width);
            at.lane.poison |= step.index.poison;
            outside |= !self.contains(at, 0);
        }
        let moves = steps.iter().any(|step| step.index.bits != 0);
        at.lane.poison_if(
            (promises.inbounds && moves && outside)
                || ((promises.inbounds || promises.nusw) && signed_wrap)
                || (promises.nuw && unsigned_wrap),
        )
    }
}
