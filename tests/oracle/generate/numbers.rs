//! Numbers, conditions and indices, uniform and divergent.

use super::builder::{Builder, Number};

impl Builder {
    pub fn remember(&mut self, name: &str) {
        let name = name.into();
        self.numbers.push(Number { name, bound: None });
    }

    /// Any `i32`.
    pub fn number(&mut self) -> String {
        let [a, b] = [(); 2].map(|()| {
            let at = self.rng.usize(..self.numbers.len());
            self.numbers[at].name.clone()
        });
        let name = match self.rng.u8(..6) {
            0 => value!(self, "mul i32 {a}, {}", self.rng.i32(..) | 1),
            1 => value!(self, "add i32 {a}, {b}"),
            2 => value!(self, "lshr i32 {a}, {}", self.rng.u8(1..24)),
            _ => return a,
        };
        self.remember(&name);
        name
    }

    pub fn condition(&mut self) -> String {
        let number = self.number();
        let bit = value!(self, "and i32 {number}, {}", 1 << self.rng.u8(..5));
        value!(self, "icmp ne i32 {bit}, 0")
    }

    /// An `i32` below `bound`, made in one of the ways that tell a compiler more or less about it.
    pub fn index(&mut self, bound: u64) -> String {
        let fits = |number: &&Number| number.bound.is_some_and(|other| other <= bound);
        let earlier = self.numbers.iter().rfind(fits).cloned();
        if let Some(Number {
            name,
            bound: Some(used),
        }) = earlier
            && self.chance(30)
        {
            return match self.rng.u64(..=bound - used) {
                0 => name,
                shift => value!(self, "add nuw nsw i32 {name}, {shift}"),
            };
        }
        let number = self.number();
        let low_bits = (1u64 << bound.ilog2()) - 1;
        let name = match self.rng.u8(..12) {
            0..3 => value!(self, "and i32 {number}, {low_bits}"),
            3 => value!(self, "and i32 {number}, {}", self.rng.u64(..bound)),
            4 => {
                let masked = value!(self, "and i32 {number}, {low_bits}");
                value!(self, "or i32 {masked}, {}", self.rng.u64(..=low_bits))
            }
            5 => {
                let masked = value!(self, "and i32 {number}, {}", low_bits * 2 + 1);
                value!(
                    self,
                    "call i32 @llvm.umin.i32(i32 {masked}, i32 {})",
                    bound - 1
                )
            }
            6 => {
                let condition = self.condition();
                let [a, b] = [(); 2].map(|()| self.rng.u64(..bound).to_string());
                self.choose(&condition, &[("i32", &a, &b)]).remove(0)
            }
            7..10 => value!(self, "urem i32 {number}, {bound}"),
            _ => {
                let visible = value!(self, "urem i32 {number}, {bound}");
                value!(self, "xor i32 {visible}, %zero")
            }
        };
        self.numbers.push(Number {
            name: name.clone(),
            bound: Some(bound),
        });
        name
    }

    /// An index of magnitude below `bound` as a typed operand, in any type that holds it as signed.
    pub fn retyped(&mut self, index: &str, bound: u64) -> String {
        let (cast, ty) = match self.rng.u8(..8) {
            0 if bound <= 128 => ("trunc", "i8"),
            1 => ("trunc", "i16"),
            2 | 3 => ("sext", "i64"),
            _ => return format!("i32 {index}"),
        };
        format!("{ty} {}", value!(self, "{cast} i32 {index} to {ty}"))
    }

    /// A typed operand below `bound`: mostly a run-time index, sometimes a constant.
    pub fn subscript(&mut self, bound: u64) -> String {
        if bound == 1 || self.chance(20) {
            return format!("i32 {}", self.rng.u64(..bound));
        }
        let index = self.index(bound);
        self.retyped(&index, bound)
    }
}
