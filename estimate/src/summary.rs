//! What a reader wants besides the time: its lines, its hottest loop, and its place on the roofline.

use std::collections::BTreeMap;

use isa::access::Unit;
use wave::Space;
use wave::dry::{Event, Touch};

use super::cost::{MATRIX, MEMORY, Machine, VECTOR};
use crate::code::Code;
use crate::evidence::Evidence;
use crate::groups::Sample;
use crate::model::Profile;
use crate::result::{Accesses, LineTime, Mix, Roofline};
use crate::run::touches;
use isa::work::Work;

pub fn lines(Evidence { code, shares, .. }: &Evidence) -> Vec<LineTime> {
    let mut lines = BTreeMap::<_, f64>::new();
    for (site, share) in shares.iter().enumerate().filter(|each| *each.1 > 0.0) {
        if let Some(place) = code.place(site) {
            *lines.entry((&place.file, place.line)).or_default() += share;
        }
    }
    let line = |((file, line), share): ((&String, _), _)| LineTime {
        file: file.clone(),
        line,
        share,
    };
    let mut lines = Vec::from_iter(lines.into_iter().map(line));
    lines.sort_by(|a, b| b.share.total_cmp(&a.share));
    lines
}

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
            Work::Pause(_) | Work::Barrier => "other",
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

/// What a mean work-group moves and computes.
#[derive(Default)]
pub struct Output {
    bytes: f64,
    flops: f64,
    /// What its instructions could compute with all lanes on, and their cycles.
    possible_flops: f64,
    cycles: f64,
}

impl Output {
    pub fn add(&mut self, code: &Code, sample: &Sample, profile: &Profile, machine: &Machine) {
        for event in sample.trace.events() {
            let (done, most, part) = match code.work(event.site) {
                Work::Vector(_, flops @ 1..) => {
                    (flops * event.lanes, flops * machine.gpu.wave_size, VECTOR)
                }
                Work::Matrix(_, all) => (all, all, MATRIX),
                _ => continue,
            };
            let weight = sample.share * event.weight;
            self.flops += weight * f64::from(done);
            self.possible_flops += weight * f64::from(most);
            self.cycles += weight * machine.cost(code, event).demands[part];
        }
        let waves = sample.share * sample.trace.waves.len() as f64;
        self.bytes += waves * machine.memory_bytes(profile.demands[MEMORY]);
    }

    /// For so many work-groups, which take so many seconds.
    pub fn roofline(&self, machine: &Machine, groups: f64, seconds: f64) -> Roofline {
        let (hertz, bytes, flops) = (
            machine.product.gigahertz * 1e9,
            self.bytes * groups,
            self.flops * groups,
        );
        Roofline {
            bytes,
            flops,
            bytes_per_second: bytes / seconds,
            flops_per_second: flops / seconds,
            peak_bytes_per_second: machine.product.bytes_per_cycle() * hertz,
            peak_flops_per_second: self.possible_flops / self.cycles.max(1e-9)
                * machine.all_simds()
                * hertz,
        }
    }
}
