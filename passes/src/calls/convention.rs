//! The VGPRs that the calling convention gives to a call and to its callee.

use super::declined::Declined;
use super::window::{Variant, WORD};
use crate::llvm::{Function, Shape, Type, Value};

/// Arguments have v0 to v30, since v31 holds the work-item ID. Results have v0 to v31.
const ARGUMENT_VGPRS: i64 = 31;
const RESULT_VGPRS: i64 = 32;
/// From v40 on, runs of 8 registers that a callee must save alternate with runs that it need not.
const FIRST_SAVED: i64 = 40;
const RUN: i64 = 8;

/// The VGPRs up to the highest that a callee uses to hold `held`. It skips those it would have to save.
pub fn vgprs_spanned(held: i64) -> i64 {
    held + ((held - FIRST_SAVED).max(0) + RUN - 1) / RUN * RUN
}

/// Whether the copy passes no more on the stack than the function does.
pub fn check_convention(callee: &Function, variant: &Variant) -> Result<(), Declined> {
    let parameters = variant.callee.parameters().expect("a body");
    let vgprs_of = |parameter: Value| vgprs(callee, parameter.ty());
    let before = parameters
        .iter()
        .fold(0i64, |sum, &it| sum.saturating_add(vgprs_of(it)));
    let (mut arguments, mut results) = (before, 0);
    for window in &variant.windows {
        let pointers = window
            .parameters
            .iter()
            .map(|&(at, _)| parameters[at as usize]);
        arguments -= pointers.map(vgprs_of).sum::<i64>();
        arguments = arguments.saturating_add(window.inputs.len() as i64);
        results += window.outputs.len() as i64;
    }
    if results > 0 {
        results = results.saturating_add(vgprs(callee, callee.result_type()));
    }
    for (needed, limit) in [
        (arguments, ARGUMENT_VGPRS.max(before)),
        (results, RESULT_VGPRS),
    ] {
        if needed > limit {
            return Err(Declined::OverConvention { needed, limit });
        }
    }
    Ok(())
}

/// The registers that the calling convention gives a value. Only 16-bit lanes share one.
fn vgprs(function: &Function, ty: Type) -> i64 {
    let word = WORD as i64;
    match ty.shape() {
        Shape::Other if ty.is_void() => 0,
        Shape::Other => RESULT_VGPRS,
        Shape::Vector { element, length } if function.bits(element) == 16 => {
            length.div_ceil(2).into()
        }
        Shape::Vector { element, length } => vgprs(function, element) * i64::from(length),
        Shape::Array { element, length } => {
            vgprs(function, element).saturating_mul(length.min(1 << 20) as i64)
        }
        Shape::Struct(fields) => (fields.into_iter()).fold(0, |sum: i64, field| {
            sum.saturating_add(vgprs(function, field))
        }),
        _ => (function.store_size(ty) + word - 1) / word,
    }
}
