//! Comparisons, which scalar and vector instructions name alike.

use std::cmp::Ordering;

use crate::bits::extend;
use crate::float_table;

#[derive(Clone, Copy)]
pub struct Comparison {
    /// A bit for each outcome that makes it true: less, equal, greater and unordered. None is a test of class.
    outcomes: Option<u8>,
    pub signed: bool,
    pub is_float: bool,
    pub bits: u32,
}

impl Comparison {
    pub const EQUAL_WORDS: Comparison = Comparison {
        outcomes: Some(2),
        signed: false,
        is_float: false,
        bits: 32,
    };

    /// `lt_u32`
    pub fn named(name: &str) -> Option<Self> {
        let (predicate, ty) = name.split_once('_')?;
        let ordered = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o"];
        let place = |word| {
            ordered
                .iter()
                .position(|&known| known == word)
                .map(|at| at as u8)
        };
        let outcomes = match predicate {
            "class" => None,
            "ne" => Some(5),
            "u" => Some(8),
            _ => {
                Some(place(predicate).or_else(|| Some(15 - place(predicate.strip_prefix('n')?)?))?)
            }
        };
        Some(Comparison {
            outcomes,
            signed: ty.starts_with('i'),
            is_float: ty.starts_with('f'),
            bits: ty
                .get(1..)?
                .parse()
                .ok()
                .filter(|bits| [16, 32, 64].contains(bits))?,
        })
    }

    /// Whether it only asks if the two are the same.
    pub fn is_equality(self) -> bool {
        matches!(self.outcomes, Some(2 | 5))
    }

    pub fn number(self, value: u64) -> i128 {
        match self.signed {
            true => i128::from(extend(value, self.bits, true) as i64),
            false => i128::from(extend(value, self.bits, false)),
        }
    }

    pub fn of(self, left: u64, right: u64) -> bool {
        let Some(outcomes) = self.outcomes else {
            return float_table::class(left, self.bits) & right != 0;
        };
        let order = match self.is_float {
            true => {
                float_table::read(left, self.bits).partial_cmp(&float_table::read(right, self.bits))
            }
            false => Some(self.number(left).cmp(&self.number(right))),
        };
        let bit = match order {
            Some(Ordering::Less) => 1,
            Some(Ordering::Equal) => 2,
            Some(Ordering::Greater) => 4,
            None => 8,
        };
        outcomes & bit != 0
    }
}
