//! A pointer whose memory is unknown.
//!
//! A flat access goes to both LDS and the L1, needs a 64-bit address in each lane, and makes the
//! wave wait for both. A pointer loses its address space in memory, in an integer, or in a call.

use super::{Accesses, Evidence, Found};
use isa::access::Unit;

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
        let advice = match is_in_callee {
            true => {
                "inline the function, or give the pointer its address space, such as `__attribute__((address_space(1)))`"
            }
            false => {
                "cast the pointer to `__attribute__((address_space(1)))` where it is made, if it is always in global memory"
            }
        };
        Found::of(accesses.iter().map(|each| each.0), message, advice)
    };
    evidence
        .accesses_by_line(|_, touch| touch.unit == Unit::Flat)
        .map(describe)
        .collect()
}
