//! A 64-bit division, or `pow` with a small constant.
//!
//! The GPU has an instruction for neither. A division of 64-bit integers is over a hundred
//! instructions, with a shorter way where both numbers fit in 32 bits. `pow` takes a logarithm at
//! twice the precision, whatever its exponent. Both are known here by the constants that they use.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Evidence, Found, Means};
use isa::instruction::Instruction;
use isa::operand::{number, registers};

/// Just under 2^64 as a float, which scales a divisor's reciprocal.
const DIVISION_SCALE: &str = "0x5f7ffffc";
/// Two thirds, as a float and as a double's upper half.
const LOGARITHM_PIVOTS: [&str; 2] = ["0x3f2aaaab", "0x3fe55555"];
/// How far the rest of either lies from its mark.
const REACH: usize = 200;
/// The instructions that are left of either, once it is cured.
const CURED: f64 = 12.0;
/// Those that a 32-bit type saves of a division that takes the short way.
const SAVED_OF_SHORT: f64 = 10.0;
const MAX_EXPONENT: f64 = 8.0;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let instructions = &evidence.code.instructions;
    let has_pivot = instructions.iter().any(|each| {
        LOGARITHM_PIVOTS
            .iter()
            .any(|pivot| each.arguments.contains(pivot))
    });
    let (mut all, mut taken) = (Vec::new(), BTreeSet::new());
    for (mark, instruction) in instructions.iter().enumerate() {
        let around = mark.saturating_sub(REACH / 4)..instructions.len().min(mark + REACH);
        let (message, advice) = if instruction.arguments.contains(DIVISION_SCALE) {
            (
                "this divides 64-bit integers, which takes over a hundred instructions, or about thirty if both are small".to_owned(),
                "use a 32-bit type for the index, if its values fit, or divide once outside the loop",
            )
        } else if has_pivot
            && instruction.is_any(&["v_frexp_mant"])
            && evidence.profile.sites[mark].executions > 0.0
            && let Some(exponent) = small_exponent(instructions, around.clone())
        {
            (
                format!(
                    "this is `pow` with the exponent {exponent}, which takes over a hundred instructions"
                ),
                "write it as a product, with `sqrt` for a half",
            )
        } else {
            continue;
        };
        // With lines, it is what its own line does. The long way may itself never be taken.
        let is_own = |&site: &usize| {
            evidence.code.place(site) == evidence.code.place(mark)
                && evidence.code.within(site) == evidence.code.within(mark)
        };
        let is_arithmetic = |&site: &usize| {
            instructions[site].is_any(&["v_", "s_"])
                && !instructions[site].is_any(&["s_load", "s_wait"])
        };
        let reach = match evidence.code.place(mark) {
            Some(_) => mark.saturating_sub(REACH)..instructions.len().min(mark + 2 * REACH),
            None => around,
        };
        let sites = BTreeSet::from_iter(
            reach
                .filter(is_own)
                .filter(is_arithmetic)
                .filter(|&site| taken.insert(site)),
        );
        let executions = sites
            .iter()
            .map(|&site| evidence.profile.sites[site].executions);
        let count = executions.clone().fold(0.0, f64::max);
        let each = count / executions.sum::<f64>();
        let left = if evidence.profile.sites[mark].executions > 0.0 {
            CURED * each
        } else {
            1.0 - SAVED_OF_SHORT * each
        };
        let left = left.clamp(0.0, 1.0);
        if count > 0.0 {
            all.push(Found {
                sites,
                culprit: Some(mark),
                count,
                ..Found::of(
                    [],
                    message,
                    [Means::Rewrite.to(advice)],
                    move |_, _, cost| cost.scale(left),
                )
            });
        }
    }
    all
}

/// `pow` replaces its exponent by 1 where its base is 1. That select shows a constant exponent.
fn small_exponent(instructions: &[&Instruction], around: Range<usize>) -> Option<f64> {
    let of_select = |site: usize| {
        let mut sides = instructions[site]
            .operands()
            .skip(1)
            .map(|operand| constant(&instructions[..site], operand));
        let (one, other) = (sides.next()??, sides.next()??);
        let value = |bits: u32, is_double| {
            if is_double {
                f64::from_bits(u64::from(bits) << 32)
            } else {
                f32::from_bits(bits).into()
            }
        };
        let mut ways = [false, true].into_iter().flat_map(|is_double| {
            [[one, other], [other, one]].map(|pair| pair.map(|bits| value(bits, is_double)))
        });
        let is_small = |exponent: f64| {
            exponent.abs() <= MAX_EXPONENT
                && (2.0 * exponent).fract() == 0.0
                && ![0.0, 1.0].contains(&exponent.abs())
        };
        ways.find(|&[one, exponent]| one == 1.0 && is_small(exponent))
            .map(|pair| pair[1])
    };
    // The logarithm has a select between 1 and 2 of its own, after another comparison.
    let follows_test_for_one = |site: usize| {
        let mask = instructions[site].operands().last();
        let mut before = instructions[..site].iter().rev().take(REACH);
        before
            .find(|each| each.is_any(&["v_cmp"]) && each.operands().next() == mask)
            .is_some_and(|test| {
                test.is_any(&["v_cmp_eq_f", "v_cmp_neq_f"])
                    && test.operands().any(|each| each == "1.0")
            })
    };
    around
        .filter(|&site| instructions[site].is_any(&["v_cndmask"]) && follows_test_for_one(site))
        .find_map(of_select)
}

/// An operand's bits, if it is a constant or was last set to one.
fn constant(before: &[&Instruction], operand: &str) -> Option<u32> {
    let literal = |text: &str| {
        number(text)
            .map(|bits| bits as u32)
            .or_else(|| Some(text.parse::<f32>().ok()?.to_bits()))
    };
    literal(operand).or_else(|| {
        let register = registers(operand).next()?;
        let writer = before
            .iter()
            .rev()
            .take(4 * REACH)
            .find(|each| each.writes().any(|written| written == register))?;
        literal(writer.operands().nth(1).filter(|_| writer.is_copy())?)
    })
}
