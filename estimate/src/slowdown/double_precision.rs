//! Float data that is widened and narrowed again.
//!
//! A literal such as `0.5`, a call such as `sqrt`, or a variable of type `double` makes the whole
//! expression double. That costs two conversions, twice the registers, and on most GPUs slower arithmetic.

use std::collections::BTreeMap;

use wave::dry::{Basis, Event};

use super::{Evidence, Found, Means};
use crate::cost::Cost;
use isa::work::{Rate, Work};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let code = evidence.code;
    let is = |event: &Event, start| code.instructions[event.site].is_any(&[start]);
    let is_double = |event: &&Event| {
        event.basis.has(Basis::WIDENED)
            && matches!(
                code.work(event.site),
                Work::Vector(Rate::Double | Rate::DoubleTranscendental, _)
            )
    };
    let doubles = Vec::from_iter(evidence.events.iter().filter(is_double));
    // The maths library widens a float just to take its exponent.
    let computes = doubles
        .iter()
        .any(|event| matches!(code.work(event.site), Work::Vector(_, 1..)));
    if !computes || !doubles.iter().any(|event| is(event, "v_cvt_f32_f64")) {
        return Vec::new();
    }
    let mut regions = BTreeMap::<_, Vec<&Event>>::new();
    doubles.into_iter().for_each(|event| {
        regions
            .entry(code.within(event.site))
            .or_default()
            .push(event)
    });
    let describe = |events: Vec<&Event>| {
        let widens = events
            .iter()
            .find(|event| code.instructions[event.site].traits().widens)?
            .site;
        let message = "a float is made a double here, and the result is made a float again";
        let advice = [
            Means::Rewrite.to("keep it in single precision, unless you need more"),
            Means::C.to("write literals as `0.5f`, and call `sqrtf` and the like"),
        ];
        Some(Found {
            culprit: Some(widens),
            ..Found::of(events, message, advice, cure)
        })
    };
    regions.into_values().filter_map(describe).collect()
}

/// The conversions go, and the rest runs at the rate of floats, which is at least twice that of doubles.
fn cure(evidence: &Evidence, event: &Event, cost: &mut Cost) {
    let cycles = evidence.machine.product.cycles;
    match evidence.code.instructions[event.site].is_any(&["v_cvt"]) {
        true => cost.scale(0.0),
        false => {
            cost.scale(f64::from(cycles.plain) / f64::from(cycles.double.max(2 * cycles.plain)))
        }
    }
}
