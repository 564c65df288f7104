//! Wide accesses at run-time offsets, and objects with small and large parts.

use super::Writer;
use super::types::{BYTE, WORD};
use crate::ir::Type;

impl Writer {
    /// Many words at once, from any byte or word of an array.
    pub fn wide_access(&mut self) {
        let element = self
            .code
            .pick(&[BYTE, BYTE, Type::Int(16), WORD, Type::Int(64)]);
        let count = self.code.rng.u64(48..=128) / element.stride();
        let mut object = self.allocate(Type::Array(count, element.clone().into()));
        self.fill_by_copy(&mut object, &Self::input_buffer());
        for _ in 0..self.code.rng.u8(1..4) {
            let lanes = self.code.rng.u64(2..=count * 2 / 3);
            let ty = Type::Vector(lanes, element.clone().into());
            let index = self.code.subscript(count - lanes + 1);
            let pointer = self.gep(&element, &object, &index);
            let place = object.moved(pointer, &ty, element.stride());
            let bytes = (lanes * element.stride()).to_string();
            match self.code.rng.u8(..5) {
                0 => self.transfer("memcpy", &place, &Self::data_buffer(), &bytes),
                1 => self.set_bytes(&place, &bytes),
                2 => {
                    let value = self.value_of(&ty);
                    effect!(self.code, "store {ty} {value}, {}", place.address());
                }
                _ => {
                    let value = value!(self.code, "load {ty}, {}", place.address());
                    self.show(&ty, &value);
                }
            }
        }
        self.show_object(&object);
    }

    /// What LLVM's own promotion makes of such accesses: one index, plus a constant for each lane.
    pub fn neighbouring_lanes(&mut self) {
        let element = self
            .code
            .pick(&[BYTE, BYTE, Type::Int(16), WORD, Type::Int(64)]);
        let count = self.code.rng.u64(12..=(256 / element.stride()).min(70));
        let ty = Type::Vector(count, element.clone().into());
        let mut vector = self.value_of(&ty);
        let (width, least) = (self.code.rng.i64(3..10), self.code.pick(&[0, 0, -2, 5]));
        let mut distances = Vec::from_iter(least..least + width);
        self.code.rng.shuffle(&mut distances);

        if self.code.chance(50) {
            let start = self.code.index(count - width as u64 + 1);
            let base = value!(self.code, "sub i32 {start}, {least}");
            for distance in &distances {
                let lane = value!(self.code, "add i32 {base}, {distance}");
                let new = match self.code.chance(10) {
                    true => self.poison(&element),
                    false => self.value_of(&element),
                };
                vector = value!(
                    self.code,
                    "insertelement {ty} {vector}, {element} {new}, i32 {lane}"
                );
            }
            self.show(&ty, &vector);
        }
        // Some of these reads may be out of range, at either end.
        let start = self.code.index(count + width as u64);
        let base = value!(self.code, "sub i32 {start}, {}", least + width - 1);
        for distance in distances {
            let lane = value!(self.code, "add i32 {base}, {distance}");
            let read = value!(self.code, "extractelement {ty} {vector}, i32 {lane}");
            self.show(&element, &read);
        }
    }

    /// A struct whose members are accessed apart, one of them over the size gate.
    pub fn small_beside_large(&mut self) {
        let array = |count, element: &Type| Type::Array(count, element.clone().into());
        let small = self.code.pick(&[BYTE, Type::Int(16), WORD, Type::Int(64)]);
        let mut members = vec![
            WORD,
            array(self.code.rng.u64(2..9), &small),
            array(self.code.rng.u64(40..70), &WORD),
            array(3, &BYTE),
        ];
        self.code.rng.shuffle(&mut members);
        let mut offsets = vec![0];
        offsets.extend(members.iter().scan(0, |end, member| {
            *end += member.stride();
            Some(*end)
        }));
        let mut object = self.allocate(array(offsets[members.len()], &BYTE));
        let is_scoped = self.code.chance(50);
        if is_scoped {
            self.lifetime("start", &object);
        }
        self.fill_by_copy(&mut object, &Self::input_buffer());
        for _ in 0..self.code.rng.u8(3..9) {
            let at = self.code.rng.usize(..members.len());
            let member = self.part(&object, offsets[at], &members[at]);
            let place = match &members[at] {
                Type::Array(count, element) => {
                    let any = self.code.number();
                    let index = value!(self.code, "urem i32 {any}, {count}");
                    let pointer = self.gep(element, &member, &format!("i32 {index}"));
                    member.moved(pointer, element, element.stride())
                }
                _ => member,
            };
            self.load_or_store(&place);
            if self.code.chance(20) {
                let start = self.code.rng.u64(..object.size());
                let length = self.code.rng.u64(1..=object.size() - start);
                let range = self.part(&object, start, &array(length, &BYTE));
                self.set_bytes(&range, &length.to_string());
            }
        }
        self.show_object(&object);
        if is_scoped {
            self.lifetime("end", &object);
        }
    }
}
