//! What is known about a register's value before the program runs.

use super::effect::Operator;
use super::map::Base;

/// One value of the stack, frame or base pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub base: Base,
    /// Tells one value of the register from another: where it was set. `None` on entry.
    pub set_at: Option<usize>,
    /// How far it is from the start of the frame. Unknown after an allocation of run-time size.
    pub position: Option<i32>,
    /// Whether it was rounded up, which leaves its distance from the incoming arguments unknown.
    pub realigned: bool,
}

/// `anchor + offset`, and perhaps more. A register about which nothing is known has no `Value`.
#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    pub anchor: Option<Anchor>,
    pub offset: i32,
    /// Whether a run-time amount is added, which is not itself an address.
    pub indexed: bool,
    /// How many bits the anchor is shifted left: MUBUF's pointers count bytes per wave.
    pub scale: u32,
    /// Whether this is instead the high half of a flat pointer into scratch.
    pub is_aperture: bool,
}

impl Value {
    pub const APERTURE: Value = Value {
        is_aperture: true,
        ..Value::constant(0)
    };
    const INDEX: Value = Value {
        indexed: true,
        ..Value::constant(0)
    };

    pub const fn constant(offset: i32) -> Value {
        Value {
            anchor: None,
            offset,
            indexed: false,
            scale: 0,
            is_aperture: false,
        }
    }

    pub fn anchored(anchor: Anchor, scale: u32) -> Value {
        Value {
            anchor: Some(anchor),
            scale,
            ..Value::constant(0)
        }
    }

    pub fn base(self) -> Base {
        self.anchor.map_or(Base::Absolute, |anchor| anchor.base)
    }

    fn as_constant(self) -> Option<i32> {
        (self.anchor.is_none() && !self.indexed).then_some(self.offset)
    }

    /// The value in bytes per lane, if it makes sense as one that is shifted left by `scale`.
    pub fn per_lane(self, scale: u32) -> Option<Value> {
        let offset = self.offset >> scale;
        (self.anchor.is_none() || self.scale == scale).then_some(Value {
            offset,
            scale: 0,
            ..self
        })
    }

    /// What holds of a register that has one value on some paths and another on others.
    pub fn join(self, other: Value) -> Option<Value> {
        let indexed = self.indexed || self != other;
        ((self.anchor, self.scale, self.is_aperture)
            == (other.anchor, other.scale, other.is_aperture))
            .then_some(Value { indexed, ..self })
    }
}

pub fn apply(operator: Operator, left: Option<Value>, right: Option<Value>) -> Option<Value> {
    let [left, right] = [left, right].map(|side| side.filter(|side| !side.is_aperture));
    let [a, b] = [left, right].map(|side| side?.as_constant());
    if let (Some(a), Some(b)) = (a, b) {
        return Some(Value::constant(fold(operator, a, b)));
    }
    let address = [left, right]
        .into_iter()
        .flatten()
        .find(|side| side.anchor.is_some());
    let shift = b.map(|bits| bits as u32 % 32);
    match (operator, address) {
        // A compiler uses `or` on an address only where it knows that nothing carries.
        (Operator::Add | Operator::Or, _) => add(left, right),
        (Operator::Subtract, _) if right.is_some_and(|right| right.anchor.is_some()) => None,
        (Operator::Subtract, _) => add(
            left,
            right.map(|right| Value {
                offset: right.offset.wrapping_neg(),
                ..right
            }),
        ),
        (Operator::ShiftRight, Some(address)) => address.per_lane(shift?),
        (Operator::ShiftLeft, Some(address)) if address.scale == 0 => Some(Value {
            offset: address.offset << shift?,
            scale: shift?,
            ..address
        }),
        (Operator::AndNot, Some(address)) if b == Some(1) && address.offset % 2 == 0 => {
            Some(address)
        }
        (Operator::ShiftLeft | Operator::Multiply, None) => Some(Value::INDEX),
        (Operator::And, None) if a.or(b).is_some_and(|mask| u16::try_from(mask).is_ok()) => {
            Some(Value::INDEX)
        }
        _ => None,
    }
}

fn add(left: Option<Value>, right: Option<Value>) -> Option<Value> {
    match (left, right) {
        (Some(left), Some(right)) if left.anchor.is_none() || right.anchor.is_none() => {
            Some(Value {
                anchor: left.anchor.or(right.anchor),
                offset: left.offset.wrapping_add(right.offset),
                indexed: left.indexed || right.indexed,
                scale: left.scale.max(right.scale),
                is_aperture: false,
            })
        }
        // Beside an address, an unknown is an index. Beside a number, it may be the address.
        (Some(known), None) | (None, Some(known)) => known.anchor.map(|_| Value {
            indexed: true,
            ..known
        }),
        _ => None,
    }
}

fn fold(operator: Operator, a: i32, b: i32) -> i32 {
    match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Subtract => a.wrapping_sub(b),
        Operator::Multiply => a.wrapping_mul(b),
        Operator::Or => a | b,
        Operator::And => a & b,
        Operator::AndNot => a & !b,
        Operator::ShiftLeft => a.wrapping_shl(b as u32),
        Operator::ShiftRight => (a as u32).wrapping_shr(b as u32) as i32,
    }
}
