//! Statements that read and write.

use super::Writer;
use super::regions::{Contents, Region};
use super::types::{BYTE, WORD};
use crate::ir::Type;

impl Writer {
    pub fn load(&mut self) {
        let place = self.place();
        self.load_from(&place);
    }

    pub fn load_from(&mut self, place: &Region) {
        let ty = &place.ty;
        let value = value!(self.code, "load {ty}, {}", place.address());
        self.show_members(ty, &value);
        if *ty == WORD && place.contents != Contents::Partial {
            self.code.remember(&value);
        }
    }

    /// LLVM may split a volatile aggregate, so each member is shown by itself.
    fn show_members(&mut self, ty: &Type, value: &str) {
        if !ty.is_aggregate() {
            return self.show(ty, value);
        }
        for (at, (_, member)) in ty.members().into_iter().enumerate() {
            let part = value!(self.code, "extractvalue {ty} {value}, {at}");
            self.show_members(member, &part);
        }
    }

    pub fn store(&mut self) {
        let object = self.object();
        if object.contents == Contents::Partial && self.code.chance(25) {
            let place = self.place_in(object);
            let poison = self.poison(&place.ty);
            return effect!(
                self.code,
                "store {} {poison}, {}",
                place.ty,
                place.address()
            );
        }
        let place = self.place();
        self.store_to(&place);
    }

    pub fn store_to(&mut self, place: &Region) {
        let value = self.value_of(&place.ty);
        effect!(self.code, "store {} {value}, {}", place.ty, place.address());
    }

    pub fn update(&mut self) {
        let place = self.place();
        let ty = &place.ty;
        if place.contents == Contents::Partial || !matches!(ty.scalar(), Type::Int(_)) {
            self.load_from(&place);
            return self.store_to(&place);
        }
        let old = value!(self.code, "load {ty}, {}", place.address());
        let change = self.value_of(ty);
        let new = value!(self.code, "add {ty} {old}, {change}");
        effect!(self.code, "store {ty} {new}, {}", place.address());
    }

    pub fn nested_index(&mut self) {
        let object = self.untyped_object();
        if object.contents == Contents::Partial {
            return self.load();
        }
        let element = if object.size() >= 8 && self.code.chance(70) {
            WORD
        } else {
            BYTE
        };
        let count = (object.size() / element.stride()).min(127);
        let mut index = self.code.subscript(count);
        for _ in 0..self.code.rng.u8(2..4) {
            let pointer = self.gep(&element, &object, &index);
            let place = object.moved(pointer, &element, element.stride());
            let value = value!(self.code, "load {element}, {}", place.address());
            self.show(&element, &value);
            if self.code.chance(25) {
                self.store_to(&place);
            }
            index = format!(
                "{element} {}",
                value!(self.code, "urem {element} {value}, {count}")
            );
        }
    }

    /// The most bytes that a memory intrinsic will touch, and its length operand.
    fn length(&mut self, limit: u64) -> (Type, String) {
        let unit = self.code.pick(&[1, 1, 2, 4, 4]).min(limit);
        let longest = self.code.pick(&[4, 16, limit]).clamp(unit, limit);
        let units = self.code.rng.u64(1..=longest / unit);
        let length = if self.code.chance(30) {
            let count = self.code.index(units + 1);
            value!(self.code, "mul nuw nsw i32 {count}, {unit}")
        } else {
            (units * unit).to_string()
        };
        (Type::Array(units * unit, BYTE.into()), length)
    }

    /// The length's type, and the length in it.
    fn widened(&mut self, length: &str) -> (&'static str, String) {
        match self.code.chance(50) {
            true => ("i32", length.into()),
            false if length.starts_with('%') => {
                ("i64", value!(self.code, "zext i32 {length} to i64"))
            }
            false => ("i64", length.into()),
        }
    }

    pub fn memset(&mut self) {
        let root = self.untyped_root();
        let (span, length) = self.length(root.size());
        let to = self.window(&root, &span);
        self.set_bytes(&to, &length);
    }

    pub fn set_bytes(&mut self, to: &Region, length: &str) {
        let byte = if self.code.chance(30) {
            "0".into()
        } else {
            self.value_of(&BYTE)
        };
        let (ty, length) = self.widened(length);
        let (space, to) = (to.space, aligned(to));
        effect!(
            self.code,
            "call void @llvm.memset.p{space}.{ty}({to}, i8 {byte}, {ty} {length}, i1 false)"
        );
    }

    pub fn copy(&mut self) {
        let object = self.untyped_object();
        let (mut intrinsic, to, from) = match self.code.rng.u8(..8) {
            0 => ("memcpy", self.untyped_root(), Self::input_buffer()),
            1 => ("memcpy", self.untyped_root(), Self::constant_table()),
            2 => ("memcpy", Self::data_buffer(), object),
            3 => ("memmove", object, self.untyped_root()),
            _ => ("memcpy", object, self.untyped_object()),
        };
        if from.contents > to.contents {
            return self.memset();
        }
        if to.pointer == from.pointer {
            intrinsic = "memmove";
        }
        let (span, length) = self.length(to.size().min(from.size()));
        let (to, from) = (self.window(&to, &span), self.window(&from, &span));
        self.transfer(intrinsic, &to, &from, &length);
    }

    pub fn transfer(&mut self, intrinsic: &str, to: &Region, from: &Region, length: &str) {
        let (ty, length) = self.widened(length);
        let name = format!("@llvm.{intrinsic}.p{}.p{}.{ty}", to.space, from.space);
        let (to, from) = (aligned(to), aligned(from));
        effect!(
            self.code,
            "call void {name}({to}, {from}, {ty} {length}, i1 false)"
        );
    }

    /// The pointer is poison whenever the access is skipped.
    pub fn unused_index(&mut self) {
        let object = self.untyped_object();
        let ty = self.access_type(object.size());
        let count = (object.size() - ty.stored_bytes()) / ty.stride() + 1;
        let index = self.code.index(count * 2);
        let index = value!(self.code, "sub i32 {index}, {}", count / 2);
        let pointer = self.gep(&ty, &object, &format!("i32 {index}"));
        let place = object.moved(pointer, &ty, ty.stride());
        let in_range = value!(self.code, "icmp ult i32 {index}, {count}");
        let after = self.code.branch(&in_range);
        let scope = self.code.numbers.len();
        self.load_or_store(&place);
        self.code.numbers.truncate(scope);
        self.code.join(&after);
    }

    pub fn load_or_store(&mut self, place: &Region) {
        if self.code.chance(50) {
            self.load_from(place)
        } else {
            self.store_to(place)
        }
    }

    pub fn oversized_store(&mut self) {
        let object = self.object();
        let never = value!(self.code, "icmp ne i32 %zero, 0");
        let after = self.code.branch(&never);
        let words = object.size() / 4 + self.code.rng.u64(1..4);
        let offset = self.code.pick(&[0, 0, 4, object.size()]);
        let place = self.part(&object, offset, &Type::Vector(words, WORD.into()));
        self.load_or_store(&place);
        self.code.join(&after);
    }

    pub fn volatile(&mut self) {
        let object = self.untyped_object();
        let ty = if object.size() >= 4 { WORD } else { BYTE };
        let place = self.window(&object, &ty);
        if self.code.chance(50) {
            let value = value!(self.code, "load volatile {ty}, {}", place.address());
            self.show(&ty, &value);
        } else {
            let value = self.value_of(&ty);
            effect!(
                self.code,
                "store volatile {ty} {value}, {}",
                place.address()
            );
        }
    }

    pub fn atomic(&mut self) {
        let object = self.untyped_object();
        if object.align < 4 || object.size() < 4 || object.contents == Contents::Partial {
            return self.volatile();
        }
        let pointer = {
            let index = self.code.subscript(object.size() / 4);
            self.gep(&WORD, &object, &index)
        };
        let at = object.moved(pointer, &WORD, 4).operand();
        let old = match self.code.chance(50) {
            true => value!(self.code, "atomicrmw add {at}, i32 %a seq_cst, align 4"),
            false => value!(self.code, "load atomic i32, {at} monotonic, align 4"),
        };
        self.show(WORD, &old);
    }
}

fn aligned(region: &Region) -> String {
    format!(
        "{} align {} {}",
        region.pointer_type(),
        region.align,
        region.pointer
    )
}
