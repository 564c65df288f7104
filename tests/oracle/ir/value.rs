//! Values as the LangRef has them: undef by the bit, poison by the lane.

/// A value's scalars in order, through vectors, arrays and structs.
pub type Value = Vec<Lane>;

#[derive(Clone, Copy, Default)]
pub struct Lane {
    pub bits: u128,
    /// The bits that are undef.
    pub undef: u128,
    pub poison: bool,
    /// The object that a pointer is based on. Without it, the address decides.
    pub object: Option<usize>,
}

impl Lane {
    pub const POISON: Lane = Lane {
        poison: true,
        ..Lane::of(0)
    };

    pub const fn of(bits: u128) -> Lane {
        Lane {
            bits,
            undef: 0,
            poison: false,
            object: None,
        }
    }

    pub fn undef(width: u32) -> Lane {
        Lane {
            undef: mask(width),
            ..Lane::of(0)
        }
    }

    pub fn poison_if(mut self, condition: bool) -> Lane {
        self.poison |= condition;
        self
    }
}

pub fn mask(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - width)
}

pub fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// Cuts lanes of `from` bits into `count` lanes of `to` bits, little-endian. A lane that takes any
/// bit of a poison lane is poison. Bits past the end are undef.
pub fn regroup(lanes: &[Lane], from: u32, to: u32, count: usize) -> Value {
    let gather = |index: usize| {
        let mut lane = Lane::of(0);
        let mut filled = 0;
        while filled < to {
            let position = index as u32 * to + filled;
            let source = lanes.get((position / from) as usize);
            let source = source.copied().unwrap_or(Lane::undef(from));
            let skipped = position % from;
            let taken = (from - skipped).min(to - filled);
            lane.bits |= (source.bits >> skipped & mask(taken)) << filled;
            lane.undef |= (source.undef >> skipped & mask(taken)) << filled;
            lane.poison |= source.poison;
            filled += taken;
        }
        lane
    };
    (0..count).map(gather).collect()
}
