//! A pointer whose memory is unknown.
//!
//! A flat access goes to both LDS and the L1, needs a 64-bit address in each lane, and makes the
//! wave wait for both. A pointer loses its address space in memory, in an integer, or in a call.

use super::{Accesses, Evidence, Found, Means};
use crate::cost::Cost;
use crate::run::touches;
use isa::access::Unit;
use wave::Space;
use wave::dry::Event;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let describe = |accesses: Accesses| {
        let (event, touch) = accesses[0];
        let loaded = event
            .basis
            .last_load()
            .and_then(|at| evidence.events.get(at));
        let is_in_callee = evidence
            .code
            .program
            .functions
            .get(1)
            .is_some_and(|&(_, first)| event.site >= first);
        let origin = match loaded.and_then(|load| evidence.code.place(load.site)) {
            Some(place) => format!("; its address comes from memory at line {}", place.line),
            None if is_in_callee => "; it is in a function that was not inlined".into(),
            None => String::new(),
        };
        let message = format!(
            "this {} is flat, since the compiler does not know which memory its pointer is in{origin}",
            touch.direction.word()
        );
        let is_own = |site| accesses.iter().any(|(own, _)| own.site == site);
        let mut all = touches(evidence.run.events())
            .filter(|(other, touch)| touch.unit == Unit::Flat && is_own(other.site));
        let advice = match () {
            // Its callers may give it pointers into any memory.
            _ if is_in_callee => vec![Means::Inline.to("inline the function")],
            _ if all.all(|(_, touch)| touch.space == Space::Global) => vec![
                Means::C.to("cast the pointer to `__attribute__((address_space(1)))` where it is made, if it is always in global memory"),
                Means::Rewrite.to("pass it as an argument of the kernel"),
            ],
            _ => vec![Means::Rewrite.to("keep an index into the array, and not a pointer")],
        };
        Found::of(accesses.iter().map(|each| each.0), message, advice, cure)
    };
    evidence
        .accesses_by_line(|_, touch| touch.unit == Unit::Flat)
        .map(describe)
        .collect()
}

fn cure(evidence: &Evidence, _: &Event, cost: &mut Cost) {
    for (part, cycles) in evidence.machine.flat_demands() {
        cost.demands[part] = (cost.demands[part] - cycles).max(0.0);
    }
}
