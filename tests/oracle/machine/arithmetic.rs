//! Instructions and intrinsics that compute one lane from lanes. Operands hold no undef bits.

use anyhow::{Result, bail, ensure};

use crate::ir::{Lane, Operation, mask, signed};

/// The wrapped result of `add`, `sub` or `mul`, and whether it wrapped as unsigned and as signed.
pub fn wrapping(opcode: &str, a: u128, b: u128, width: u32) -> (u128, bool, bool) {
    let (x, y) = (signed(a, width), signed(b, width));
    let ((bits, carry), exact) = match opcode {
        "add" => (a.overflowing_add(b), x.checked_add(y)),
        "sub" => (a.overflowing_sub(b), x.checked_sub(y)),
        _ => (a.overflowing_mul(b), x.checked_mul(y)),
    };
    let unsigned_wrap = carry || bits > mask(width);
    let signed_wrap = exact != Some(signed(bits, width));
    (bits & mask(width), unsigned_wrap, signed_wrap)
}

pub fn instruction(operation: &Operation, lanes: &[Lane]) -> Result<Lane> {
    let width = operation.operands[0].ty.width();
    let (bits, broken_promise) = match lanes {
        [a] => unary(operation, a.bits, width)?,
        [a, b] => {
            let divides = matches!(operation.opcode, "udiv" | "urem" | "sdiv" | "srem");
            let undefined = divides && (b.poison || b.bits == 0);
            ensure!(!undefined, "a division by zero or poison");
            binary(operation, a.bits, b.bits, width)?
        }
        _ => bail!("the oracle cannot run this instruction"),
    };
    Ok(Lane::of(bits).poison_if(broken_promise || lanes.iter().any(|lane| lane.poison)))
}

fn unary(operation: &Operation, a: u128, width: u32) -> Result<(u128, bool)> {
    let to = operation.ty.width();
    let x = signed(a, width);
    Ok(match operation.opcode {
        "trunc" => (
            a & mask(to),
            (operation.has("nuw") && a > mask(to)) || (operation.has("nsw") && signed(a, to) != x),
        ),
        "zext" => (a, operation.has("nneg") && x < 0),
        "sext" => (x as u128 & mask(to), false),
        "ptrtoint" | "ptrtoaddr" | "inttoptr" => (a & mask(to), false),
        "fneg" => (a ^ 1 << (width - 1), false),
        _ => bail!("the oracle cannot run this instruction"),
    })
}

fn binary(operation: &Operation, a: u128, b: u128, width: u32) -> Result<(u128, bool)> {
    let (x, y) = (signed(a, width), signed(b, width));
    let wraps = |unsigned: bool, signed: bool| {
        (unsigned && operation.has("nuw")) || (signed && operation.has("nsw"))
    };
    let inexact = |remainder: bool| remainder && operation.has("exact");
    let (bits, poison) = match operation.opcode {
        "add" | "sub" | "mul" => {
            let (bits, unsigned, signed) = wrapping(operation.opcode, a, b, width);
            (bits, wraps(unsigned, signed))
        }
        "and" => (a & b, false),
        "or" => (a | b, operation.has("disjoint") && a & b != 0),
        "xor" => (a ^ b, false),
        "shl" | "lshr" | "ashr" if b >= width.into() => (0, true),
        "shl" => {
            let bits = a << b & mask(width);
            (bits, wraps(bits >> b != a, signed(bits, width) >> b != x))
        }
        "lshr" => (a >> b, inexact(a >> b << b != a)),
        "ashr" => ((x >> b) as u128, inexact(a >> b << b != a)),
        "udiv" => (a / b, inexact(!a.is_multiple_of(b))),
        "urem" => (a % b, false),
        "sdiv" | "srem" if y == -1 && a == 1 << (width - 1) => bail!("a division that overflows"),
        "sdiv" => ((x / y) as u128, inexact(x % y != 0)),
        "srem" => ((x % y) as u128, false),
        "icmp" => {
            let predicate = operation.words[operation.words.len() - 1];
            let order = if predicate.starts_with('s') {
                x.cmp(&y)
            } else {
                a.cmp(&b)
            };
            let holds = match &predicate[predicate.len() - 2..] {
                "eq" => order.is_eq(),
                "ne" => order.is_ne(),
                "lt" => order.is_lt(),
                "le" => order.is_le(),
                "gt" => order.is_gt(),
                _ => order.is_ge(),
            };
            let signs_differ = (x < 0) != (y < 0);
            (holds.into(), operation.has("samesign") && signs_differ)
        }
        _ => bail!("the oracle cannot run this instruction"),
    };
    Ok((bits & mask(width), poison))
}

/// `name` has neither `llvm.` nor type suffixes.
pub fn intrinsic(name: &str, lanes: &[Lane], width: u32) -> Result<Lane> {
    let [a, b, c] = [0, 1, 2].map(|at| lanes.get(at).map_or(0, |lane| lane.bits));
    let (x, y) = (signed(a, width), signed(b, width));
    let sign = 1 << (width - 1);
    let shift = (c % u128::from(width)) as u32;
    let mut poison = lanes.iter().any(|lane| lane.poison);
    let bits = match name {
        "umin" => a.min(b),
        "umax" => a.max(b),
        "smin" => x.min(y) as u128,
        "smax" => x.max(y) as u128,
        "uadd.sat" => a.saturating_add(b).min(mask(width)),
        "usub.sat" => a.saturating_sub(b),
        "abs" => {
            poison |= b == 1 && a == sign;
            x.unsigned_abs()
        }
        "fshl" => a << shift | b.unbounded_shr(width - shift),
        "fshr" => b >> shift | a.unbounded_shl(width - shift),
        "bswap" => a.swap_bytes() >> (128 - width),
        "bitreverse" => a.reverse_bits() >> (128 - width),
        "ctpop" => a.count_ones().into(),
        "fabs" => a & !sign,
        "copysign" => a & !sign | b & sign,
        "amdgcn.mul.u24" => (a & mask(24)) * (b & mask(24)),
        "amdgcn.mul.i24" => (signed(a, 24) * signed(b, 24)) as u128,
        "amdgcn.alignbyte" => (a << 32 | b) >> (c % 4 * 8),
        "amdgcn.ubfe" => a >> (b % 32) & mask(shift),
        "amdgcn.perm" => permute((a << 32 | b) as u64, c as u32).into(),
        _ => bail!("the oracle cannot run this intrinsic"),
    };
    Ok(Lane::of(bits & mask(width)).poison_if(poison))
}

/// `v_perm_b32`
fn permute(source: u64, selectors: u32) -> u32 {
    let bytes = source.to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match selector {
        0..8 => bytes[usize::from(selector)],
        8..12 => (bytes[usize::from(selector - 8) * 2 + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}
