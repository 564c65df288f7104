//! Skips the middle of a long loop.
//!
//! Two stretches of turns show how each register, and both sides of each comparison, move on. No
//! branch can change its way before two sides cross, so the run jumps to just before that, and one
//! stretch counts for all that were skipped. The stretch after the jump must then show what was
//! predicted, or the jump is undone. A comparison that keeps spoiling this is ignored, and longer
//! stretches are taken, so that each holds whole periods.

use super::{Basis, Event, Runner};
use crate::bits::{Column, extend, lanes};
use crate::comparison::Comparison;

/// Fewer instructions than this are run and not skipped.
const WORTH_SKIPPING: u128 = 300;
/// How often a comparison may spoil a jump.
const STRIKES: u32 = 3;
/// A loop whose end is not in sight is left after this many turns or instructions, if it rests on an assumption.
const PATIENCE: Progress = Progress {
    turns: 16,
    events: 20_000,
};
/// A count of turns that rests on data, or on a default, is nonsense above this.
const MOST_TURNS_BY_DATA: u128 = 1 << 16;
const MOST_TURNS_BY_DEFAULT: u128 = 1 << 25;

/// A comparison of integers, as it last ran in a stretch.
pub struct Seen {
    pub site: usize,
    pub test: Comparison,
    pub lanes: u64,
    pub sides: Box<[Column; 2]>,
    pub basis: Basis,
}

#[derive(Clone, Copy)]
struct Progress {
    turns: u64,
    events: usize,
}

/// The start of a stretch.
struct Mark {
    /// The registers and scratch.
    state: [Vec<u32>; 4],
    active: u64,
    events: usize,
    clock: f64,
    /// The comparisons of the stretch before.
    seen: Vec<Seen>,
}

/// A loop that the wave is in.
pub struct Visit {
    pub id: usize,
    turns: u64,
    /// The turns in a stretch.
    period: u64,
    /// The turn at which the next stretch starts.
    next_mark: u64,
    marks: Vec<Mark>,
    seen: Vec<Seen>,
    strikes: Vec<usize>,
    /// The stretches that were skipped, until the one after them has confirmed that.
    skipped: Option<u128>,
    /// Up to here, the loop did as predicted.
    explained: Progress,
    /// What its branches have rested on.
    pub steering: Basis,
}

impl Seen {
    fn gap(&self, lane: usize) -> i128 {
        let [a, b] = self.sides.each_ref().map(|side| side[lane]);
        match self.test.is_equality() {
            true => (extend(a.wrapping_sub(b), self.test.bits, true) as i64).into(),
            false => self.test.number(a) - self.test.number(b),
        }
    }

    /// In how many stretches its sides meet or cross in some lane.
    fn crossing(&self, before: &Seen) -> Option<u128> {
        let of_lane = |lane| {
            let (gap, slope) = (self.gap(lane), self.gap(lane) - before.gap(lane));
            let crossing = (slope != 0 && gap.signum() != slope.signum())
                .then(|| gap.unsigned_abs().div_ceil(slope.unsigned_abs()).max(1))?;
            // Registers move on one at a time, so a low half must not carry meanwhile.
            let carry = |side: usize| {
                let low = self.sides[side][lane] as u32;
                let step = low.wrapping_sub(before.sides[side][lane] as u32) as i32;
                (if step > 0 { !low } else { low })
                    .checked_div(step.unsigned_abs())
                    .filter(|_| self.test.bits == 64)
            };
            Some((
                crossing,
                (0..2)
                    .filter_map(carry)
                    .map(u128::from)
                    .fold(crossing, u128::min)
                    .max(1),
            ))
        };
        let (crossing, safe) = lanes(self.lanes & before.lanes).filter_map(of_lane).min()?;
        let most = match self.basis {
            basis if basis.has(Basis::DATA) => MOST_TURNS_BY_DATA,
            basis if basis.has(Basis::DEFAULTS) => MOST_TURNS_BY_DEFAULT,
            _ => u128::MAX,
        };
        (crossing <= most).then_some(safe)
    }

    /// Whether this is what `earlier` and `later` lead to, `stretches` after the latter.
    fn follows(&self, earlier: &Seen, later: &Seen, stretches: u128) -> bool {
        lanes(self.lanes & earlier.lanes & later.lanes).all(|lane| {
            let slope = later.gap(lane) - earlier.gap(lane);
            self.gap(lane)
                == later
                    .gap(lane)
                    .wrapping_add(slope.wrapping_mul(stretches as i128))
        })
    }
}

impl Visit {
    pub fn new(id: usize, events: usize) -> Visit {
        Visit {
            id,
            turns: 0,
            period: 1,
            next_mark: 1,
            marks: Vec::new(),
            seen: Vec::new(),
            strikes: Vec::new(),
            skipped: None,
            explained: Progress { turns: 0, events },
            steering: Basis::default(),
        }
    }

    pub fn wants(&self, site: usize) -> bool {
        !self.marks.is_empty()
            && self
                .strikes
                .iter()
                .filter(|&&struck| struck == site)
                .count()
                < STRIKES as usize
    }

    pub fn see(&mut self, seen: Seen) {
        self.seen.retain(|earlier| earlier.site != seen.site);
        self.seen.push(seen);
    }

    /// Whether to take a way out, whose own condition rests on `basis`.
    pub fn is_to_be_left(&self, basis: Basis, events: usize) -> bool {
        let has_run_out = |times: usize| {
            self.turns > self.explained.turns + times as u64 * PATIENCE.turns
                || self.turns > self.explained.turns + 2
                    && events > self.explained.events + times * PATIENCE.events
        };
        basis.has(Basis::ASSUMED) && has_run_out(1)
            || self.steering.has(Basis::ASSUMED) && has_run_out(3)
    }

    /// Each comparison of the last stretch, after the same one of the stretch before.
    fn pairs(&self) -> impl Iterator<Item = (&Seen, &Seen)> {
        let earlier = |later: &Seen| {
            self.marks[1]
                .seen
                .iter()
                .find(|seen| seen.site == later.site)
        };
        self.marks[2]
            .seen
            .iter()
            .filter_map(move |later| Some((earlier(later)?, later)))
    }

    fn strike(&mut self, culprits: Vec<(usize, Basis)>) {
        let length = self.marks[2].events - self.marks[1].events;
        for (site, basis) in culprits {
            self.strikes.push(site);
            // Data has no period.
            if !self.wants(site) && self.period == 1 && !basis.has(Basis::DATA) {
                self.period = [(60, 48), (600, 12), (5000, 2)]
                    .iter()
                    .find(|&&(longest, _)| length <= longest)
                    .map_or(1, |&(_, period)| period);
                self.explained.turns = self.turns + 3 * self.period;
                self.marks.drain(..self.marks.len() - 1);
            }
        }
    }
}

impl Runner<'_> {
    /// The wave is at the start of a turn of its innermost loop.
    pub(super) fn begin_turn(&mut self, visit: &mut Visit) {
        visit.turns += 1;
        if visit.turns < visit.next_mark {
            return;
        }
        let seen = std::mem::take(&mut visit.seen);
        if let Some(skipped) = visit.skipped.take() {
            let is_off = |(earlier, later): &(&Seen, &Seen)| {
                seen.iter()
                    .any(|now| now.site == later.site && !now.follows(earlier, later, skipped + 1))
            };
            let culprits = Vec::from_iter(
                visit
                    .pairs()
                    .filter(is_off)
                    .map(|(_, later)| (later.site, later.basis)),
            );
            if culprits.is_empty() {
                self.weigh(visit, skipped, true);
                visit.explained = Progress {
                    turns: visit.turns + visit.period,
                    events: self.events.len(),
                };
            } else {
                let mark = &visit.marks[2];
                self.events.truncate(mark.events);
                self.footprint.clock = mark.clock;
                for (part, saved) in self.state().into_iter().zip(&mark.state) {
                    part[..saved.len()].copy_from_slice(saved);
                }
                // Nothing went wrong in the turns so far, so one failure shows that the prediction is at fault.
                visit.strike(culprits.repeat(STRIKES as usize));
                visit.explained.turns = visit.explained.turns.max(visit.turns + 2 * visit.period);
            }
            visit.marks.clear();
        }
        let mark = Mark {
            state: self.state().map(|part| part.to_vec()),
            active: self.wave.active(),
            events: self.events.len(),
            clock: self.footprint.clock,
            seen,
        };
        visit.marks.retain(|earlier| earlier.active == mark.active);
        visit.marks.drain(..visit.marks.len().saturating_sub(2));
        visit.marks.push(mark);
        visit.next_mark = visit.turns + visit.period;
        if visit.marks.len() == 3 {
            self.try_to_skip(visit);
        }
    }

    fn try_to_skip(&mut self, visit: &mut Visit) {
        let crossings = visit
            .pairs()
            .filter_map(|(earlier, later)| Some((later.crossing(earlier)?, later)));
        let crossings =
            Vec::from_iter(crossings.map(|(stretches, seen)| (stretches, seen.site, seen.basis)));
        let Some(first) = crossings.iter().map(|&(stretches, ..)| stretches).min() else {
            return;
        };
        let (skipped, length) = (
            first.saturating_sub(2),
            (visit.marks[2].events - visit.marks[1].events) as u128,
        );
        // Stand-ins rise and fall, so data that is loaded in the loop crosses again and again.
        let is_restless = |&&(stretches, _, basis): &&(u128, usize, Basis)| {
            stretches == first && (first == 1 || basis.has(Basis::DATA))
        };
        let period = visit.period;
        visit.strike(
            crossings
                .iter()
                .filter(is_restless)
                .map(|&(_, site, basis)| (site, basis))
                .collect(),
        );
        if first <= 2 || visit.period != period {
            visit.next_mark = visit.turns + visit.period;
        } else if skipped.saturating_mul(length) < WORTH_SKIPPING {
            visit.next_mark = visit.turns + first as u64 * visit.period;
            visit.explained = Progress {
                turns: visit.next_mark,
                events: self.events.len(),
            };
            visit.marks.clear();
        } else {
            let [oldest, middle, _] = [0, 1, 2].map(|at| &visit.marks[at].state);
            for (part, (oldest, middle)) in self.state().into_iter().zip(oldest.iter().zip(middle))
            {
                for (now, (oldest, middle)) in part.iter_mut().zip(oldest.iter().zip(middle)) {
                    let step = now.wrapping_sub(*middle);
                    if step == middle.wrapping_sub(*oldest) {
                        *now = now.wrapping_add(step.wrapping_mul(skipped as u32));
                    }
                }
            }
            self.footprint.clock += (visit.marks[2].clock - visit.marks[1].clock) * skipped as f64;
            visit.skipped = Some(skipped);
            visit.explained.turns = visit.turns + 2 * visit.period;
        }
    }

    pub(super) fn leave(&mut self, visit: &Visit) {
        if let Some(skipped) = visit.skipped {
            self.weigh(visit, skipped, false);
        }
    }

    /// Makes the stretch before a jump count for those that were skipped. If the one after it did
    /// other work, as a triangular loop does, each counts for half of them.
    fn weigh(&mut self, visit: &Visit, skipped: u128, has_stretch_after: bool) {
        let [first, second, jump] = [0, 1, 2].map(|at| visit.marks[at].events);
        let (before, after) = self.events[first..].split_at_mut(jump - first);
        let (earlier, before) = before.split_at_mut(second - first);
        let pairs = earlier
            .iter()
            .zip(before.iter_mut())
            .take_while(|(a, b)| a.site == b.site);
        for (earlier, later) in pairs.filter_map(|(a, b)| a.touch.as_ref().zip(b.touch.as_mut())) {
            later.average(earlier, self.start.hardware.line_bytes);
        }
        let work = |events: &[Event]| events.iter().map(|event| event.weight).sum::<f64>();
        let share_after = if has_stretch_after && work(before) != work(after) {
            0.5
        } else {
            0.0
        };
        for (events, share) in [(before, 1.0 - share_after), (after, share_after)] {
            events
                .iter_mut()
                .for_each(|event| event.weight *= 1.0 + share * skipped as f64);
        }
    }
}
