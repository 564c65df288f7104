//! The scalar ALU. Each instruction is one row of a table.

use isa::operand::{EXEC, Operand};

use crate::bits::{add_with_carry, extend, low, subtract_with_borrow, with_carry};
use crate::comparison::Comparison;
use crate::state::Wave;

/// Takes two sources and SCC. Gives the result and the new SCC.
type Row = fn(u64, u64, bool) -> (u64, bool);

#[derive(Clone, Copy)]
pub enum Operation {
    Plain(Row),
    /// The destination is the first source too.
    InPlace(Row),
    /// Only sets SCC.
    Test(Row),
    Compare(Comparison),
    /// With a 16-bit constant.
    CompareShort(Comparison),
    /// Combines the source with `exec`, and gives the old `exec`.
    SaveExec(Row),
}

/// A row that leaves SCC alone.
macro_rules! keeps {
    ($ty:ty, |$a:pat_param, $b:pat_param| $result:expr) => {
        |a, b, scc| {
            let ($a, $b) = (a as $ty, b as $ty);
            ($result as u64, scc)
        }
    };
}

/// A row that sets SCC if its result is not zero.
macro_rules! nonzero {
    ($ty:ty, |$a:pat_param, $b:pat_param| $result:expr) => {
        |a, b, _| {
            let ($a, $b) = (a as $ty, b as $ty);
            let result = $result as $ty;
            (result as u64, result != 0)
        }
    };
}

/// A row that gives a result and SCC.
macro_rules! flags {
    ($ty:ty, |$a:pat_param, $b:pat_param, $scc:pat_param| $both:expr) => {
        |a, b, $scc| {
            let ($a, $b) = (a as $ty, b as $ty);
            let (result, scc) = $both;
            (result as u64, scc)
        }
    };
}

#[rustfmt::skip]
fn row(name: &str) -> Option<Row> {
    Some(match name {
        "mov_b32" | "mov_b64" => keeps!(u64, |a, _| a),
        "movk_i32" | "sext_i32_i16" => keeps!(i16, |a, _| a),
        "sext_i32_i8" => keeps!(i8, |a, _| a),
        "cselect_b32" | "cselect_b64" => |a, b, scc| (if scc { a } else { b }, scc),

        "add_u32" => flags!(u32, |a, b, _| a.overflowing_add(b)),
        "sub_u32" => flags!(u32, |a, b, _| a.overflowing_sub(b)),
        "add_i32" => flags!(i32, |a, b, _| a.overflowing_add(b)),
        "sub_i32" => flags!(i32, |a, b, _| a.overflowing_sub(b)),
        "addk_i32" => flags!(i32, |a, b, _| a.overflowing_add((b as i16).into())),
        "add_u64" => keeps!(u64, |a, b| a.wrapping_add(b)),
        "sub_u64" => keeps!(u64, |a, b| a.wrapping_sub(b)),
        "mul_u64" => keeps!(u64, |a, b| a.wrapping_mul(b)),
        "addc_u32" => add_with_carry,
        "subb_u32" => subtract_with_borrow,
        "lshl1_add_u32" => shift_and_add::<1>,
        "lshl2_add_u32" => shift_and_add::<2>,
        "lshl3_add_u32" => shift_and_add::<3>,
        "lshl4_add_u32" => shift_and_add::<4>,
        "mul_i32" => keeps!(i32, |a, b| a.wrapping_mul(b)),
        "mulk_i32" => keeps!(i32, |a, b| a.wrapping_mul((b as i16).into())),
        "mul_hi_u32" => keeps!(u32, |a, b| (u64::from(a) * u64::from(b)) >> 32),
        "mul_hi_i32" => keeps!(i32, |a, b| (i64::from(a) * i64::from(b)) >> 32),
        "min_u32" => flags!(u32, |a, b, _| (a.min(b), a < b)),
        "min_i32" => flags!(i32, |a, b, _| (a.min(b), a < b)),
        "max_u32" => flags!(u32, |a, b, _| (a.max(b), a >= b)),
        "max_i32" => flags!(i32, |a, b, _| (a.max(b), a >= b)),
        "absdiff_i32" => nonzero!(i32, |a, b| a.wrapping_sub(b).wrapping_abs()),
        "abs_i32" => nonzero!(i32, |a, _| a.wrapping_abs()),

        "not_b32" => nonzero!(u32, |a, _| !a),
        "not_b64" => nonzero!(u64, |a, _| !a),
        "and_b32" => nonzero!(u32, |a, b| a & b),
        "and_b64" => nonzero!(u64, |a, b| a & b),
        "or_b32" => nonzero!(u32, |a, b| a | b),
        "or_b64" => nonzero!(u64, |a, b| a | b),
        "xor_b32" => nonzero!(u32, |a, b| a ^ b),
        "xor_b64" => nonzero!(u64, |a, b| a ^ b),
        "andn2_b32" => nonzero!(u32, |a, b| a & !b),
        "andn2_b64" => nonzero!(u64, |a, b| a & !b),
        "andn1_b32" => nonzero!(u32, |a, b| !a & b),
        "andn1_b64" => nonzero!(u64, |a, b| !a & b),
        "orn2_b32" => nonzero!(u32, |a, b| a | !b),
        "orn2_b64" => nonzero!(u64, |a, b| a | !b),
        "nand_b32" => nonzero!(u32, |a, b| !(a & b)),
        "nand_b64" => nonzero!(u64, |a, b| !(a & b)),
        "nor_b32" => nonzero!(u32, |a, b| !(a | b)),
        "nor_b64" => nonzero!(u64, |a, b| !(a | b)),
        "xnor_b32" => nonzero!(u32, |a, b| !(a ^ b)),
        "xnor_b64" => nonzero!(u64, |a, b| !(a ^ b)),

        "lshl_b32" => nonzero!(u32, |a, b| a << (b & 31)),
        "lshl_b64" => nonzero!(u64, |a, b| a << (b & 63)),
        "lshr_b32" => nonzero!(u32, |a, b| a >> (b & 31)),
        "lshr_b64" => nonzero!(u64, |a, b| a >> (b & 63)),
        "ashr_i32" => nonzero!(i32, |a, b| a >> (b & 31)),
        "ashr_i64" => nonzero!(i64, |a, b| a >> (b & 63)),
        "bfe_u32" => nonzero!(u32, |a, b| extend((a >> (b & 31)) as u64, width(b as u64), false)),
        "bfe_i32" => nonzero!(i32, |a, b| extend((a >> (b & 31)) as u64, width(b as u64), true)),
        "bfe_u64" => nonzero!(u64, |a, b| extend(a >> (b & 63), width(b), false)),
        "bfe_i64" => nonzero!(i64, |a, b| extend((a >> (b & 63)) as u64, width(b as u64), true)),
        "bfm_b32" => keeps!(u32, |a, b| ((1u32 << (a & 31)) - 1) << (b & 31)),
        "bfm_b64" => keeps!(u64, |a, b| ((1u64 << (a & 63)) - 1) << (b & 63)),
        "brev_b32" => keeps!(u32, |a, _| a.reverse_bits()),
        "brev_b64" => keeps!(u64, |a, _| a.reverse_bits()),
        "bcnt1_i32_b32" => nonzero!(u32, |a, _| a.count_ones()),
        "bcnt1_i32_b64" => nonzero!(u64, |a, _| a.count_ones()),
        "ff1_i32_b32" => keeps!(u32, |a, _| if a == 0 { !0 } else { a.trailing_zeros() }),
        "ff1_i32_b64" => keeps!(u64, |a, _| if a == 0 { !0 } else { a.trailing_zeros() }),
        "flbit_i32_b32" => keeps!(u32, |a, _| if a == 0 { !0 } else { a.leading_zeros() }),
        "flbit_i32_b64" => keeps!(u64, |a, _| if a == 0 { !0 } else { a.leading_zeros() }),
        "bitset0_b32" => keeps!(u32, |a, b| a & !(1 << (b & 31))),
        "bitset1_b32" => keeps!(u32, |a, b| a | 1 << (b & 31)),
        "bitset0_b64" => keeps!(u64, |a, b| a & !(1 << (b & 63))),
        "bitset1_b64" => keeps!(u64, |a, b| a | 1 << (b & 63)),
        "bitcmp0_b32" => nonzero!(u32, |a, b| !a >> (b & 31) & 1),
        "bitcmp1_b32" => nonzero!(u32, |a, b| a >> (b & 31) & 1),
        "bitcmp0_b64" => nonzero!(u64, |a, b| !a >> (b & 63) & 1),
        "bitcmp1_b64" => nonzero!(u64, |a, b| a >> (b & 63) & 1),
        "pack_ll_b32_b16" => keeps!(u32, |a, b| a & 0xffff | b << 16),
        "pack_lh_b32_b16" => keeps!(u32, |a, b| a & 0xffff | b & 0xffff_0000),
        "pack_hl_b32_b16" => keeps!(u32, |a, b| a >> 16 | b << 16),
        "pack_hh_b32_b16" => keeps!(u32, |a, b| a >> 16 | b & 0xffff_0000),
        _ => return None,
    })
}

/// The width in the second source of `s_bfe`.
fn width(field: u64) -> u32 {
    field as u32 >> 16 & 0x7f
}

fn shift_and_add<const BITS: u32>(a: u64, b: u64, _: bool) -> (u64, bool) {
    with_carry((low(a) << BITS) + low(b))
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.strip_prefix("s_")?;
        match name.split_once('_')? {
            ("cmp", rest) => Comparison::named(rest).map(Operation::Compare),
            ("cmpk", rest) => Comparison::named(rest).map(Operation::CompareShort),
            (logic, "saveexec_b64") => row(&format!("{logic}_b64")).map(Operation::SaveExec),
            (logic, "saveexec_b32") => row(&format!("{logic}_b32")).map(Operation::SaveExec),
            ("addk" | "mulk" | "bitset0" | "bitset1", _) => row(name).map(Operation::InPlace),
            ("bitcmp0" | "bitcmp1", _) => row(name).map(Operation::Test),
            _ => row(name).map(Operation::Plain),
        }
    }
}

impl Wave {
    pub(crate) fn scalar_operation(&mut self, operation: Operation, operands: &[Operand]) {
        let [first, second, third] =
            [0, 1, 2].map(|at| operands.get(at).map_or(0, |operand| self.scalar(operand)));
        let (result, scc) = match operation {
            Operation::Plain(row) => row(second, third, self.scc),
            Operation::InPlace(row) | Operation::Test(row) => row(first, second, self.scc),
            Operation::Compare(test) => (0, test.of(first, second)),
            Operation::CompareShort(test) => (0, test.of(first, extend(second, 16, test.signed))),
            Operation::SaveExec(row) => {
                let old = self.pair(EXEC);
                let (new, scc) = row(second, old, self.scc);
                self.set_pair(EXEC, new);
                (old, scc)
            }
        };
        self.scc = scc;
        if let Operation::Plain(_) | Operation::InPlace(_) | Operation::SaveExec(_) = operation {
            self.set_scalar(&operands[0], result);
        }
    }
}
