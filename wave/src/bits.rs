//! Lanes, and arithmetic on words.

/// The most lanes that a wave has.
pub const LANES: usize = 64;

/// One vector register.
pub type Row = [u32; LANES];

/// An operand of up to 64 bits, in each lane.
pub type Column = [u64; LANES];

/// What an instruction computes in one lane, from its three sources.
pub type Formula = fn(u64, u64, u64) -> u64;

/// The numbers of the lanes in a mask.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The low `bits` bits of `value`, extended by their sign or by zeros.
pub fn extend(value: u64, bits: u32, signed: bool) -> u64 {
    let spare = 64 - bits.min(64);
    match (bits, signed) {
        (0, _) => 0,
        (_, true) => ((value << spare) as i64 >> spare) as u64,
        (_, false) => value << spare >> spare,
    }
}

pub fn low(value: u64) -> u64 {
    value & 0xffff_ffff
}

pub fn with_carry(wide: u64) -> (u64, bool) {
    (low(wide), wide != low(wide))
}

pub fn add_with_carry(a: u64, b: u64, carry: bool) -> (u64, bool) {
    with_carry(low(a) + low(b) + u64::from(carry))
}

pub fn subtract_with_borrow(a: u64, b: u64, borrow: bool) -> (u64, bool) {
    with_carry(low(a).wrapping_sub(low(b) + u64::from(borrow)))
}
