//! What a value rests on, besides constants and the arguments that were given.

use std::ops::{BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Basis {
    bits: u64,
    /// The last event among the loads from buffers that it depends on.
    pub last_load: Option<u32>,
}

/// The bit of argument 0. The last bit stands for all arguments from there on.
const FIRST_ARGUMENT: usize = 8;

impl Basis {
    /// A stand-in for what memory holds, or for what an unknown instruction gives.
    pub const DATA: Basis = Basis::of(1);
    /// The same, where lanes may have different data.
    pub const LANE_DATA: Basis = Basis::of(2);
    pub const GROUP: Basis = Basis::of(4);
    pub const LANE: Basis = Basis::of(8);
    /// The default for a block of several dimensions.
    pub const SHAPE: Basis = Basis::of(16);
    /// The default for the grid.
    pub const GRID: Basis = Basis::of(32);
    /// A float that was made a double.
    pub const WIDENED: Basis = Basis::of(64);
    /// Any argument that was not given.
    pub const ARGUMENTS: Basis = Basis::of(!0 << FIRST_ARGUMENT);
    pub const DEFAULTS: Basis =
        Basis::of(Basis::ARGUMENTS.bits | Basis::SHAPE.bits | Basis::GRID.bits);
    pub const ASSUMED: Basis = Basis::of(Basis::DEFAULTS.bits | Basis::DATA.bits);

    const fn of(bits: u64) -> Basis {
        Basis {
            bits,
            last_load: None,
        }
    }

    pub(super) fn after_load(self, event: usize) -> Basis {
        Basis {
            last_load: Some(event as u32),
            ..self
        }
    }

    /// The default for an argument.
    pub fn argument(index: usize) -> Basis {
        Basis::of(1 << (FIRST_ARGUMENT + index).min(63))
    }

    pub fn has(self, any_of: Basis) -> bool {
        self.bits & any_of.bits != 0
    }

    pub fn without(self, other: Basis) -> Basis {
        Basis {
            bits: self.bits & !other.bits,
            ..self
        }
    }
}

impl BitOr for Basis {
    type Output = Basis;

    fn bitor(self, other: Basis) -> Basis {
        Basis {
            bits: self.bits | other.bits,
            last_load: self.last_load.max(other.last_load),
        }
    }
}

impl BitOrAssign for Basis {
    fn bitor_assign(&mut self, other: Basis) {
        *self = *self | other;
    }
}

impl FromIterator<Basis> for Basis {
    fn from_iter<T: IntoIterator<Item = Basis>>(all: T) -> Basis {
        all.into_iter().fold(Basis::default(), Basis::bitor)
    }
}
