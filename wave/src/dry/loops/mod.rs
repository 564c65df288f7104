//! Skips turns of a long loop, and still counts them.
//!
//! Two stretches of turns show how each register, and both sides of each comparison, move on. If
//! all that steers the loop moves in equal steps, no branch can change its way before two sides
//! cross. So the run jumps to just before that, and one stretch counts for all that were skipped.
//! The stretch after the jump must show what was predicted, or the jump is undone.
//!
//! Any other loop is uneven. It is watched to find its period, and then sampled across its whole
//! range, in stretches of that length. Where neither gives a count, the trace says so.

mod jump;
mod samples;
mod seen;
mod state;
mod watch;

use std::mem::take;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::basis::{Counters, counter_at};
use super::{Amount, Basis, Runner};
use jump::Jump;
use samples::Samples;
pub use seen::Seen;
use state::Values;
use watch::Watch;

/// Fewer instructions than this are run and not skipped.
const WORTH_SKIPPING: u64 = 300;
/// So are these, early in a run that rests on no assumption.
const WORTH_ROUNDING: u64 = 3_000;
const EARLY: usize = 30_000;
/// A loop that rests on data is a guess in any case, so no care is taken of it after this many instructions.
const EFFORT_ON_DATA: usize = 40_000;
/// A loop whose comparisons keep crossing, so often in a row, is uneven.
const MOST_CROSSINGS: u32 = 6;
/// A loop whose end is not in sight is left early if its turns take this many instructions.
const PATIENCE: usize = 20_000;
/// The search for an end that rests on a default gives up here.
const MOST_TURNS_BY_DEFAULT: u64 = 1 << 26;

enum Phase {
    Even,
    Watching(Watch),
    Sampling(Samples),
    /// Every turn is run, since one depends on all before it.
    Exact,
    /// The budget allows no better than to let one stretch count for all the rest.
    Hasty,
    /// That is done, and the wave takes the next way out.
    Over,
}

/// The start of a stretch.
struct Mark {
    values: Values,
    active: u64,
    events: usize,
    clock: f64,
    /// By site, the comparisons of the stretch before, as they last ran.
    seen: FxHashMap<usize, Seen>,
}

/// A loop that the wave is in.
pub struct Visit {
    pub id: usize,
    pub counter: Counters,
    /// What its branches have rested on.
    pub steering: Basis,
    pub is_cut_short: bool,
    /// Whether the guard before it was overruled.
    was_steered_into: bool,
    /// Whether any register may bear its counter.
    has_marked: bool,
    first_event: usize,
    phase: Phase,
    /// Those that were skipped included.
    turns: u64,
    /// The turns in a stretch, and the one at which the next starts.
    stride: u64,
    next_mark: u64,
    /// The last turn at which some comparison is known to change, and the event at which that was last in sight.
    foreseen: (u64, usize),
    crossings: u32,
    marks: Vec<Mark>,
    seen: FxHashMap<usize, Seen>,
    jump: Option<Jump>,
    /// Events, with how many more times they count.
    credits: Vec<(Range<usize>, f64)>,
}

impl Visit {
    /// Whether it has a use for a comparison.
    pub fn wants(&self, basis: Basis) -> bool {
        basis.streamed & self.counter == 0
            && match self.phase {
                Phase::Watching(_) => true,
                Phase::Sampling(_) => !self.marks.is_empty(),
                _ => !self.marks.is_empty() && basis.bent & self.counter == 0,
            }
    }

    pub fn see(&mut self, site: usize, seen: Seen) {
        match &mut self.phase {
            Phase::Watching(watch) => watch.see(site, &seen, seen.basis.bent & self.counter != 0),
            _ => drop(self.seen.insert(site, seen)),
        }
    }

    fn start(&mut self, phase: Phase) {
        (self.phase, self.next_mark) = (phase, self.turns);
        self.marks.clear();
    }

    fn credit(&mut self, events: Range<usize>, times: f64) {
        match self.credits.last_mut() {
            Some((last, sum)) if *last == events => *sum += times,
            _ => self.credits.push((events, times)),
        }
    }
}

/// Each comparison of the last of three marks, with its site and after its like of the mark before.
fn all_pairs(marks: &[Mark]) -> impl Iterator<Item = (usize, &Seen, &Seen)> {
    let pair = |(&site, later)| Some((site, marks[1].seen.get(&site)?, later));
    marks[2].seen.iter().filter_map(pair)
}

/// Those whose sides move in equal steps.
fn pairs(marks: &[Mark], counter: Counters) -> impl Iterator<Item = (usize, &Seen, &Seen)> {
    all_pairs(marks).filter(move |(.., later)| later.basis.bent & counter == 0)
}

/// How far it is safe to jump in search of an end such as that of `i * i < n`, beyond which a side may overflow.
fn short_of_any_crossing(marks: &[Mark]) -> u64 {
    let ordered = all_pairs(marks).filter(|(.., later)| !later.test.is_equality());
    let crossings = ordered.filter_map(|(_, earlier, later)| later.crossing(earlier));
    crossings.min().unwrap_or(u64::MAX) / 2
}

fn last_stretch(marks: &[Mark]) -> Range<usize> {
    marks[1].events..marks[2].events
}

impl Runner<'_> {
    pub(super) fn visit(&mut self, id: usize) -> Visit {
        let counter = counter_at(self.visits.len());
        self.uneven &= !counter;
        // A mark copies every register, which is not worth it while a loop is as short as last time.
        let expected = self.shared.short_loops.remove(&id).unwrap_or(0);
        Visit {
            id,
            counter,
            steering: Basis::default(),
            is_cut_short: false,
            has_marked: false,
            was_steered_into: take(&mut self.was_steered),
            first_event: self.events.len(),
            phase: if self.start.in_full.is_none() {
                Phase::Even
            } else {
                Phase::Exact
            },
            turns: 0,
            stride: 1,
            next_mark: expected + 1,
            foreseen: (expected, self.events.len()),
            crossings: 0,
            marks: Vec::new(),
            seen: FxHashMap::default(),
            jump: None,
            credits: Vec::new(),
        }
    }

    fn is_in_haste(&self, steering: Basis) -> bool {
        let patience = if steering.has(Basis::DATA) {
            EFFORT_ON_DATA
        } else {
            self.budget / 2
        };
        self.start.in_full.is_none() && self.effort > patience
    }

    /// Whether to take a way out whose condition rests on `basis`, since the loop's end is assumed and not in sight.
    pub(super) fn is_lost_in(&self, visit: &Visit, basis: Basis) -> bool {
        let unknown = Basis::ASSUMED | Basis::SKIPPED;
        let patience = match () {
            _ if matches!(visit.phase, Phase::Over) => return true,
            _ if basis.has(unknown) => 1,
            _ if visit.steering.has(unknown) => 3,
            _ => return false,
        };
        // An end such as that of `i * i < n` is found by longer and longer jumps.
        let is_sought = basis.bent & visit.counter != 0
            && !basis.has(Basis::DATA | Basis::SKIPPED)
            && !matches!(visit.phase, Phase::Hasty)
            && visit.turns < MOST_TURNS_BY_DEFAULT;
        let (turns, events) = (
            visit.turns.saturating_sub(visit.foreseen.0),
            self.events.len().saturating_sub(visit.foreseen.1),
        );
        let most_turns = if visit.was_steered_into {
            2
        } else {
            self.start.guess.turns
        };
        let has_run_out = turns > patience * most_turns.max(2 * visit.stride)
            || turns > 2 * visit.stride && events > patience as usize * PATIENCE;
        has_run_out && !is_sought || self.effort > self.budget / 8 * 7
    }

    /// The wave is at the start of a turn of its innermost loop.
    pub(super) fn begin_turn(&mut self, visit: &mut Visit) {
        visit.turns += 1;
        match &mut visit.phase {
            Phase::Watching(_) | Phase::Exact if self.is_in_haste(visit.steering) => {
                visit.start(Phase::Hasty)
            }
            Phase::Exact | Phase::Over => return,
            Phase::Watching(watch) => {
                let Some(stride) = watch.end_turn(&self.events) else {
                    return;
                };
                if !stride.is_fair {
                    self.shared.trace.unsure_loops.insert(visit.id);
                }
                visit.stride = stride.turns;
                visit.start(Phase::Sampling(Samples::new()));
            }
            _ => {}
        }
        if visit.turns >= visit.next_mark {
            self.mark(visit);
            self.check_landing(visit);
            self.try_to_skip(visit);
        }
    }

    fn mark(&mut self, visit: &mut Visit) {
        if let Some(earlier) = visit.marks.last() {
            self.note_changes(&earlier.values, visit.counter);
            visit.has_marked = true;
        }
        let mark = Mark {
            values: self.values(),
            active: self.wave.active(),
            events: self.events.len(),
            clock: self.toucher.clock,
            seen: take(&mut visit.seen),
        };
        if visit
            .marks
            .last()
            .is_some_and(|earlier| earlier.active != mark.active)
        {
            visit.marks.clear();
            // Lanes are leaving, so it is getting somewhere.
            visit.crossings = 0;
            visit.foreseen = (visit.turns.max(visit.foreseen.0), mark.events);
            if visit.jump.is_none() && self.is_in_haste(visit.steering) {
                visit.phase = Phase::Hasty;
            }
        }
        visit.marks.drain(..visit.marks.len().saturating_sub(2));
        visit.marks.push(mark);
        visit.next_mark = visit.turns + visit.stride;
    }

    fn try_to_skip(&mut self, visit: &mut Visit) {
        if visit.marks.len() < 3 {
            return;
        }
        if let Phase::Hasty = visit.phase {
            return self.count_the_rest(visit);
        }
        let crossings = pairs(&visit.marks, visit.counter)
            .filter_map(|(_, earlier, later)| later.crossing(earlier));
        let crossings = Vec::from_iter(crossings);
        let (nearest, furthest) = (
            crossings.iter().min().copied(),
            crossings.iter().max().copied(),
        );
        if let Some(stretches) = furthest {
            let turn = visit
                .turns
                .saturating_add(stretches.saturating_mul(visit.stride));
            visit.foreseen = (turn.max(visit.foreseen.0), self.events.len());
        }
        let (length, done) = (last_stretch(&visit.marks).len(), visit.turns / visit.stride);
        let is_uneven = self.uneven & visit.counter != 0;
        let all = furthest.map_or(done.saturating_mul(8), |rest| done.saturating_add(rest));
        visit.crossings += u32::from(nearest < furthest);
        let skipped = match &mut visit.phase {
            Phase::Even if is_uneven || visit.crossings > MOST_CROSSINGS => {
                return self.take_as_uneven(visit);
            }
            Phase::Even => nearest.map_or(0, |stretches| stretches.saturating_sub(2)),
            Phase::Sampling(samples) if nearest.is_some() || is_uneven && visit.turns < 1 << 40 => {
                samples.add(
                    visit.turns,
                    Amount::of(&self.events[last_stretch(&visit.marks)]),
                );
                let jump = samples.next_jump(visit.turns, visit.stride, all, length);
                jump.min(nearest.map_or_else(
                    || short_of_any_crossing(&visit.marks),
                    |stretches| stretches.saturating_sub(3),
                ))
            }
            _ => 0,
        };
        let can_be_exact = self.effort < EARLY
            && !visit.steering.has(Basis::ASSUMED)
            && !self.start.is_grid_assumed();
        let worth = self.memory.scratch.len() as u64
            + if can_be_exact {
                WORTH_ROUNDING
            } else {
                WORTH_SKIPPING
            };
        if skipped.saturating_mul(length as u64) >= worth {
            self.jump(visit, skipped, skipped as f64 / all as f64);
        } else if self.is_in_haste(visit.steering) && visit.steering.has(Basis::LANE_DATA) {
            visit.phase = Phase::Hasty;
        } else if skipped > 0 {
            visit.next_mark = visit.turns + (skipped + 2) * visit.stride;
            visit.marks.clear();
        } else if let Phase::Sampling(samples) = &mut visit.phase {
            let is_stuck = samples.stalls() && visit.steering.has(Basis::ASSUMED);
            if is_stuck || self.is_in_haste(visit.steering) {
                visit.phase = Phase::Hasty;
            }
        }
    }

    fn count_the_rest(&mut self, visit: &mut Visit) {
        let crossings = pairs(&visit.marks, visit.counter)
            .filter_map(|(_, earlier, later)| later.last_crossing(earlier));
        if let Some(stretches @ 3..) = crossings.max() {
            self.average(&visit.marks);
            visit.credit(last_stretch(&visit.marks), (stretches - 1) as f64);
            visit.foreseen.0 = visit.turns;
            visit.start(Phase::Over);
        }
    }

    fn take_as_uneven(&mut self, visit: &mut Visit) {
        visit.start(match self.is_in_haste(visit.steering) {
            true => Phase::Hasty,
            false => Phase::Watching(Watch::new(self.events.len())),
        });
    }

    pub(super) fn leave(&mut self, mut visit: Visit) {
        self.keep_jump(&mut visit, false);
        let has_skipped = !visit.credits.is_empty();
        let is_uneven = self.uneven & visit.counter != 0;
        for (events, times) in visit.credits {
            for event in &mut self.events[events] {
                event.weight *= 1.0 + times;
                event
                    .touch
                    .iter_mut()
                    .for_each(|touch| touch.is_sampled |= is_uneven);
            }
        }
        let scatters = matches!(&visit.phase, Phase::Sampling(samples) if !samples.are_settled());
        if visit.is_cut_short && visit.was_steered_into && visit.foreseen.0 == 0 {
            // Its guard was right that there is nothing to count. One turn shows what it does.
            let events = self.events[visit.first_event..].iter_mut();
            events.for_each(|event| event.weight /= visit.turns as f64);
        } else if visit.is_cut_short || scatters {
            self.shared.trace.unsure_loops.insert(visit.id);
        } else if visit.turns > 2 {
            self.counts |= self.last_steering;
        }
        if visit.has_marked {
            self.forget_counter(visit.counter);
        }
        let length = (self.events.len() - visit.first_event) as u64;
        if !has_skipped
            && !visit.is_cut_short
            && length <= WORTH_SKIPPING + self.memory.scratch.len() as u64
        {
            self.shared.short_loops.insert(visit.id, visit.turns);
        }
    }
}
