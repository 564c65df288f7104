//! What each integer vector instruction computes in one lane. Each is one row of a table.

use crate::bits::{Formula, add_with_carry, extend, subtract_with_borrow};
use crate::float_table;

/// Gives a carry too.
pub type CarryRow = fn(u64, u64, u64) -> (u64, bool);

/// The sources and the result have one type. A 16-bit result is extended by zeros.
macro_rules! op {
    ($ty:ty, |$($source:ident),*| $result:expr) => {
        |a, b, c| {
            let [$($source,)* ..] = [a as $ty, b as $ty, c as $ty];
            let result: $ty = $result;
            result as u64 & u64::MAX >> (64 - <$ty>::BITS)
        }
    };
}

/// Names lack their `v_`. A packed instruction uses the row of its 16-bit form.
#[rustfmt::skip]
pub fn row(name: &str) -> Option<Formula> {
    Some(match name {
        "mov_b16" | "mov_b32" | "mov_b64" => op!(u64, |a| a),
        "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => op!(u32, |a| a),
        "cndmask_b16" | "cndmask_b32" => op!(u32, |a, b, c| if c == 1 { b } else { a }),

        "add_u32" | "add_i32" => op!(u32, |a, b| a.wrapping_add(b)),
        "sub_u32" | "sub_i32" => op!(u32, |a, b| a.wrapping_sub(b)),
        "subrev_u32" => op!(u32, |a, b| b.wrapping_sub(a)),
        "add_u32 clamp" => op!(u32, |a, b| a.saturating_add(b)),
        "sub_u32 clamp" => op!(u32, |a, b| a.saturating_sub(b)),
        "subrev_u32 clamp" => op!(u32, |a, b| b.saturating_sub(a)),
        "add_i32 clamp" => op!(i32, |a, b| a.saturating_add(b)),
        "sub_i32 clamp" => op!(i32, |a, b| a.saturating_sub(b)),
        "add3_u32" => op!(u32, |a, b, c| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => op!(u32, |a, b, c| (a ^ b).wrapping_add(c)),
        "sad_u32" => op!(u32, |a, b, c| a.abs_diff(b).wrapping_add(c)),
        "add_lshl_u32" => op!(u32, |a, b, c| a.wrapping_add(b) << (c & 31)),
        "lshl_add_u32" => op!(u32, |a, b, c| (a << (b & 31)).wrapping_add(c)),
        "lshl_add_u64" => op!(u64, |a, b, c| (a << (b & 7)).wrapping_add(c)),
        "mul_lo_u32" => op!(u32, |a, b| a.wrapping_mul(b)),
        "mul_hi_u32" => op!(u64, |a, b| product(a, b, 32, false) >> 32),
        "mul_hi_i32" => op!(u64, |a, b| product(a, b, 32, true) >> 32),
        "mul_u32_u24" => op!(u64, |a, b| product(a, b, 24, false)),
        "mul_i32_i24" => op!(u64, |a, b| product(a, b, 24, true)),
        "mul_hi_u32_u24" => op!(u64, |a, b| product(a, b, 24, false) >> 32),
        "mul_hi_i32_i24" => op!(u64, |a, b| product(a, b, 24, true) >> 32),
        "mad_u32_u24" => op!(u64, |a, b, c| product(a, b, 24, false).wrapping_add(c)),
        "mad_i32_i24" => op!(u64, |a, b, c| product(a, b, 24, true).wrapping_add(c)),
        "mad_u32_u16" => op!(u64, |a, b, c| product(a, b, 16, false).wrapping_add(c)),
        "mad_i32_i16" => op!(u64, |a, b, c| product(a, b, 16, true).wrapping_add(c)),
        "min_u32" => op!(u32, |a, b| a.min(b)),
        "min_i32" => op!(i32, |a, b| a.min(b)),
        "max_u32" => op!(u32, |a, b| a.max(b)),
        "max_i32" => op!(i32, |a, b| a.max(b)),
        "min3_u32" => op!(u32, |a, b, c| a.min(b).min(c)),
        "min3_i32" => op!(i32, |a, b, c| a.min(b).min(c)),
        "max3_u32" => op!(u32, |a, b, c| a.max(b).max(c)),
        "max3_i32" => op!(i32, |a, b, c| a.max(b).max(c)),
        "med3_u32" => op!(u32, |a, b, c| c.clamp(a.min(b), a.max(b))),
        "med3_i32" => op!(i32, |a, b, c| c.clamp(a.min(b), a.max(b))),

        "not_b32" => op!(u32, |a| !a),
        "and_b32" => op!(u32, |a, b| a & b),
        "or_b32" => op!(u32, |a, b| a | b),
        "xor_b32" => op!(u32, |a, b| a ^ b),
        "xnor_b32" => op!(u32, |a, b| !(a ^ b)),
        "xor3_b32" => op!(u32, |a, b, c| a ^ b ^ c),
        "and_b16" => op!(u16, |a, b| a & b),
        "or_b16" => op!(u16, |a, b| a | b),
        "xor_b16" => op!(u16, |a, b| a ^ b),
        "or3_b32" => op!(u32, |a, b, c| a | b | c),
        "and_or_b32" => op!(u32, |a, b, c| a & b | c),
        "lshl_or_b32" => op!(u32, |a, b, c| a << (b & 31) | c),
        "lshlrev_b32" => op!(u32, |a, b| b << (a & 31)),
        "lshrrev_b32" => op!(u32, |a, b| b >> (a & 31)),
        "ashrrev_i32" => op!(i32, |a, b| b >> (a & 31)),
        "lshlrev_b64" => op!(u64, |a, b| b << (a & 63)),
        "lshrrev_b64" => op!(u64, |a, b| b >> (a & 63)),
        "ashrrev_i64" => op!(i64, |a, b| b >> (a & 63)),
        "bfe_u32" => op!(u32, |a, b, c| a >> (b & 31) & ((1 << (c & 31)) - 1)),
        "bfe_i32" => op!(i32, |a, b, c| extend((a >> (b & 31)) as u64, c as u32 & 31, true) as i32),
        "bfi_b32" => op!(u32, |a, b, c| a & b | !a & c),
        "bfm_b32" => op!(u32, |a, b| ((1 << (a & 31)) - 1) << (b & 31)),
        "bfrev_b32" => op!(u32, |a| a.reverse_bits()),
        "bcnt_u32_b32" => op!(u32, |a, b| a.count_ones().wrapping_add(b)),
        "ffbh_u32" => op!(u32, |a| if a == 0 { !0 } else { a.leading_zeros() }),
        "ffbl_b32" => op!(u32, |a| if a == 0 { !0 } else { a.trailing_zeros() }),
        "ffbh_i32" | "cls_i32" => op!(i32, |a| if a == a >> 31 { -1 } else { (a ^ a >> 31).leading_zeros() as i32 }),
        "alignbit_b32" => op!(u32, |a, b, c| (join(a, b) >> (c & 31)) as u32),
        "alignbyte_b32" => op!(u32, |a, b, c| (join(a, b) >> (8 * (c & 3))) as u32),
        "perm_b32" => op!(u32, |a, b, c| permute(join(a, b), c)),

        "add_u16" | "add_i16" => op!(u16, |a, b| a.wrapping_add(b)),
        "sub_u16" | "sub_i16" => op!(u16, |a, b| a.wrapping_sub(b)),
        "subrev_u16" => op!(u16, |a, b| b.wrapping_sub(a)),
        "add_u16 clamp" => op!(u16, |a, b| a.saturating_add(b)),
        "sub_u16 clamp" => op!(u16, |a, b| a.saturating_sub(b)),
        "mul_lo_u16" => op!(u16, |a, b| a.wrapping_mul(b)),
        "mad_u16" | "mad_i16" | "mad_legacy_u16" => op!(u16, |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        "lshlrev_b16" => op!(u16, |a, b| b << (a & 15)),
        "lshrrev_b16" => op!(u16, |a, b| b >> (a & 15)),
        "ashrrev_i16" => op!(i16, |a, b| b >> (a & 15)),
        "min_u16" => op!(u16, |a, b| a.min(b)),
        "min_i16" => op!(i16, |a, b| a.min(b)),
        "max_u16" => op!(u16, |a, b| a.max(b)),
        "max_i16" => op!(i16, |a, b| a.max(b)),
        "min3_u16" => op!(u16, |a, b, c| a.min(b).min(c)),
        "max3_u16" => op!(u16, |a, b, c| a.max(b).max(c)),
        "med3_u16" => op!(u16, |a, b, c| c.clamp(a.min(b), a.max(b))),
        "med3_i16" => op!(i16, |a, b, c| c.clamp(a.min(b), a.max(b))),
        "minmax_u32" => op!(u32, |a, b, c| a.min(b).max(c)),
        "minmax_i32" => op!(i32, |a, b, c| a.min(b).max(c)),
        "maxmin_u32" => op!(u32, |a, b, c| a.max(b).min(c)),
        "maxmin_i32" => op!(i32, |a, b, c| a.max(b).min(c)),
        _ => return float_table::row(name),
    })
}

#[rustfmt::skip]
pub fn carry_row(name: &str) -> Option<CarryRow> {
    Some(match name {
        "add_co_u32" | "addc_co_u32" => |a, b, c| add_with_carry(a, b, c == 1),
        "sub_co_u32" | "subb_co_u32" => |a, b, c| subtract_with_borrow(a, b, c == 1),
        "subrev_co_u32" | "subbrev_co_u32" => |a, b, c| subtract_with_borrow(b, a, c == 1),
        // Scaling guards a division's first steps against overflow. Its last step does not need them.
        "div_scale_f32" | "div_scale_f64" => |a, _, _| (a, false),
        "mad_u64_u32" => |a, b, c| product(a, b, 32, false).overflowing_add(c),
        "mad_i64_i32" => |a, b, c| {
            let sum = i128::from(product(a, b, 32, true) as i64) + i128::from(c as i64);
            (sum as u64, sum < 0)
        },
        _ => return None,
    })
}

/// Multiplies the low `bits` bits of each.
fn product(a: u64, b: u64, bits: u32, signed: bool) -> u64 {
    extend(a, bits, signed).wrapping_mul(extend(b, bits, signed))
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn permute(bytes: u64, selectors: u32) -> u32 {
    let bytes = bytes.to_le_bytes();
    let pick = |selector: u8| match usize::from(selector) {
        byte @ 0..8 => bytes[byte],
        sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    };
    u32::from_le_bytes(selectors.to_le_bytes().map(pick))
}
