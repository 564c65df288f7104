//! Neighbouring bytes that are moved in small pieces.
//!
//! A lane can move 16 bytes with one instruction. The compiler merges accesses only if it knows
//! that they are aligned, that no store between them aliases, and that one guard covers all.

use std::collections::{BTreeMap, BTreeSet};

use isa::access::{Direction, Unit};
use wave::Space;
use wave::dry::{Basis, Event, Touch};

use super::{Accesses, Evidence, Found, Means};
use crate::cost::{Cost, L1, L2, MEMORY};
use crate::run::touches;

const LEAST_PIECES: usize = 4;
const WIDEST: u32 = 16;

fn is_narrow(event: &Event, touch: &Touch) -> bool {
    let is_plain = touch.space == Space::Global
        && touch.unit != Unit::Scalar
        && touch.direction != Direction::Atomic;
    is_plain && touch.bytes <= 4 && !touch.is_coherent && !touch.is_uniform && event.lanes > 1
}

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let mut alike = BTreeMap::<_, Accesses>::new();
    for (event, touch) in touches(evidence.events).filter(|each| is_narrow(each.0, each.1)) {
        let key = (
            evidence.code.within(event.site),
            touch.buffer(),
            touch.direction as u8,
            touch.bytes,
            touch.stride,
        );
        alike.entry(key).or_default().push((event, touch));
    }
    let mut narrow = BTreeMap::new();
    for ((.., bytes, stride), mut accesses) in alike {
        // Lanes that lie side by side could each take more, if there are several such accesses.
        let sites = BTreeSet::from_iter(
            accesses
                .iter()
                .filter(|each| !each.0.basis.has(Basis::LANE_DATA))
                .map(|each| each.0.site),
        );
        if stride == i64::from(bytes) && bytes <= 2 && sites.len() >= 2 * LEAST_PIECES {
            narrow.extend(sites.iter().map(|&site| (site, None)));
        }
        accesses.sort_by_key(|each| each.1.first);
        accesses.dedup_by_key(|each| each.1.first);
        for pieces in
            accesses.chunk_by(|a, b| b.1.first.wrapping_sub(a.1.first) == u64::from(bytes))
        {
            let goes_on = pieces
                .iter()
                .any(|each| each.1.step.unsigned_abs() == u64::from(bytes));
            let own =
                pieces.len().max(if goes_on { LEAST_PIECES } else { 0 }) as u64 * u64::from(bytes);
            if own >= LEAST_PIECES as u64 * u64::from(bytes) && own <= stride.unsigned_abs() {
                narrow.extend(
                    pieces
                        .iter()
                        .map(|each| (each.0.site, Some((!goes_on).then_some(own)))),
                );
            }
        }
    }
    let describe = |accesses: Accesses| {
        let (event, touch) = accesses[0];
        let (verb, bytes) = (touch.direction.word(), touch.bytes);
        let message = match narrow[&event.site] {
            Some(Some(own)) => {
                format!("each thread {verb}s {own} neighbouring bytes in pieces of {bytes}")
            }
            Some(None) => {
                format!("each thread {verb}s neighbouring bytes, {bytes} in each turn of a loop")
            }
            None => format!("each thread {verb}s only {bytes} B at a time, many times over"),
        };
        let advice = match narrow[&event.site] {
            // To claim an alignment that the addresses lack would be wrong.
            Some(_) if (touch.stride as u64 | touch.last.wrapping_sub(touch.first)).is_multiple_of(LEAST_PIECES as u64 * u64::from(bytes)) => vec![
                Means::C.to("tell the compiler that the address is aligned, if it always is"),
                Means::Triton.to("tell Triton with `tl.multiple_of` that the offsets are aligned, if they always are"),
                Means::Restrict.to("mark the pointers `__restrict__`"),
                Means::Rewrite.to("put one guard around all the pieces"),
            ],
            _ => vec![Means::Rewrite.to(
                "give each thread 16 neighbouring bytes, at an address that is known to be aligned",
            )],
        };
        let are_own = narrow[&event.site].is_some();
        Found::of(
            accesses.iter().map(|each| each.0),
            message,
            advice,
            move |evidence, event, cost| cure(evidence, event, cost, are_own),
        )
    };
    evidence
        .accesses_by_line(|event, _| narrow.contains_key(&event.site))
        .map(describe)
        .collect()
}

/// Several pieces become one access. If they are a thread's own, they then share one wait too.
fn cure(evidence: &Evidence, event: &Event, cost: &mut Cost, are_own: bool) {
    let Some(touch) = event.touch.as_deref() else {
        return;
    };
    let (machine, part) = (
        &evidence.machine,
        f64::from(touch.bytes) / f64::from(WIDEST),
    );
    let wide_cycles = touch
        .cycles
        .max(WIDEST * event.lanes / machine.product.l1_bytes_per_cycle);
    cost.issue *= part;
    cost.demands[L1] = cost.demands[L1].min(part * machine.simds * f64::from(wide_cycles));
    if are_own {
        // Only the first piece of a line has to fetch it.
        let new = machine
            .streaming([f64::from(touch.new_to_group) * f64::from(machine.product.line_bytes); 3]);
        for (demand, new) in cost.demands[L2..=MEMORY].iter_mut().zip(new) {
            *demand = demand.min(new.max(part * *demand));
        }
        cost.latency *= if touch.new_to_wave < touch.lines as f32 {
            part
        } else {
            1.0
        };
    }
}
