//! Pointers, with what is certain about the bytes behind them, and ways to move them.

use super::Writer;
use super::types::{BYTE, has_padding};
use crate::ir::{FLAT, PRIVATE, Type};

/// What a region's bytes may hold, which decides what may be done with them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Contents {
    /// Every byte is defined.
    Defined,
    /// Bytes may be undef or poison. What is read here is shown, but decides nothing.
    Partial,
    /// Members are defined, but only when accessed by their own types, as an `i1` must be.
    Typed,
}

#[derive(Clone)]
pub struct Region {
    pub pointer: String,
    pub space: u32,
    /// What the pointer points to.
    pub ty: Type,
    pub align: u64,
    pub contents: Contents,
}

impl Region {
    pub fn bytes(pointer: &str, space: u32, bytes: u64) -> Region {
        Region {
            pointer: pointer.into(),
            space,
            ty: Type::Array(bytes, BYTE.into()),
            align: 16,
            contents: Contents::Defined,
        }
    }

    pub fn size(&self) -> u64 {
        self.ty.stored_bytes()
    }

    pub fn pointer_type(&self) -> Type {
        Type::Pointer(self.space)
    }

    /// The pointer as a typed operand.
    pub fn operand(&self) -> String {
        format!("{} {}", self.pointer_type(), self.pointer)
    }

    /// The pointer as the last operand of a load or a store.
    pub fn address(&self) -> String {
        format!("{}, align {}", self.operand(), self.align)
    }

    /// A part that lies some multiple of `step` bytes further on.
    pub fn moved(&self, pointer: String, ty: &Type, step: u64) -> Region {
        Region {
            pointer,
            ty: ty.clone(),
            align: 1 << (self.align | step).trailing_zeros(),
            ..*self
        }
    }
}

impl Writer {
    pub fn gep(&mut self, ty: &Type, base: &Region, indices: &str) -> String {
        let flags = self.code.pick(&["inbounds ", "inbounds ", "nusw ", ""]);
        value!(
            self.code,
            "getelementptr {flags}{ty}, {}, {indices}",
            base.operand()
        )
    }

    /// Part of `region` at a constant offset.
    pub fn part(&mut self, region: &Region, offset: u64, ty: &Type) -> Region {
        let pointer = match offset {
            0 => region.pointer.clone(),
            _ => self.gep(&BYTE, region, &format!("i32 {offset}")),
        };
        region.moved(pointer, ty, offset)
    }

    pub fn as_flat(&mut self, region: &Region) -> Region {
        if region.space == FLAT {
            return region.clone();
        }
        let pointer = value!(self.code, "addrspacecast {} to ptr", region.operand());
        Region {
            pointer,
            space: FLAT,
            ..region.clone()
        }
    }

    pub fn object(&mut self) -> Region {
        self.code.pick(&self.objects)
    }

    /// An object that may be seen as bytes, or else the global buffer.
    pub fn untyped_object(&mut self) -> Region {
        let mut objects = self.objects.clone();
        objects.retain(|object| object.contents != Contents::Typed);
        if objects.is_empty() {
            Self::data_buffer()
        } else {
            self.code.pick(&objects)
        }
    }

    /// An object, or a run-time choice of objects and global memory; perhaps cast to flat.
    pub fn root(&mut self) -> Region {
        if self.code.chance(88) {
            self.object()
        } else {
            self.untyped_root()
        }
    }

    pub fn untyped_root(&mut self) -> Region {
        let object = self.untyped_object();
        match self.code.rng.u8(..12) {
            0..3 => {
                let other = self.untyped_root();
                self.either(object, other)
            }
            3 => self.either(object, Self::data_buffer()),
            4 | 5 => self.as_flat(&object),
            6 if object.space == PRIVATE => {
                let flat = self.as_flat(&object).operand();
                let pointer = value!(self.code, "addrspacecast {flat} to ptr addrspace(5)");
                Region { pointer, ..object }
            }
            _ => object,
        }
    }

    /// One of two regions, chosen at run time.
    fn either(&mut self, a: Region, b: Region) -> Region {
        let (mut small, mut large) = if a.size() <= b.size() { (a, b) } else { (b, a) };
        if self.code.chance(40) {
            large = self.window(&large, &small.ty);
        }
        if small.space != large.space {
            (small, large) = (self.as_flat(&small), self.as_flat(&large));
        }
        let condition = self.code.condition();
        let mut sides = [&small.pointer, &large.pointer];
        self.code.rng.shuffle(&mut sides);
        let choice = (&*small.pointer_type().to_string(), &**sides[0], &**sides[1]);
        let pointer = self.code.choose(&condition, &[choice]).remove(0);
        let mut chosen = small.moved(pointer, &small.ty, large.align);
        if large.contents == Contents::Partial {
            // A store through the choice must suit both sides, and so must a load.
            chosen.contents = Contents::Partial;
        }
        chosen
    }

    /// A `ty` anywhere in `region`, whatever its declared type: punned, unaligned or straddling.
    pub fn window(&mut self, region: &Region, ty: &Type) -> Region {
        let slack = region.size() - ty.stored_bytes();
        let step = self
            .code
            .pick(&[ty.stride(), ty.stride(), ty.align(), 1, 2, 3, 4, 4, 12]);
        let start = if self.code.chance(25) {
            self.code.rng.u64(..=slack)
        } else {
            0
        };
        let mut count = (slack - start) / step + 1;
        if self.code.chance(20) {
            count = self.code.rng.u64(1..=count);
        }
        let first = self.part(region, start, ty);
        let pointer = self.step_within(&first, &Type::Array(step, BYTE.into()), count);
        first.moved(pointer, ty, step)
    }

    /// A pointer to one of `count` elements that start at `first`.
    fn step_within(&mut self, first: &Region, element: &Type, count: u64) -> String {
        match self.code.rng.u8(..12) {
            0 | 1 => {
                let end = self.gep(element, first, &format!("i32 {}", count - 1));
                let index = self.code.index(count);
                let negative = value!(self.code, "sub nsw i32 0, {index}");
                let negative = self.code.retyped(&negative, count);
                self.gep(element, &first.moved(end, element, 1), &negative)
            }
            // An `i1` index that is true counts as -1.
            2 if count > 1 => {
                let at = self.code.rng.u64(1..count);
                let after = self.gep(element, first, &format!("i32 {at}"));
                let back = format!("i1 {}", self.code.condition());
                self.gep(element, &first.moved(after, element, 1), &back)
            }
            3 | 4 => {
                let split = self.code.rng.u64(1..=count);
                let index = self.code.subscript(split);
                let middle = self.gep(element, first, &index);
                let index = self.code.subscript(count - split + 1);
                self.gep(element, &first.moved(middle, element, 1), &index)
            }
            5 => {
                let index = self.code.index(count);
                let offset = value!(self.code, "mul nuw nsw i32 {index}, {}", element.stride());
                self.gep(&BYTE, first, &format!("i32 {offset}"))
            }
            // Without `inbounds`, a pointer may leave its object and come back.
            6 => {
                let away = self.code.pick(&[-100, -1, 1000]);
                let (ty, base) = (first.pointer_type(), first.operand());
                let outside = value!(self.code, "getelementptr {element}, {base}, i32 {away}");
                let index = self.code.index(count);
                let back = value!(self.code, "sub i32 {index}, {away}");
                value!(
                    self.code,
                    "getelementptr {element}, {ty} {outside}, i32 {back}"
                )
            }
            _ => {
                let index = self.code.subscript(count);
                self.gep(element, first, &index)
            }
        }
    }

    /// A member of `region` by its declared type, through one GEP or a chain.
    fn member(&mut self, region: &Region) -> Region {
        let mut indices = "i32 0".to_owned();
        let (mut ty, mut steps) = (&region.ty, 0);
        loop {
            match ty {
                Type::Array(count, element) | Type::Vector(count, element) => {
                    if indices == "i32 0" && self.code.chance(40) {
                        let pointer = self.step_within(region, element, *count);
                        return region.moved(pointer, element, element.stride());
                    }
                    indices += &format!(", {}", self.code.subscript(*count));
                    (ty, steps) = (element, steps | element.stride());
                }
                _ => {
                    let members = ty.members();
                    let field = self.code.rng.usize(..members.len());
                    indices += &format!(", i32 {field}");
                    (ty, steps) = (members[field].1, steps | members[field].0);
                }
            }
            if !ty.is_aggregate() || self.code.chance(30) {
                let pointer = self.gep(&region.ty, region, &indices);
                return region.moved(pointer, ty, steps);
            }
        }
    }

    /// Something in `region` that one load or store can access.
    pub fn place_in(&mut self, mut region: Region) -> Region {
        let typed = region.contents == Contents::Typed;
        loop {
            if !typed && self.code.chance(20) {
                let ty = self.access_type(region.size());
                return self.window(&region, &ty);
            }
            let descends = match &region.ty {
                Type::Vector(..) => !typed && self.code.chance(60),
                // Storing an aggregate makes its padding undef.
                ty if ty.is_aggregate() => {
                    typed || has_padding(ty) || ty.lanes() > 8 || self.code.chance(90)
                }
                _ => false,
            };
            if !descends {
                return region;
            }
            region = self.member(&region);
        }
    }

    pub fn place(&mut self) -> Region {
        let root = self.root();
        self.place_in(root)
    }
}
