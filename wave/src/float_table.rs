//! What each floating-point instruction computes in one lane. Each is one row of a table.
//!
//! Sums, products and fused ones round as the hardware does, to nearest and with denormals. A
//! reciprocal, a root or a transcendental is the host's, which may differ in the last bit.

use std::f64::consts::TAU;

use half::f16;

use crate::bits::Formula;

/// A floating-point type, by way of `f64`. That rounds a sum or a product of narrower ones correctly.
pub trait Float {
    fn read(bits: u64) -> f64;
    fn write(value: f64) -> u64;

    fn fused(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }
}

impl Float for f16 {
    fn read(bits: u64) -> f64 {
        f16::from_bits(bits as u16).into()
    }

    fn write(value: f64) -> u64 {
        f16::from_f64(value).to_bits().into()
    }
}

impl Float for f32 {
    fn read(bits: u64) -> f64 {
        f32::from_bits(bits as u32).into()
    }

    fn write(value: f64) -> u64 {
        (value as f32).to_bits().into()
    }

    fn fused(a: f64, b: f64, c: f64) -> f64 {
        (a as f32).mul_add(b as f32, c as f32).into()
    }
}

impl Float for f64 {
    fn read(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    fn write(value: f64) -> u64 {
        value.to_bits()
    }
}

pub fn read(bits: u64, width: u32) -> f64 {
    match width {
        16 => f16::read(bits),
        32 => f32::read(bits),
        _ => f64::read(bits),
    }
}

pub fn write(value: f64, width: u32) -> u64 {
    match width {
        16 => f16::write(value),
        32 => f32::write(value),
        _ => f64::write(value),
    }
}

/// The sources and the result are of the type `F`.
macro_rules! op {
    (|$($source:ident),*| $result:expr) => {
        |a, b, c| {
            let [$($source,)* ..] = [a, b, c].map(F::read);
            F::write($result)
        }
    };
}

/// Names lack their `v_`.
pub fn row(name: &str) -> Option<Formula> {
    let arithmetic = match name.rsplit_once('_')? {
        (stem, "f16") => arithmetic::<f16>(stem),
        (stem, "f32") => arithmetic::<f32>(stem),
        (stem, "f64") => arithmetic::<f64>(stem),
        _ => None,
    };
    arithmetic.or_else(|| conversion(name.strip_prefix("cvt_")?))
}

#[rustfmt::skip]
fn arithmetic<F: Float>(stem: &str) -> Option<Formula> {
    Some(match stem {
        "add" => op!(|a, b| a + b),
        "sub" => op!(|a, b| a - b),
        "subrev" => op!(|a, b| b - a),
        "mul" => op!(|a, b| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" | "div_fmas" => op!(|a, b, c| F::fused(a, b, c)),
        "mad" | "mac" | "madak" | "madmk" => op!(|a, b, c| F::read(F::write(a * b)) + c),
        "min" => op!(|a, b| a.min(b)),
        "max" => op!(|a, b| a.max(b)),
        "min3" => op!(|a, b, c| a.min(b).min(c)),
        "max3" => op!(|a, b, c| a.max(b).max(c)),
        "med3" => op!(|a, b, c| a.min(b).max(a.max(b).min(c))),
        "floor" => op!(|a| a.floor()),
        "ceil" => op!(|a| a.ceil()),
        "trunc" => op!(|a| a.trunc()),
        "rndne" => op!(|a| a.round_ties_even()),
        "fract" => op!(|a| a - a.floor()),
        "rcp" | "rcp_iflag" => op!(|a| a.recip()),
        "sqrt" => op!(|a| a.sqrt()),
        "rsq" => op!(|a| a.sqrt().recip()),
        "exp" => op!(|a| a.exp2()),
        "log" => op!(|a| a.log2()),
        "sin" => op!(|a| (a * TAU).sin()),
        "cos" => op!(|a| (a * TAU).cos()),
        // The last step of a division has both its operands, and gives their rounded quotient.
        "div_fixup" => op!(|_estimate, b, c| c / b),
        "ldexp" => |a, b, _| F::write(F::read(a) * 2f64.powi(b as i16 as i32)),
        "frexp_mant" => op!(|a| a / 2f64.powi(exponent(a))),
        "frexp_exp_i32" => |a, _, _| exponent(F::read(a)) as u32 as u64,
        "cvt_f16" => |a, _, _| f16::write(F::read(a)),
        "cvt_f32" => |a, _, _| f32::write(F::read(a)),
        "cvt_f64" => |a, _, _| f64::write(F::read(a)),
        "cvt_i32" => |a, _, _| F::read(a) as i32 as u32 as u64,
        "cvt_u32" => |a, _, _| F::read(a) as u32 as u64,
        "cvt_flr_i32" | "cvt_floor_i32" => |a, _, _| F::read(a).floor() as i32 as u32 as u64,
        "pack_b32" => |a, b, _| a & 0xffff | (b & 0xffff) << 16,
        _ => return None,
    })
}

#[rustfmt::skip]
fn conversion(name: &str) -> Option<Formula> {
    Some(match name {
        "f32_i32" => |a, _, _| f32::write((a as i32).into()),
        "f32_u32" => |a, _, _| f32::write((a as u32).into()),
        "f64_i32" => |a, _, _| f64::write((a as i32).into()),
        "f64_u32" => |a, _, _| f64::write((a as u32).into()),
        "f32_ubyte0" => |a, _, _| f32::write((a as u8).into()),
        "f32_ubyte1" => |a, _, _| f32::write(((a >> 8) as u8).into()),
        "f32_ubyte2" => |a, _, _| f32::write(((a >> 16) as u8).into()),
        "f32_ubyte3" => |a, _, _| f32::write(((a >> 24) as u8).into()),
        _ => return None,
    })
}

/// The power of two that brings a number to between a half and one.
fn exponent(value: f64) -> i32 {
    match value.is_normal() {
        true => (value.to_bits() >> 52 & 0x7ff) as i32 - 1022,
        false => 0,
    }
}

/// The bit of `v_cmp_class`'s mask that stands for a number. Every NaN counts as quiet.
pub fn class(bits: u64, width: u32) -> u64 {
    let value = read(bits, width);
    let smallest_normal = read(1 << [10, 23, 52][width as usize / 32], width);
    let size = match value.abs() {
        size if size.is_nan() => return 1 << 1,
        0.0 => 0,
        size if size < smallest_normal => 1,
        f64::INFINITY => 3,
        _ => 2,
    };
    1 << if value.is_sign_negative() {
        5 - size
    } else {
        6 + size
    }
}
