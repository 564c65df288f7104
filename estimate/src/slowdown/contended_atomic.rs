//! Many threads that make atomics on one address.
//!
//! The L2 serves those one after another. If the threads of a block combine their values first, one atomic does for all.

use isa::access::Direction;
use wave::Space;
use wave::dry::{Basis, Event, Touch};

use super::{Accesses, Evidence, Found, Means};
use crate::cost::ATOMICS;
use crate::run::touches;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let is_atomic = |event: &Event, touch: &Touch| {
        (touch.space, touch.direction) == (Space::Global, Direction::Atomic)
            && !event.basis.has(Basis::DATA)
    };
    let describe = |accesses: Accesses| {
        let (event, touch) = accesses[0];
        let alike = touches(evidence.run.typical().trace.events())
            .filter(|(other, same)| (other.site, same.first) == (event.site, touch.first));
        let meeting: f64 = alike
            .map(|(other, same)| {
                f64::from(same.crowd) * if same.step == 0 { other.weight } else { 1.0 }
            })
            .sum();
        let message =
            format!("each block makes {meeting:.0} atomics on one address, and they take turns");
        let advice = Means::Rewrite.to("combine their values first, with shuffles or in LDS, and let one thread make the atomic");
        let mut before = evidence
            .events
            .iter()
            .take_while(|other| other.site != event.site);
        let is_guarded = before.any(|other| other.steers && other.basis.has(Basis::DATA));
        (meeting >= 2.0).then(|| Found {
            assumed: is_guarded
                .then_some("data decides how many threads get there; --launches gives yours"),
            ..Found::of(
                accesses.iter().map(|each| each.0),
                message,
                [advice],
                move |_, _, cost| cost.demands[ATOMICS] /= meeting,
            )
        })
    };
    evidence
        .accesses_by_line(is_atomic)
        .filter_map(describe)
        .collect()
}
