//! Lanes that touch far more cache lines than they use.
//!
//! Memory moves whole lines. If neighbouring lanes are far apart, a wave asks for a line each, and
//! takes a few bytes of it. An address that comes from data is left alone: nothing is known of it.

use std::collections::BTreeMap;

use isa::access::Unit;
use wave::Space;
use wave::dry::{Basis, Event, Touch};

use super::{Accesses, Evidence, Found, Means};
use crate::cost::{Cost, L1, L2, MEMORY};
use crate::run::touches;

/// The lines hold this many times what one instruction uses of them, and what all of a loop's turn do.
const WASTE: [u64; 2] = [8, 2];
const LEAST_LINES: u32 = 8;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let line_bytes = evidence.run.start.hardware.line_bytes;
    let is_wide = |event: &Event, touch: &Touch| {
        touch.space == Space::Global
            && touch.unit != Unit::Scalar
            && touch.lines >= LEAST_LINES
            && !event.basis.has(Basis::LANE_DATA)
    };
    // Several instructions may use one line between them, as for the fields of a struct.
    let key = |event: &Event, touch: &Touch| {
        (
            evidence.code.within(event.site),
            touch.direction as u8,
            touch.first / line_bytes,
        )
    };
    let mut used = BTreeMap::<_, BTreeMap<usize, u64>>::new();
    for (event, touch) in touches(evidence.events).filter(|each| is_wide(each.0, each.1)) {
        used.entry(key(event, touch))
            .or_default()
            .insert(event.site, touch.bytes.into());
    }
    let is_scattered = |event: &Event, touch: &Touch| {
        let wastes = |times: u64, bytes: u64| {
            u64::from(touch.lines) * line_bytes >= times * bytes * u64::from(event.lanes)
        };
        is_wide(event, touch)
            && wastes(WASTE[0], touch.bytes.into())
            && wastes(WASTE[1], used[&key(event, touch)].values().sum())
    };
    let describe = |accesses: Accesses| {
        let (event, touch) = accesses[0];
        let (lines, stride) = (touch.lines, touch.stride.unsigned_abs());
        let apart = match stride > u64::from(touch.bytes) {
            true => format!("threads that are neighbours in x are {stride} B apart"),
            false => "its rows are short, and far apart".into(),
        };
        let message = format!(
            "a {} of {} B a thread touches {lines} cache lines: {apart}",
            touch.direction.word(),
            touch.bytes
        );
        let advice = "let the thread's x be the index that moves fastest through memory, or pass the data through LDS";
        let mut found = Found::of(
            accesses.iter().map(|each| each.0),
            message,
            [Means::Rewrite.to(advice)],
            cure,
        )
        .with_pattern((event, touch));
        // Between rows the distance is not the stride, so a second run cannot clear a default.
        if let Some(pattern) = found
            .pattern
            .as_mut()
            .filter(|_| stride <= u64::from(touch.bytes))
        {
            pattern.stride = None;
        }
        found
    };
    evidence
        .accesses_by_line(is_scattered)
        .map(describe)
        .collect()
}

/// Only the bytes that are used are moved.
fn cure(evidence: &Evidence, event: &Event, cost: &mut Cost) {
    let Some(touch) = event.touch.as_deref() else {
        return;
    };
    let machine = &evidence.machine;
    let used = machine.streaming(
        [f64::from(event.lanes * touch.bytes).max(machine.traffic(event, touch).needed); 3],
    );
    cost.demands[L1] = cost.demands[L1].min(machine.simds * f64::from(touch.fewest_cycles));
    for (demand, used) in cost.demands[L2..=MEMORY].iter_mut().zip(used) {
        *demand = demand.min(used);
    }
}
