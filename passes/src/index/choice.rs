//! An index that conditions choose among constants, such as `c ? 2 : 3`, or a lane of a shuffle mask
//! that was computed that way. The same conditions can choose among the lanes themselves.

use crate::llvm::{Op, Value};

const MAX_DEPTH: u32 = 5;

pub enum Choice {
    /// Unsigned.
    Constant(u64),
    Either {
        /// An `i1`, or a vector of them with the lane that decides.
        condition: (Value, Option<u32>),
        arms: Box<[Choice; 2]>,
    },
}

impl Choice {
    pub fn of(index: Value) -> Option<Self> {
        Self::trace(index, None, MAX_DEPTH)
    }

    fn trace(value: Value, lane: Option<u32>, depth: u32) -> Option<Self> {
        let constant = |value: Value| {
            lane.map_or(Some(value), |lane| value.constant_lane(lane))?
                .as_unsigned()
        };
        let scalar = value.ty().scalar();
        let bits = scalar.integer_bits().filter(|&bits| bits <= 64)?;
        if let Some(constant) = constant(value) {
            return Some(Self::Constant(constant));
        }
        let deeper = |value, lane| Self::trace(value, lane, depth.checked_sub(1)?);
        let either = |condition: Value, arms| {
            let condition = (condition, lane.filter(|_| condition.ty().lanes().is_some()));
            Self::Either {
                condition,
                arms: Box::new(arms),
            }
        };
        match value.op() {
            _ if bits == 1 => Some(either(value, [Self::Constant(1), Self::Constant(0)])),
            Op::Select(condition, yes, no) => {
                Some(either(condition, [deeper(yes, lane)?, deeper(no, lane)?]))
            }
            Op::ZeroExtend(narrow) => deeper(narrow, lane),
            Op::Add(left, right) => Some(deeper(left, lane)?.plus(constant(right)?, bits)),
            Op::Extract(vector, index) => {
                let lane = index
                    .as_unsigned()
                    .filter(|&lane| Some(lane) < vector.ty().lanes().map(u64::from))?;
                deeper(vector, Some(lane as u32))
            }
            _ => None,
        }
    }

    fn plus(self, addend: u64, bits: u32) -> Self {
        match self {
            Self::Constant(value) => {
                Self::Constant(value.wrapping_add(addend) & (u64::MAX >> (64 - bits)))
            }
            Self::Either { condition, arms } => Self::Either {
                condition,
                arms: Box::new(arms.map(|arm| arm.plus(addend, bits))),
            },
        }
    }

    pub fn can_be(&self, lane: u64) -> bool {
        match self {
            Self::Constant(value) => *value == lane,
            Self::Either { arms, .. } => arms.iter().any(|arm| arm.can_be(lane)),
        }
    }

    pub fn selects(&self) -> u32 {
        match self {
            Self::Constant(_) => 0,
            Self::Either { arms, .. } => 1 + arms.iter().map(Self::selects).sum::<u32>(),
        }
    }
}
