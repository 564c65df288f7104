//! A load, a store or an atomic in a dry run.

use std::hash::BuildHasher;
use std::ops::Range;

use isa::access::{Access, Direction, Unit};
use isa::operand::{Operand, Place};
use rustc_hash::FxBuildHasher;

use super::memory::Memory;
use super::touch::Touch;
use super::{Basis, Runner};
use crate::access::{Parts, Reach, Space};
use crate::bits::lanes;
use crate::fields::Fields;

/// A buffer whose descriptor has a larger size is not meant to cut any access off.
const UNBOUNDED: u32 = 1 << 30;

impl Runner<'_> {
    /// Those of a spill, or of another access to the same whole words of scratch in every lane.
    fn scratch_rows(&self, access: Access, touch: &Touch) -> Option<Range<usize>> {
        let is_whole =
            touch.first.is_multiple_of(4) && (4..=16).contains(&access.bytes) && !access.to_lds;
        let rows = touch.first as usize / 4..touch.first as usize / 4 + access.bytes / 4;
        (touch.space == Space::Scratch
            && touch.is_uniform
            && is_whole
            && rows.end <= self.memory.scratch.len())
        .then_some(rows)
    }

    /// Whether a load finds what the recording has. One that goes past the caches waits for another group's store.
    fn is_recorded(&self, touch: &Touch, reach: &Reach) -> bool {
        // A scalar load may be wider than what it needs.
        let last = if touch.unit == Unit::Scalar {
            0
        } else {
            touch.bytes.max(1) - 1
        };
        let is_known = |at: u64| {
            let is_own = self
                .shared
                .footprint
                .has_changed(at, self.start.hardware.line_bytes);
            self.memory.recorded(at).is_some() && !is_own
        };
        let mut addresses = lanes(reach.lanes).map(|lane| reach.places[lane].1);
        !self.start.regions.is_empty()
            && (touch.space, touch.direction, touch.is_coherent)
                == (Space::Global, Direction::Load, false)
            && addresses.all(|at| is_known(at) && is_known(at.wrapping_add(last.into())))
    }

    fn digest(&mut self, access: Access, data: &[Operand], reach: &Reach) {
        let is_narrow = access.bytes < 4 && access.half.is_none();
        let mask = if is_narrow {
            (1 << (8 * access.bytes)) - 1
        } else {
            u32::MAX
        };
        for operand in data {
            let Place::Vector(first) = operand.place else {
                continue;
            };
            for (row, word) in self.wave.vectors[first..][..operand.words].iter().zip(0..) {
                for lane in lanes(reach.lanes) {
                    let one =
                        FxBuildHasher.hash_one((reach.places[lane].1, word, row[lane] & mask));
                    // The hash is nearly linear, so a plain sum would not see two words change places.
                    let mixed = (one ^ one >> 29).wrapping_mul(one | 1);
                    self.shared.trace.stored = self.shared.trace.stored.wrapping_add(mixed);
                }
            }
        }
    }

    /// Returns what its address rests on.
    pub(super) fn access(&mut self, access: Access, fields: &Fields) -> (Basis, Touch) {
        let Parts {
            result,
            address,
            base,
            data,
        } = Parts::of(access, &fields.operands);
        let basis = (self.basis_of(address) | self.basis_of(base)).without(Basis::WIDENED);
        let reach = self.wave.reach(access, fields);
        if self
            .wave
            .records(base)
            .is_some_and(|records| records < UNBOUNDED)
        {
            self.shared.trace.by_group.note(basis.bent_by(!0));
        }
        let wave = &mut self.toucher;
        wave.site = self.site;
        let mut touch = self.shared.footprint.touch(
            access,
            &reach,
            Some(self.start.hardware).filter(|_| self.start.only_first.is_none()),
            wave,
        );
        touch.returns |= !result.is_empty();
        touch.is_coherent = fields.traits.is_coherent;
        if self.start.digests_stores
            && touch.space == Space::Global
            && access.direction != Direction::Load
        {
            self.digest(access, data, &reach);
        }
        let stored = data.iter().flat_map(Operand::registers);
        let is_recorded = self.is_recorded(&touch, &reach);
        let known = match is_recorded {
            true => basis.bent_by(!0).after_load(self.events.len()),
            false => basis.bent_by(!0),
        };
        self.memory.reads_recorded = is_recorded;
        self.memory.storing = [if is_recorded {
            known
        } else {
            Basis::DATA | Basis::LANE_DATA
        }; 4];
        for (word, register) in self.memory.storing.iter_mut().zip(stored) {
            *word = self.bases[register];
        }

        // In scratch each lane has its own data. Elsewhere that takes its own address.
        let differs = touch.space == Space::Scratch || basis.has(Basis::LANE | Basis::LANE_DATA);
        let loaded = match touch.space {
            Space::Global => basis.of_data().after_load(self.events.len()),
            _ => basis.of_data(),
        };
        let of_data = |held: Basis| match held.has(Basis::DATA) {
            true if differs => loaded | held | Basis::LANE_DATA,
            true => loaded | held,
            false => known | held,
        };
        if access.direction == Direction::Atomic {
            // A swap succeeds at once: memory holds what it is compared with.
            let wanted = match (access.unit, data) {
                (Unit::Lds, [_, second]) if fields.traits.compares_second => *second,
                (Unit::Lds, [first, _]) => *first,
                (_, [both]) if access.swaps => both.upper_half(),
                _ => Operand::constant(0),
            };
            for result in result {
                let result = Operand {
                    words: access.bytes / 4,
                    ..*result
                };
                for lane in lanes(reach.lanes) {
                    self.wave
                        .set_value(&result, lane, self.wave.value(&wanted, lane));
                }
            }
            self.set_basis(result, of_data(Basis::DATA));
            return (basis, touch);
        }
        let is_plain = access.bytes >= 4
            && access.half.is_none()
            && Memory::is_buffer(touch.span)
            && !is_recorded;
        if let Some(Place::Vector(first)) = result
            .first()
            .map(|result| result.place)
            .filter(|_| is_plain)
        {
            for (row, word) in self.wave.vectors[first..][..result[0].words]
                .iter_mut()
                .zip(0..)
            {
                lanes(reach.lanes).for_each(|lane| {
                    row[lane] = self.memory.stand_in(reach.places[lane].1 / 4 + word)
                });
            }
        } else if let Some(rows) = self.scratch_rows(access, &touch)
            && let Some(&Operand {
                place: Place::Vector(first),
                words,
                ..
            }) = result.first().or(data.first())
            && words == rows.len()
        {
            let is_load = !result.is_empty();
            for (word, row) in rows.enumerate() {
                let (register, memory) = (
                    &mut self.wave.vectors[first + word],
                    &mut self.memory.scratch[row],
                );
                let (to, from) = if is_load {
                    (register, memory)
                } else {
                    (memory, register)
                };
                lanes(reach.lanes).for_each(|lane| to[lane] = from[lane]);
                if !is_load {
                    self.memory.scratch_bases[row] = self.memory.storing[word];
                }
            }
        } else if self.start.only_first.is_some() && access.to_lds {
            // No address comes from a tile that goes straight to LDS.
        } else if touch.space != Space::Global || access.direction == Direction::Load {
            // This memory never refuses.
            let _ = self
                .wave
                .transfer(access, None, fields, &reach, &mut self.memory);
        }
        let words = access.bytes.div_ceil(4);
        for (register, word) in result.iter().flat_map(Operand::registers).zip(0..) {
            let (part, word) = match word < words {
                true => (0, word),
                false => (reach.second.unwrap_or(0), word - words),
            };
            let at = touch.first.wrapping_add(part).wrapping_add(4 * word as u64);
            let held = self.memory.basis(touch.space, at);
            self.bases[register] = match touch.space == Space::Scratch && touch.is_uniform {
                true if (basis.moves | basis.bent) == 0 => held,
                true if held.has(Basis::DATA) => held | basis.of_data(),
                true => held | basis.bent_by(!0),
                false => of_data(held),
            };
        }
        self.note_written(result, !0);
        (basis, touch)
    }
}
