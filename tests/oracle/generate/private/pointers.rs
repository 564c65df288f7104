//! Statements in which pointers are values: carried, compared, stored and leaked.

use super::regions::Region;
use super::types::{BYTE, WORD};
use super::{BUFFER_BYTES, Writer};
use crate::ir::{FLAT, GLOBAL, Type};

impl Writer {
    /// Forwards or backwards, until the pointer meets another.
    pub fn walk(&mut self) {
        let root = self.untyped_root();
        let ty = self.access_type(root.size());
        let count = root.size() / ty.stride();
        if count == 0 {
            return self.load();
        }
        let trips = count.min(12);
        let index = self.code.index(trips);
        let steps = value!(self.code, "add nuw nsw i32 {index}, 1");
        let far = self.gep(&ty, &root, &format!("i32 {steps}"));
        let backwards = self.code.chance(40);
        let (start, end, step, predicate) = match backwards {
            true => (
                &far,
                &root.pointer,
                "i32 -1",
                self.code.pick(&["ne", "ugt"]),
            ),
            false => (&root.pointer, &far, "i32 1", self.code.pick(&["ne", "ult"])),
        };
        let opened = self.code.open_loop(trips);
        let cursor = self.code.carry(root.pointer_type(), start);
        let here = root.moved(cursor.name.clone(), &ty, ty.stride());
        let next = self.gep(&ty, &here, step);
        let next = here.moved(next, &ty, 0);
        self.load_or_store(if backwards { &next } else { &here });
        let again = value!(self.code, "icmp {predicate} {}, {end}", next.operand());
        self.code
            .close_loop(opened, &again, &[(&cursor, &next.pointer)]);
    }

    /// Only what doesn't depend on where objects lie.
    pub fn compare(&mut self) {
        let root = self.untyped_root();
        let [a, b] = [(); 2].map(|()| self.window(&root, &BYTE));
        match self.code.rng.u8(..5) {
            0 | 1 => {
                let predicate = self.code.pick(&["eq", "ne", "ult", "ule", "ugt", "uge"]);
                let holds = value!(self.code, "icmp {predicate} {}, {}", a.operand(), b.pointer);
                self.show("i1", &holds);
            }
            2 => {
                let other = self.untyped_root();
                let other = self.window(&other, &BYTE);
                let (a, other) = match a.space == other.space {
                    true => (a.clone(), other),
                    false => (self.as_flat(&a), self.as_flat(&other)),
                };
                let same = value!(self.code, "icmp eq {}, {}", a.operand(), other.pointer);
                self.show("i1", &same);
            }
            _ => {
                let ty = self.code.pick(&["i32", "i64"]);
                let [x, y] =
                    [&a, &b].map(|at| value!(self.code, "ptrtoint {} to {ty}", at.operand()));
                let difference = value!(self.code, "sub {ty} {x}, {y}");
                self.show(ty, &difference);
            }
        }
        self.load_or_store(&a);
    }

    pub fn swap_buffers(&mut self) {
        let [a, b] = [(); 2].map(|()| self.untyped_object());
        if a.space != b.space || a.contents != b.contents {
            return self.walk();
        }
        let common = if a.size() <= b.size() { &a.ty } else { &b.ty };
        let last = self.code.index(4);
        let opened = self.code.open_loop(4);
        let [front, back] =
            [&a, &b].map(|side| self.code.carry(side.pointer_type(), &side.pointer));
        let [from, to] = [&front, &back].map(|side| a.moved(side.name.clone(), common, b.align));
        let read = self.place_in(from.clone());
        let value = value!(self.code, "load {}, {}", read.ty, read.address());
        let written = self.window(&to, &read.ty);
        effect!(
            self.code,
            "store {} {value}, {}",
            read.ty,
            written.address()
        );
        let again = self.code.until(&opened, &last);
        self.code.close_loop(
            opened,
            &again,
            &[(&front, &back.name), (&back, &front.name)],
        );
        let result = self.place_in(to);
        self.load_from(&result);
    }

    /// An array of pointers, cleared by memset; one that is not null is followed.
    pub fn pointer_table(&mut self) {
        let space = self.code.pick(&[GLOBAL, FLAT]);
        let element = Type::Pointer(space);
        let count = self.code.rng.u64(2..7);
        let table = self.allocate(Type::Array(count, element.clone().into()));
        let (start, bytes) = (table.operand(), table.size());
        effect!(
            self.code,
            "call void @llvm.memset.p5.i32({start}, i8 0, i32 {bytes}, i1 false)"
        );
        let slot = |writer: &mut Writer| {
            let index = writer.code.subscript(count);
            let pointer = writer.gep(&element, &table, &index);
            table.moved(pointer, &element, 8).address()
        };
        for _ in 0..count {
            let offset = self.code.rng.u64(..BUFFER_BYTES / 4) * 4;
            let mut target = self.part(&Self::data_buffer(), offset, &WORD);
            if space == FLAT {
                target = self.as_flat(&target);
            }
            let at = slot(self);
            effect!(self.code, "store {}, {at}", target.operand());
        }
        let at = slot(self);
        let pointer = value!(self.code, "load {element}, {at}");
        let present = value!(self.code, "icmp ne {element} {pointer}, null");
        let after = self.code.branch(&present);
        let value = value!(self.code, "load i32, {element} {pointer}, align 4");
        self.show(WORD, &value);
        self.code.join(&after);
    }

    fn byte_to_leak(&mut self) -> Region {
        let object = self.untyped_object();
        self.window(&object, &BYTE)
    }

    pub fn escape_to_call(&mut self) {
        let byte = self.byte_to_leak();
        let flat = self.as_flat(&byte);
        effect!(self.code, "call void @increment_byte({})", flat.operand());
        self.load_from(&byte);
    }

    pub fn escape_through_integer(&mut self) {
        let byte = self.byte_to_leak();
        let flat = self.as_flat(&byte);
        let address = value!(self.code, "ptrtoint {} to i64", flat.operand());
        let zero = value!(self.code, "zext i32 %zero to i64");
        let address = value!(self.code, "add i64 {address}, {zero}");
        let pointer = value!(self.code, "inttoptr i64 {address} to ptr");
        self.store_to(&Region { pointer, ..flat });
        self.load_from(&byte);
    }

    pub fn escape_through_memory(&mut self) {
        let byte = self.byte_to_leak();
        let ty = byte.pointer_type();
        let holder = self.allocate(Type::Array(2, ty.clone().into()));
        effect!(self.code, "store {}, {}", byte.operand(), holder.address());
        let slot = self.gep(&ty, &holder, "i32 %zero");
        let slot = holder.moved(slot, &ty, ty.stride());
        let pointer = value!(self.code, "load {ty}, {}", slot.address());
        self.store_to(&Region {
            pointer,
            ..byte.clone()
        });
        self.load_from(&byte);
    }
}
