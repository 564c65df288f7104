//! What a wave executes: in all, and in its hottest loop.

use std::collections::BTreeMap;

use isa::access::Unit;
use wave::Space;
use wave::dry::{Event, Touch};

use crate::evidence::Evidence;
use crate::result::{Accesses, Mix};
use crate::run::touches;
use isa::work::Work;

/// The loop whose own instructions take the most time, for each of its turns.
pub fn hottest_loop(evidence: &Evidence) -> Option<Mix> {
    let loops = evidence
        .regions
        .iter()
        .filter_map(|(&region, own)| Some((region?, own.share)));
    let (id, share) = loops.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let header = evidence.code.program.loops[id].header;
    let turns: f64 = evidence
        .events
        .iter()
        .filter(|event| event.site == header)
        .map(|event| event.weight)
        .sum();
    (turns > 0.0).then(|| Mix {
        location: evidence.code.place_of_loop(id).cloned(),
        share,
        ..mix(evidence, turns, |event| {
            evidence.code.within(event.site) == Some(id)
        })
    })
}

/// The chosen events of the busiest wave, divided among so many turns.
pub fn mix(evidence: &Evidence, turns: f64, is_chosen: impl Fn(&Event) -> bool) -> Mix {
    let (code, events) = (evidence.code, evidence.events);
    let (mut mix, mut accesses) = (
        Mix {
            turns,
            share: 1.0,
            ..Mix::default()
        },
        BTreeMap::<_, f64>::new(),
    );
    for event in events.iter().filter(|event| is_chosen(event)) {
        let (instruction, count) = (code.instructions[event.site], event.weight / turns);
        let kind = match code.work(event.site) {
            Work::Vector(..) => "vector",
            Work::Matrix(..) => "matrix",
            Work::Scalar => "scalar",
            Work::Branch => "branch",
            Work::Memory | Work::ScalarMemory => "memory",
            Work::Lds => "lds",
            Work::Wait(_) => "wait",
            Work::Pause(_) | Work::Barrier | Work::WriteBack => "other",
        };
        *mix.instructions.entry(kind).or_default() += count;
        mix.register_moves += if instruction.is_register_move() {
            count
        } else {
            0.0
        };
        mix.agpr_moves += if instruction.is_agpr_move() {
            count
        } else {
            0.0
        };
        for (_, touch) in touches([event]) {
            *accesses
                .entry((memory(touch), touch.direction, touch.piece))
                .or_default() += count * f64::from(touch.bytes / touch.piece);
            mix.scratch_accesses += if touch.space == Space::Scratch {
                count
            } else {
                0.0
            };
        }
    }
    let firsts = evidence.trips.iter().map(|trip| &events[trip.loads[0]]);
    mix.round_trips = firsts
        .filter(|event| is_chosen(event))
        .fold(0.0, |sum, event| sum + event.weight / turns);
    mix.accesses = Vec::from_iter(accesses.into_iter().map(
        |((memory, direction, bytes), count)| Accesses {
            memory,
            direction,
            bytes,
            count,
        },
    ));
    mix
}

fn memory(touch: &Touch) -> &'static str {
    match (touch.unit, touch.space) {
        (Unit::Flat, _) => "flat",
        (Unit::Scalar, _) => "scalar",
        (_, Space::Global) => "global",
        (_, Space::Scratch) => "scratch",
        (_, Space::Lds) => "lds",
    }
}
