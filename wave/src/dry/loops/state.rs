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
            let earlier = oldest[at].chunks(width).zip(middle[at].chunks(width));
            for ((now, (oldest, middle)), basis) in values.chunks_mut(width).zip(earlier).zip(bases)
            {
                if now == middle && now == oldest {
                    continue;
                }
                for lane in 0..width {
                    let last = [oldest[lane], middle[lane], now[lane]];
                    let moved = match basis.bent {
                        bent if bent & distrusted != 0 => None,
                        0 => as_integer(last, steps),
                        _ => as_float(last, steps).or(as_integer(last, steps)),
                    };
                    match moved {
                        Some(value) => now[lane] = value,
                        None if width == 1 || active >> lane & 1 == 1 => *basis |= Basis::SKIPPED,
                        None => {}
                    }
                }
            }
        }
    }
}

fn as_integer([oldest, middle, now]: [u32; 3], steps: u64) -> Option<u32> {
    let step = now.wrapping_sub(middle);
    (step == middle.wrapping_sub(oldest)).then(|| now.wrapping_add(step.wrapping_mul(steps as u32)))
}

/// The two steps may differ by their rounding.
fn as_float(last: [u32; 3], steps: u64) -> Option<u32> {
    let [oldest, middle, now] = last.map(|bits| f64::from(f32::from_bits(bits)));
    let (step, rounding) = ((now - oldest) / 2.0, now.abs() * f64::from(f32::EPSILON));
    let is_even = (now - middle - step).abs() <= rounding && step.abs() > 16.0 * rounding;
    (is_even && f32::from_bits(last[2]).is_normal())
        .then(|| ((now + step * steps as f64) as f32).to_bits())
}
