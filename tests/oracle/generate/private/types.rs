//! Types for objects and accesses, and values of them.

use super::{BUFFER_BYTES, Writer};
use crate::ir::{FLAT, Float, GLOBAL, LDS, Type};

pub const BYTE: Type = Type::Int(8);
pub const WORD: Type = Type::Int(32);

/// Whether a load of `ty` is defined only after a store of `ty`.
pub fn has_odd_bits(ty: &Type) -> bool {
    ty.leaves().iter().any(|(_, leaf)| leaf.width() % 8 != 0)
}

pub fn has_padding(ty: &Type) -> bool {
    let leaves = ty.leaves();
    leaves
        .iter()
        .map(|(_, leaf)| leaf.stored_bytes())
        .sum::<u64>()
        < ty.stored_bytes()
}

impl Writer {
    pub fn scalar_type(&mut self) -> Type {
        self.code.weighted(&[
            (5, BYTE),
            (4, Type::Int(16)),
            (8, WORD),
            (3, Type::Int(64)),
            (3, Type::Float(Float::Half)),
            (1, Type::Float(Float::Brain)),
            (6, Type::Float(Float::Single)),
            (2, Type::Float(Float::Double)),
            (1, Type::Pointer(GLOBAL)),
            (1, Type::Pointer(FLAT)),
            (1, Type::Pointer(LDS)),
        ])
    }

    fn leaf_type(&mut self) -> Type {
        match self.code.rng.u8(..30) {
            0..5 => Type::Vector(self.code.pick(&[2, 2, 3, 4]), self.scalar_type().into()),
            5 => Type::Int(self.code.pick(&[24, 48, 128])),
            _ => self.scalar_type(),
        }
    }

    /// A scalar or vector of at most `bytes`, with no odd bits.
    pub fn access_type(&mut self, bytes: u64) -> Type {
        loop {
            let ty = self.leaf_type();
            if ty.stored_bytes() <= bytes {
                return ty;
            }
        }
    }

    fn member_type(&mut self, depth: u32) -> Type {
        match self.code.rng.u8(..40) {
            0..6 if depth > 0 => self.struct_type(depth - 1),
            6..12 if depth > 0 => {
                Type::Array(self.code.rng.u64(1..5), self.member_type(depth - 1).into())
            }
            12 => match self.code.rng.u8(..4) {
                0 => Type::Vector(self.code.pick(&[4, 8]), Type::Int(1).into()),
                1 => Type::Int(self.code.pick(&[4, 12])),
                _ => Type::Int(1),
            },
            _ => self.leaf_type(),
        }
    }

    fn struct_type(&mut self, depth: u32) -> Type {
        let fields = (0..self.code.rng.u8(2..5)).map(|_| self.member_type(depth));
        Type::Struct {
            fields: fields.collect(),
            packed: self.code.chance(20),
        }
    }

    /// An array of about `bytes`.
    fn array_type(&mut self, bytes: u64) -> Type {
        loop {
            let element = self.member_type(2);
            let count = bytes / element.stride();
            if count >= 2 {
                return Type::Array(count, element.into());
            }
        }
    }

    /// Mostly under the gate of 32 elements; sometimes at it, over it, or a small part of much more.
    pub fn object_type(&mut self) -> Type {
        let small = self.code.rng.u64(3..=64);
        let ty = match self.code.rng.u8(..20) {
            0 => {
                let bytes = self.code.rng.u64(129..=288);
                self.array_type(bytes)
            }
            1 => Type::Array(self.code.rng.u64(31..=33), self.scalar_type().into()),
            2 => self.array_type(128),
            3 => {
                let rest = Type::Array(self.code.rng.u64(33..48), WORD.into());
                let mut fields = [self.array_type(small), rest];
                self.code.rng.shuffle(&mut fields);
                let fields = fields.into();
                Type::Struct {
                    packed: false,
                    fields,
                }
            }
            4..7 => {
                let mut fields = [
                    self.array_type(small),
                    self.member_type(1),
                    self.leaf_type(),
                ];
                self.code.rng.shuffle(&mut fields);
                let (packed, fields) = (self.code.chance(20), fields.into());
                Type::Struct { packed, fields }
            }
            7 => Type::Vector(self.code.pick(&[3, 4, 8, 16]), self.scalar_type().into()),
            _ => self.array_type(small),
        };
        if ty.stride() > BUFFER_BYTES / 2 {
            self.object_type()
        } else {
            ty
        }
    }

    /// A value of `ty` that is neither poison nor undef.
    pub fn value_of(&mut self, ty: &Type) -> String {
        if has_odd_bits(ty) && ty.is_aggregate() || self.code.chance(5) {
            return "zeroinitializer".into();
        }
        let bits = ty.width() * ty.lanes() as u32;
        if let Type::Int(..=32) = ty
            && self.code.chance(15)
        {
            return self.code.rng.u64(..1 << bits).to_string();
        }
        let is_plain = !ty.is_aggregate() && !matches!(ty.scalar(), Type::Pointer(_));
        if is_plain && bits <= 32 && (has_odd_bits(ty) || self.code.chance(40)) {
            let number = self.code.number();
            let cast = if bits < 32 { "trunc" } else { "bitcast" };
            let narrowed = value!(self.code, "{cast} i32 {number} to i{bits}");
            return value!(self.code, "bitcast i{bits} {narrowed} to {ty}");
        }
        let offset = self.code.rng.u64(..=(BUFFER_BYTES - ty.stored_bytes()) / 4);
        let at = value!(
            self.code,
            "getelementptr inbounds i32, ptr addrspace(1) %in, i64 {offset}"
        );
        value!(self.code, "load {ty}, ptr addrspace(1) {at}, align 4")
    }
}
