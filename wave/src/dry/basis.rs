//! Where a value came from: which assumptions it rests on, and how it follows the counters of loops and groups.

use std::ops::{BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Basis {
    bits: u64,
    /// One more than the last event among the loads from buffers that it depends on.
    after_load: u32,
    /// The counters with which it moves in equal steps, unless it is also bent by them.
    pub(super) moves: Counters,
    /// Those that it follows in some other way, such as by a remainder or a square.
    pub(super) bent: Counters,
    /// Those that chose the address of data that it depends on.
    pub(super) streamed: Counters,
}

/// A bit for each axis of the grid, and then one for each level of loop.
pub(super) type Counters = u8;

pub(super) const AXES: Counters = 0b111;

/// The deepest loops share a bit.
pub(super) fn counter_at(depth: usize) -> Counters {
    8 << depth.min(4)
}

const FIRST_AXIS: usize = 9;
/// The bit of argument 0. The last bit stands for all arguments from there on.
const FIRST_ARGUMENT: usize = 12;

impl Basis {
    /// A stand-in for what memory holds, or for what an unknown instruction gives.
    pub const DATA: Basis = Basis::of(1);
    /// The same, where lanes may have different data.
    pub const LANE_DATA: Basis = Basis::of(2);
    /// A value that a loop would have changed in the turns that were skipped, in a way that is not known.
    pub const SKIPPED: Basis = Basis::of(4);
    pub const LANE: Basis = Basis::of(8);
    /// The default for a block of several dimensions.
    pub const SHAPE: Basis = Basis::of(16);
    /// The default for the grid.
    pub const GRID: Basis = Basis::of(32);
    /// A float that was made a double.
    pub const WIDENED: Basis = Basis::of(64);
    /// The result of arithmetic on floats, or on doubles, or a copy of one.
    pub(super) const SINGLE: Basis = Basis::of(128);
    pub(super) const DOUBLE: Basis = Basis::of(256);
    /// The work-group's number along any axis.
    pub const GROUP: Basis = Basis::of((AXES as u64) << FIRST_AXIS);
    /// Any argument that was not given.
    pub const ARGUMENTS: Basis = Basis::of(!0 << FIRST_ARGUMENT);
    pub const DEFAULTS: Basis =
        Basis::of(Basis::ARGUMENTS.bits | Basis::SHAPE.bits | Basis::GRID.bits);
    pub const ASSUMED: Basis = Basis::of(Basis::DEFAULTS.bits | Basis::DATA.bits);

    const fn of(bits: u64) -> Basis {
        Basis {
            bits,
            after_load: 0,
            moves: 0,
            bent: 0,
            streamed: 0,
        }
    }

    /// The default for an argument.
    pub fn argument(index: usize) -> Basis {
        Basis::of(1 << (FIRST_ARGUMENT + index).min(63))
    }

    pub(super) fn group_along(axis: usize) -> Basis {
        Basis {
            moves: 1 << axis,
            ..Basis::of(1 << (FIRST_AXIS + axis))
        }
    }

    /// The axes of the grid that it depends on, other than through data.
    pub(super) fn axes(self) -> Counters {
        (self.bits >> FIRST_AXIS) as Counters & AXES & !self.streamed
    }

    /// The counters that it follows unevenly, other than through data.
    pub(super) fn uneven(self) -> Counters {
        self.bent & !self.streamed
    }

    pub fn last_load(self) -> Option<usize> {
        (self.after_load as usize).checked_sub(1)
    }

    pub(super) fn after_load(self, event: usize) -> Basis {
        Basis {
            after_load: event as u32 + 1,
            ..self
        }
    }

    pub(super) fn bent_by(self, counters: Counters) -> Basis {
        Basis {
            bent: self.bent | self.moves & counters,
            ..self
        }
    }

    /// That of data at this address.
    pub(super) fn of_data(self) -> Basis {
        Basis {
            streamed: self.streamed | self.moves | self.bent,
            moves: 0,
            bent: 0,
            ..self
        }
    }

    /// That of a carry, or of a comparison that is watched: it stays the same for long stretches.
    pub(super) fn levelled(self) -> Basis {
        Basis { moves: 0, ..self }
    }

    pub(super) fn forget(&mut self, counter: Counters) {
        for counters in [&mut self.moves, &mut self.bent, &mut self.streamed] {
            *counters &= !counter;
        }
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
            after_load: self.after_load.max(other.after_load),
            moves: self.moves | other.moves,
            bent: self.bent | other.bent,
            streamed: self.streamed | other.streamed,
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
