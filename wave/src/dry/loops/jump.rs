//! A jump over turns of a loop, which is kept or undone by what the turns after it do.

use std::mem::take;

use super::state::Bases;
use super::{Mark, Phase, Visit, last_stretch, pairs};
use crate::dry::{Amount, Basis, Runner};

/// A jump that can still be undone.
pub struct Jump {
    skipped: u64,
    /// Of all the loop's stretches.
    share: f64,
    from_turn: u64,
    marks: Vec<Mark>,
    bases: Bases,
    scc: bool,
    lines_added: usize,
}

impl Runner<'_> {
    pub(super) fn jump(&mut self, visit: &mut Visit, skipped: u64, share: f64) {
        let (marks, bases) = (take(&mut visit.marks), self.saved_bases());
        let distrusted = if matches!(visit.phase, Phase::Sampling(_)) {
            0
        } else {
            visit.counter
        };
        self.move_on([&marks[0].values, &marks[1].values], skipped, distrusted);
        self.toucher.clock += (marks[2].clock - marks[1].clock) * skipped as f64;
        self.misses_a_value = false;
        let (from_turn, scc) = (visit.turns, self.wave.scc);
        visit.jump = Some(Jump {
            skipped,
            share,
            from_turn,
            marks,
            bases,
            scc,
            lines_added: self.toucher.added.len(),
        });
        visit.turns = visit
            .turns
            .saturating_add(skipped.saturating_mul(visit.stride))
            .min(1 << 62);
        self.mark(visit);
    }

    /// After a jump: keeps it or undoes it, once the stretches since have shown enough.
    pub(super) fn check_landing(&mut self, visit: &mut Visit) {
        let Some(jump) = &visit.jump else { return };
        let seen = &visit.marks[visit.marks.len() - 1].seen;
        let stretches = jump.skipped + visit.marks.len() as u64 - 1;
        let is_off = |(site, earlier, later)| {
            let now = seen.get(&site);
            now.is_some_and(|now| !now.follows(earlier, later, stretches))
        };
        let lost_lanes = visit.marks.len() == 1;
        let is_wrong = match lost_lanes {
            true => visit.steering.streamed & visit.counter == 0,
            false => pairs(&jump.marks, visit.counter).any(is_off),
        };
        let can_be_exact = !visit.steering.has(Basis::ASSUMED) && !self.is_in_haste(visit.steering);
        match &mut visit.phase {
            Phase::Even if is_wrong || self.misses_a_value || self.uneven & visit.counter != 0 => {
                self.undo(visit);
                self.take_as_uneven(visit);
            }
            Phase::Sampling(_) if self.misses_a_value && can_be_exact => {
                self.undo(visit);
                visit.start(Phase::Exact);
            }
            Phase::Sampling(samples) if is_wrong => {
                samples.shorten(jump.skipped);
                self.undo(visit);
                if self.is_in_haste(visit.steering) {
                    visit.phase = Phase::Hasty;
                }
            }
            Phase::Sampling(_) if visit.marks.len() == 2 => {}
            Phase::Sampling(samples) if !lost_lanes => {
                let stretches = [&jump.marks, &visit.marks].map(|marks| last_stretch(marks));
                let [before, after] = stretches.map(|events| Amount::of(&self.events[events]));
                samples.add(visit.turns, after);
                if samples.may_span(before, after, jump.share) {
                    self.keep_jump(visit, true);
                } else {
                    samples.shorten(jump.skipped);
                    self.undo(visit);
                }
            }
            _ => self.keep_jump(visit, false),
        }
    }

    /// The wave is about to leave a loop. If that is because a jump went too far, it goes back.
    pub(in crate::dry) fn undoes_overshoot(&mut self, visit: &mut Visit) -> bool {
        let is_by_chance = self.last_steering.streamed & visit.counter != 0 || visit.is_cut_short;
        let Some(jump) = visit.jump.as_ref().filter(|_| !is_by_chance) else {
            return false;
        };
        match &mut visit.phase {
            Phase::Even => {
                self.undo(visit);
                self.take_as_uneven(visit);
            }
            Phase::Sampling(samples) => {
                samples.shorten(jump.skipped);
                samples.overshot(visit.turns);
                self.undo(visit);
                self.try_to_skip(visit);
            }
            _ => return false,
        }
        true
    }

    fn undo(&mut self, visit: &mut Visit) {
        let jump = visit.jump.take().expect("there was a jump");
        let mark = &jump.marks[2];
        self.events.truncate(mark.events);
        (self.shared.footprint).take_back(&mut self.toucher, jump.lines_added);
        self.restore(&mark.values, &jump.bases);
        (self.toucher.clock, self.wave.scc) = (mark.clock, jump.scc);
        (visit.turns, visit.next_mark) = (jump.from_turn, jump.from_turn + visit.stride);
        visit.marks = jump.marks;
        visit.seen.clear();
    }

    /// Makes the stretch before the jump count for those that were skipped, with the latest if there `is_sample_after`.
    pub(super) fn keep_jump(&mut self, visit: &mut Visit, is_sample_after: bool) {
        let Some(Jump { skipped, marks, .. }) = visit.jump.take() else {
            return;
        };
        // One more stretch lies before the latest sample than after the first.
        let share_after = if is_sample_after {
            (skipped + 1) as f64 / 2.0 / (skipped + 2) as f64
        } else {
            0.0
        };
        self.average(&marks);
        visit.credit(last_stretch(&marks), skipped as f64 * (1.0 - share_after));
        if is_sample_after {
            self.average(&visit.marks);
            visit.credit(last_stretch(&visit.marks), skipped as f64 * share_after);
        }
    }

    /// Lets each access of the last stretch see how far it has moved since the stretch before.
    pub(super) fn average(&mut self, marks: &[Mark]) {
        let both = &mut self.events[marks[0].events..marks[2].events];
        let (earlier, later) = both.split_at_mut(marks[1].events - marks[0].events);
        for (earlier, later) in earlier
            .iter()
            .zip(later)
            .take_while(|(a, b)| a.site == b.site)
        {
            if let Some((earlier, later)) = earlier.touch.as_ref().zip(later.touch.as_mut()) {
                later.average(earlier, self.start.hardware.line_bytes);
            }
        }
    }
}
