//! All that a turn of a loop can pass on to the next, and how it is moved on by many turns at once.

use isa::operand::{FILE, FIRST_VGPR};

use crate::bits::LANES;
use crate::dry::basis::Counters;
use crate::dry::{Basis, Runner};

/// The SGPRs, the VGPRs, the AGPRs and scratch.
pub type Values = [Vec<u32>; 4];
pub type Bases = [Vec<Basis>; 4];

/// The words in a register of each of those.
const WIDTHS: [usize; 4] = [1, LANES, LANES, LANES];

impl Runner<'_> {
    fn parts(&mut self) -> [(&mut [u32], &mut [Basis]); 4] {
        let (vgprs, agprs) = self.wave.vectors.split_at_mut(FILE);
        let (scalar_bases, vector_bases) = self.bases.split_at_mut(FIRST_VGPR.into());
        let (vgpr_bases, agpr_bases) = vector_bases.split_at_mut(FILE);
        let [vgprs_used, agprs_used] = self.used;
        [
            (&mut self.wave.scalars, scalar_bases),
            (
                vgprs[..vgprs_used].as_flattened_mut(),
                &mut vgpr_bases[..vgprs_used],
            ),
            (
                agprs[..agprs_used].as_flattened_mut(),
                &mut agpr_bases[..agprs_used],
            ),
            (
                self.memory.scratch.as_flattened_mut(),
                &mut self.memory.scratch_bases,
            ),
        ]
    }

    pub(super) fn values(&mut self) -> Values {
        self.parts().map(|(values, _)| values.to_vec())
    }

    pub(super) fn saved_bases(&mut self) -> Bases {
        self.parts().map(|(_, bases)| bases.to_vec())
    }

    pub(super) fn restore(&mut self, values: &Values, bases: &Bases) {
        for (at, part) in self.parts().into_iter().enumerate() {
            part.0[..values[at].len()].copy_from_slice(&values[at]);
            part.1[..bases[at].len()].copy_from_slice(&bases[at]);
        }
    }

    /// What has changed since `earlier` moves with the loop's counter.
    pub(super) fn note_changes(&mut self, earlier: &Values, counter: Counters) {
        for (at, (values, bases)) in self.parts().into_iter().enumerate() {
            let pairs = values
                .chunks(WIDTHS[at])
                .zip(earlier[at].chunks(WIDTHS[at]));
            for ((now, before), basis) in pairs.zip(bases) {
                if basis.moves & counter == 0 && now != before {
                    basis.moves |= counter;
                }
            }
        }
    }

    pub(super) fn forget_counter(&mut self, counter: Counters) {
        for (_, bases) in self.parts() {
            bases.iter_mut().for_each(|basis| basis.forget(counter));
        }
        self.spilled
            .values_mut()
            .for_each(|basis| basis.forget(counter));
    }

    /// Takes so many more of the two steps that led here. A register whose steps were not equal is left, and marked.
    ///
    /// Those that are bent by a counter in `distrusted` are left too, since two equal steps of a remainder mean little.
    pub(super) fn move_on(
        &mut self,
        [oldest, middle]: [&Values; 2],
        steps: u64,
        distrusted: Counters,
    ) {
        let active = self.wave.active();
        for (at, (values, bases)) in self.parts().into_iter().enumerate() {
            let width = WIDTHS[at];
            let count = bases.len().min(oldest[at].len() / width);
            let mut register = 0;
            while register < count {
                let basis = bases[register];
                let words = if basis.has(Basis::DOUBLE) && register + 1 < count {
                    2
                } else {
                    1
                };
                let own = register * width..(register + words) * width;
                let earlier = [&oldest[at][own.clone()], &middle[at][own.clone()]];
                let now = &mut values[own];
                let has_changed = earlier != [&*now; 2];
                for lane in (0..width).filter(|_| has_changed) {
                    let read = |rows: &[u32]| {
                        (0..words).fold(0, |bits, word| {
                            bits | u64::from(rows[word * width + lane]) << (32 * word)
                        })
                    };
                    let last = [earlier[0], earlier[1], now].map(read);
                    let moved = match words {
                        _ if last == [last[0]; 3] => Some(last[0]),
                        _ if basis.bent & distrusted != 0 => None,
                        2 => as_float(last.map(f64::from_bits), f64::EPSILON, steps)
                            .map(f64::to_bits),
                        _ if basis.has(Basis::SINGLE) => {
                            let floats = last.map(|bits| f32::from_bits(bits as u32).into());
                            as_float(floats, f32::EPSILON.into(), steps)
                                .map(|value| (value as f32).to_bits().into())
                        }
                        _ => as_integer(last.map(|bits| bits as u32), steps).map(u64::from),
                    };
                    for word in 0..words {
                        match moved {
                            Some(bits) => now[word * width + lane] = (bits >> (32 * word)) as u32,
                            None if width == 1 || active >> lane & 1 == 1 => {
                                bases[register + word] |= Basis::SKIPPED
                            }
                            None => {}
                        }
                    }
                }
                register += words;
            }
        }
    }
}

fn as_integer([oldest, middle, now]: [u32; 3], steps: u64) -> Option<u32> {
    let step = now.wrapping_sub(middle);
    (step == middle.wrapping_sub(oldest)).then(|| now.wrapping_add(step.wrapping_mul(steps as u32)))
}

/// The two steps may differ by their rounding, as long as that stays a small part of a step.
fn as_float([oldest, middle, now]: [f64; 3], epsilon: f64, steps: u64) -> Option<f64> {
    let step = (now - oldest) / 2.0;
    let moved = now + step * steps as f64;
    let is_even = (now - middle - step).abs() <= now.abs().max(oldest.abs()) * epsilon;
    (is_even && step.abs() > 8.0 * epsilon * now.abs().max(moved.abs())).then_some(moved)
}
