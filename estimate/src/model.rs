//! From a run's events to time. It is a pure function of those and of the GPU's row.
//!
//! 1. A wave by itself issues its instructions in order, and stalls where it waits. That is its `life`.
//! 2. The waves on a SIMD queue for each part of the GPU. Mean value analysis gives how much longer
//!    each then lives, and no part works faster than it can. Dense arithmetic then lowers the clock.
//! 3. A grid is some full rounds of work-groups, and a last round that may leave the GPU part empty.

use std::collections::VecDeque;

use isa::access::{Direction, Unit};
use wave::Space;
use wave::dry::{Event, Touch, Trace};

use super::code::Code;
use super::cost::{Cost, Demands, L1, L2, LDS, MATRIX, Machine, PARTS};
use crate::result::Bound;
use isa::work::{Counter, Work};

/// A part bounds the kernel if it is busy for this share of the time.
const BOUNDING: f64 = 0.6;

/// Of two builds that saturate the same part, this puts the one with the shorter waves first.
const TIE_BREAK: f64 = 0.001;

/// What an instruction adds up to, in a work-group's mean wave.
#[derive(Clone, Default)]
pub struct Tally {
    pub executions: f64,
    pub issue: f64,
    /// The time that the wave waits for it.
    pub stall: f64,
    pub demands: Demands,
}

/// A work-group's mean wave, with the SIMD to itself.
#[derive(Default)]
pub struct Profile {
    pub sites: Vec<Tally>,
    /// Of the slowest wave between each two barriers. A group's places are given back together.
    pub life: f64,
    pub demands: Demands,
    scratch_demands: Demands,
    /// The part of its life in which it waits for scratch.
    scratch_stall: f64,
    /// The cycles that it adds by lowering the clock, if the whole GPU does the same.
    throttling: f64,
    /// Waves start no closer together than this.
    start: f64,
}

/// A wave among others.
pub struct Crowded {
    pub life: f64,
    /// How long it waits for each part.
    pub queued: Demands,
    /// The part of its life that comes from a lower clock.
    throttled: f64,
}

/// The counter that an access counts on.
pub fn counter(work: Work, touch: Option<&Touch>, generation: u32) -> Option<Counter> {
    Some(match work {
        Work::Memory if generation >= 10 && touch.is_some_and(|touch| !touch.returns) => {
            Counter::Stores
        }
        Work::Memory | Work::WriteBack => Counter::Loads,
        Work::ScalarMemory if generation >= 12 => Counter::ScalarLoads,
        Work::ScalarMemory | Work::Lds => Counter::Lds,
        _ => return None,
    })
}

impl Profile {
    /// `cure` may lower what an event costs.
    pub fn of(
        code: &Code,
        trace: &Trace,
        machine: &Machine,
        cure: &dyn Fn(&Event, &mut Cost),
    ) -> Profile {
        let mut profile = Profile {
            sites: vec![Tally::default(); code.instructions.len()],
            start: machine.start_cycles(),
            ..Profile::default()
        };
        let waves = Vec::from_iter(
            trace
                .waves
                .iter()
                .map(|events| profile.add_wave(code, events, machine, cure)),
        );
        let slowest = |phase: usize| waves.iter().map(|phases| phases[phase]).fold(0.0, f64::max);
        // Waves that skipped other turns do not have their barriers in the same places.
        let barriers = |events: &Vec<Event>| {
            Vec::from_iter(
                events
                    .iter()
                    .filter(|event| code.work(event.site) == Work::Barrier)
                    .map(|event| event.weight),
            )
        };
        let first = barriers(&trace.waves[0]);
        profile.life = match trace.waves[1..]
            .iter()
            .all(|events| barriers(events) == first)
        {
            true => (0..waves[0].len()).map(slowest).sum(),
            false => waves
                .iter()
                .map(|phases| phases.iter().sum())
                .fold(0.0, f64::max),
        };
        profile
    }

    /// Becomes the mean of itself and another, which has this share of the mix. Its sites stay as they are.
    pub fn mix_in(&mut self, share: f64, other: &Profile) {
        let mix = |own: &mut f64, other: f64| *own += share * (other - *own);
        mix(&mut self.life, other.life);
        mix(&mut self.throttling, other.throttling);
        mix(&mut self.start, other.start);
        for part in 0..PARTS.len() {
            mix(&mut self.demands[part], other.demands[part]);
            mix(&mut self.scratch_demands[part], other.scratch_demands[part]);
        }
    }

    /// Returns its life from each barrier to the next. The clock counts each event once, and the life by its weight.
    fn add_wave(
        &mut self,
        code: &Code,
        events: &[Event],
        machine: &Machine,
        cure: &dyn Fn(&Event, &mut Cost),
    ) -> Vec<f64> {
        let (mut clock, mut life, mut free_at) = (0.0, 0.0, Demands::default());
        // When each access is done.
        let mut under_way: [VecDeque<(f64, &Event)>; 4] = Default::default();
        let mut phases = Vec::new();
        for (at, event) in events.iter().enumerate() {
            let (work, mut cost) = (code.work(event.site), machine.cost(code, event));
            let weight = event.weight / machine.waves_in_group;
            cure(event, &mut cost);
            self.throttling +=
                weight * cost.load * (machine.product.clock_under_load.recip() - 1.0);
            phases.extend((work == Work::Barrier).then(|| std::mem::take(&mut life)));
            let limits = match work {
                _ if at + 1 == events.len() => [Some(0); 4],
                Work::Wait(limits) => limits,
                _ => [None; 4],
            };
            for (queue, limit) in under_way.iter_mut().zip(limits) {
                for (done, access) in queue.drain(
                    ..queue
                        .len()
                        .saturating_sub(limit.unwrap_or(MAX_UNDER_WAY) as usize),
                ) {
                    let stall = (done - clock).max(0.0);
                    (clock, life) = (clock + stall, life + stall * event.weight);
                    self.sites[access.site].stall += stall * weight;
                    self.scratch_stall += if is_scratch(access) {
                        stall * weight
                    } else {
                        0.0
                    };
                }
            }
            let issue = cost.issue
                + if cost.demands[MATRIX] > 0.0 {
                    (free_at[MATRIX] - clock).max(0.0)
                } else {
                    0.0
                };
            (clock, life) = (clock + issue, life + issue * event.weight);
            let mut served = clock;
            for part in [MATRIX, LDS, L1]
                .into_iter()
                .filter(|&part| cost.demands[part] > 0.0)
            {
                free_at[part] = free_at[part].max(clock - cost.issue) + cost.demands[part];
                served = served.max(free_at[part]);
            }
            if let Some(counter) = counter(
                work,
                event.touch.as_deref(),
                machine.gpu.processor.generation,
            ) {
                under_way[counter as usize].push_back((served + cost.latency, event));
            }
            let tally = &mut self.sites[event.site];
            (tally.executions, tally.issue) =
                (tally.executions + weight, tally.issue + issue * weight);
            for (part, demand) in cost
                .demands
                .into_iter()
                .enumerate()
                .filter(|each| each.1 > 0.0)
            {
                tally.demands[part] += demand * weight;
                self.demands[part] += demand * weight;
                self.scratch_demands[part] += if is_scratch(event) {
                    demand * weight
                } else {
                    0.0
                };
            }
        }
        phases.push(life);
        phases
    }

    /// With so many waves on a SIMD, and that share of the GPU's compute units at work.
    pub fn crowded(&self, waves: f64, at_work: f64) -> Crowded {
        let mut demands = self.demands;
        demands[L2..]
            .iter_mut()
            .for_each(|demand| *demand *= at_work);
        let (mut lengths, mut queued) = (Demands::default(), Demands::default());
        for count in 1..=waves.ceil() as u32 {
            // Of a wave that is there only part of the time, that part counts.
            let presence = (waves - f64::from(count - 1)).min(1.0);
            queued = std::array::from_fn(|part| {
                queued[part] + presence * (demands[part] * lengths[part] - queued[part])
            });
            let rate = f64::from(count)
                / (self.life + queued.iter().sum::<f64>())
                    .max(f64::from(count) * largest(&demands).1);
            lengths = std::array::from_fn(|part| rate * (demands[part] + queued[part]));
        }
        let (life, (part, demand)) = (self.life + queued.iter().sum::<f64>(), largest(&demands));
        queued[part] += (waves * demand - life).max(0.0);
        let life = life.max(waves * demand).max(waves * self.start);
        let throttled = waves * at_work * self.throttling;
        Crowded {
            life: life + throttled + TIE_BREAK * self.life,
            queued,
            throttled,
        }
    }

    /// The share of the time in which each part is busy.
    pub fn busy(&self, waves: f64, crowded: &Crowded) -> Demands {
        self.demands
            .map(|demand| waves * demand / (crowded.life - crowded.throttled))
    }

    pub fn bound(&self, waves: f64, crowded: &Crowded) -> Bound {
        match largest(&self.busy(waves, crowded)) {
            (_, ..BOUNDING) if waves * self.start >= BOUNDING * crowded.life => Bound::Starts,
            (_, ..BOUNDING) if self.scratch_stall > self.life / 2.0 => Bound::Scratch,
            (_, ..BOUNDING) => Bound::Latency,
            (part, _) if self.scratch_demands[part] > self.demands[part] / 2.0 => Bound::Scratch,
            (part, _) => PARTS[part],
        }
    }

    /// Each site's share of the time: its own, and its part in each queue.
    pub fn shares(&self, crowded: &Crowded) -> Vec<f64> {
        let alone = self
            .sites
            .iter()
            .map(|site| site.issue + site.stall)
            .sum::<f64>();
        let share = |site: &Tally| {
            let parts = (0..PARTS.len()).filter(|&part| site.demands[part] > 0.0);
            let queued =
                parts.map(|part| crowded.queued[part] * site.demands[part] / self.demands[part]);
            ((site.issue + site.stall) * self.life / alone + queued.sum::<f64>())
                / (crowded.life - crowded.throttled)
        };
        self.sites.iter().map(share).collect()
    }
}

fn is_scratch(event: &Event) -> bool {
    event
        .touch
        .as_ref()
        .is_some_and(|touch| touch.space == Space::Scratch)
}

/// The counters hold no more.
const MAX_UNDER_WAY: u32 = 63;

fn largest(demands: &Demands) -> (usize, f64) {
    demands.iter().copied().enumerate().fold(
        (0, 0.0),
        |most, each| if each.1 > most.1 { each } else { most },
    )
}

/// Loads from buffers that are under way together.
pub struct RoundTrip {
    /// Their places among the events.
    pub loads: Vec<usize>,
}

/// A load starts a new round trip if the wave has waited for one of the last trip's before it.
pub fn round_trips(code: &Code, events: &[Event], generation: u32) -> Vec<RoundTrip> {
    let (mut trips, mut under_way, mut done) = (Vec::<RoundTrip>::new(), VecDeque::new(), 0);
    for (at, event) in events.iter().enumerate() {
        let (work, touch) = (code.work(event.site), event.touch.as_deref());
        if let Work::Wait([Some(limit), ..]) = work {
            done = under_way
                .drain(..under_way.len().saturating_sub(limit as usize))
                .fold(done, usize::max);
        } else if let Some(Counter::Loads) = counter(work, touch, generation) {
            let is_trip = |touch: &Touch| {
                touch.space == Space::Global
                    && touch.unit != Unit::Scalar
                    && touch.direction != Direction::Store
                    && touch.returns
            };
            if touch.is_some_and(is_trip) && event.lanes > 0 {
                trips.resize_with(trips.len().max(done + 1), || RoundTrip {
                    loads: Vec::new(),
                });
                trips[done].loads.push(at);
                under_way.push_back(done + 1);
            } else {
                under_way.push_back(0);
            }
        }
    }
    trips
}
