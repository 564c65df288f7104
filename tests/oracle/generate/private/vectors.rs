//! Run-time indices into vectors that are in registers already, as `-O2` leaves simple arrays.

use super::Writer;
use crate::ir::Type;

impl Writer {
    pub fn vector(&mut self) {
        let element = match self.code.chance(6) {
            true => Type::Int(self.code.pick(&[1, 4, 24, 128])),
            false => self.scalar_type(),
        };
        let count = self
            .code
            .pick(&[2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 16, 24, 32, 33, 64, 128]);
        let count = u64::min(count, 256 / element.stride());
        let ty = Type::Vector(count, element.into());
        let mut vector = self.initial_vector(&ty, count);
        for _ in 0..self.code.rng.u8(..4) {
            match self.code.rng.u8(..6) {
                0 | 1 => vector = self.insert(&ty, &vector, count),
                2 => vector = self.insert_in_a_loop(&ty, &vector, count),
                3 => vector = self.access_out_of_range(&ty, &vector, count),
                _ => self.extract(&ty, &vector, count),
            }
        }
        self.extract(&ty, &vector, count);
        if ty.width().is_multiple_of(8) && self.code.chance(50) {
            self.show(&ty, &vector);
        }
    }

    /// Loaded whole, or built from elements with some left poison or undef.
    fn initial_vector(&mut self, ty: &Type, count: u64) -> String {
        let element = ty.scalar();
        let whole = element.width().is_multiple_of(8) && (count > 16 || self.code.chance(50));
        let (mut vector, written) = match whole {
            true => (self.value_of(ty), self.code.rng.u64(..3)),
            false => (
                self.code
                    .pick(&["poison", "undef", "zeroinitializer"])
                    .into(),
                count,
            ),
        };
        let holes = self.code.chance(40);
        for at in (0..written.min(count)).rev() {
            let value = match self.code.rng.u8(..6) {
                0 if holes => continue,
                1 if holes => self.poison(element),
                _ => self.value_of(element),
            };
            vector = value!(
                self.code,
                "insertelement {ty} {vector}, {element} {value}, i32 {at}"
            );
        }
        vector
    }

    /// Unlike a GEP's, this index is unsigned.
    fn lane(&mut self, count: u64) -> String {
        let index = self.code.index(count);
        let bits = count.next_power_of_two().ilog2();
        if self.code.chance(10) {
            return format!(
                "i{bits} {}",
                value!(self.code, "trunc i32 {index} to i{bits}")
            );
        }
        self.code.retyped(&index, count)
    }

    fn extract(&mut self, ty: &Type, vector: &str, count: u64) {
        let lane = self.lane(count);
        let value = value!(self.code, "extractelement {ty} {vector}, {lane}");
        self.show(ty.scalar(), &value);
    }

    fn insert(&mut self, ty: &Type, vector: &str, count: u64) -> String {
        let element = ty.scalar();
        let lane = self.lane(count);
        let value = match self.code.rng.u8(..8) {
            0 => self.poison(element),
            1 | 2 if matches!(element, Type::Int(_)) => {
                let old = value!(self.code, "extractelement {ty} {vector}, {lane}");
                self.show(element, &old);
                self.value_of(element)
            }
            _ => self.value_of(element),
        };
        value!(
            self.code,
            "insertelement {ty} {vector}, {element} {value}, {lane}"
        )
    }

    fn insert_in_a_loop(&mut self, ty: &Type, vector: &str, count: u64) -> String {
        let trips = count.min(5);
        let last = self.code.index(trips);
        let opened = self.code.open_loop(trips);
        let carried = self.code.carry(ty, vector);
        let next = self.insert(ty, &carried.name, count);
        self.extract(ty, &next, count);
        let again = self.code.until(&opened, &last);
        self.code.close_loop(opened, &again, &[(&carried, &next)]);
        next
    }

    /// Out of range, both instructions give poison, which a select then drops.
    fn access_out_of_range(&mut self, ty: &Type, vector: &str, count: u64) -> String {
        let element = ty.scalar();
        let index = self.code.index(count * 2);
        let index = value!(self.code, "sub i32 {index}, {}", count / 2);
        let in_range = value!(self.code, "icmp ult i32 {index}, {count}");
        let other = self.value_of(element);
        let read = value!(self.code, "extractelement {ty} {vector}, i32 {index}");
        let read = value!(
            self.code,
            "select i1 {in_range}, {element} {read}, {element} {other}"
        );
        self.show(element, &read);
        let written = value!(
            self.code,
            "insertelement {ty} {vector}, {element} {other}, i32 {index}"
        );
        value!(
            self.code,
            "select i1 {in_range}, {ty} {written}, {ty} {vector}"
        )
    }
}
