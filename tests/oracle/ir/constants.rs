//! The bits of literals.

use anyhow::Result;
use num_bigint::BigInt;

use super::{Float, Lane, Type, Value, mask};

pub fn wide_number(token: &str, ty: &Type) -> Result<Value> {
    let mut bytes = token.parse::<BigInt>()?.to_signed_bytes_le();
    bytes.resize(ty.lanes(), if token.starts_with('-') { 0xff } else { 0 });
    Ok(bytes
        .into_iter()
        .map(|byte| Lane::of(byte.into()))
        .collect())
}

pub fn number(token: &str, ty: &Type) -> Result<Lane> {
    let Type::Float(kind) = ty else {
        return Ok(Lane::of(token.parse::<i128>()? as u128 & mask(ty.width())));
    };
    let bits = match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits.trim_start_matches(['H', 'R']), 16)?,
        None => token.parse::<f64>()?.to_bits(),
    };
    Ok(Lane::of(match kind {
        Float::Single => narrow(bits).into(),
        _ => bits.into(),
    }))
}

/// A `float` is printed as a double. Converting a NaN would change its payload.
fn narrow(double: u64) -> u32 {
    match f64::from_bits(double) {
        value if value.is_nan() => {
            ((double >> 63 << 31) | 0x7f80_0000 | (double >> 29 & 0x7f_ffff)) as u32
        }
        value => (value as f32).to_bits(),
    }
}

/// The bytes of `c"..."`.
pub fn string(token: &str) -> Result<Value> {
    let mut rest = &token[2..token.len() - 1];
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        let (byte, length) = match rest.as_bytes() {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', ..] => (u8::from_str_radix(&rest[1..3], 16)?, 3),
            plain => (plain[0], 1),
        };
        bytes.push(Lane::of(byte.into()));
        rest = &rest[length..];
    }
    Ok(bytes)
}

pub fn undef(ty: &Type) -> Value {
    let lanes = |(_, leaf): (u64, &Type)| vec![Lane::undef(leaf.width()); leaf.lanes()];
    ty.leaves().into_iter().flat_map(lanes).collect()
}
