//! One instruction of a dry run: its effect, and what its results rest on.

use std::hash::BuildHasher;

use isa::instruction::Growth;
use isa::operand::{EXEC, FILE, FIRST_VGPR, Operand, Place, SCC, VCC};
use rustc_hash::FxBuildHasher;

use super::basis::{AXES, Counters};
use super::loops::Seen;
use super::program::{CODE, Program, Step};
use super::{Basis, Event, Runner};
use crate::bits::{LANES, extend, lanes};
use crate::comparison::Comparison;
use crate::executable::{Condition, Executable, Next, Semantics};
use crate::scalar::Operation as Scalar;
use crate::vector::Operation as Vector;

/// What arithmetic on unknown floats gives: just above zero, so that it passes most tests for work.
const UNKNOWN_RESULT: u64 = 1;
const WRAPPING_FACTOR: u32 = 1 << 26;

impl Runner<'_> {
    pub(super) fn execute(&mut self, site: usize) -> (Next, Event) {
        let (first, rest) = self
            .program
            .steps(site)
            .split_first()
            .expect("a line has an instruction");
        let (Step::Known(instruction), [second]) = (first, rest) else {
            return self.execute_half(site, first);
        };
        // Both halves of a pair read before either writes.
        let Some(Place::Vector(number)) = instruction
            .fields
            .operands
            .first()
            .map(|result| result.place)
        else {
            return self.execute_half(site, first);
        };
        let register = usize::from(FIRST_VGPR) + number;
        let before = (self.wave.vectors[number], self.bases[register]);
        let effect = self.execute_half(site, first);
        let after = (self.wave.vectors[number], self.bases[register]);
        (self.wave.vectors[number], self.bases[register]) = before;
        self.execute_half(site, second);
        (self.wave.vectors[number], self.bases[register]) = after;
        effect
    }

    fn execute_half(&mut self, site: usize, step: &Step) -> (Next, Event) {
        let mut event = Event {
            site,
            weight: 1.0,
            lanes: self.wave.active().count_ones(),
            basis: Basis::default(),
            steers: false,
            touch: None,
        };
        let instruction = match step {
            Step::Known(instruction) => instruction,
            Step::Unknown { results, sources } => {
                event.basis = self.basis_of(sources).of_data() | Basis::DATA;
                self.make_unknown(results, sources);
                let differs = results.iter().any(Operand::is_vector);
                let spread = if differs {
                    Basis::LANE_DATA
                } else {
                    Basis::DATA
                };
                self.set_basis(results, event.basis | spread);
                return (Next::Following, event);
            }
        };
        let (operands, traits) = (&instruction.fields.operands[..], &instruction.fields.traits);
        let (results, first_source) = match instruction.semantics {
            Semantics::Nothing => return (Next::Following, event),
            Semantics::Access(access, _) => {
                let (basis, touch) = self.access(access, &instruction.fields);
                (event.basis, event.touch) = (basis, Some(touch.into()));
                return (Next::Following, event);
            }
            Semantics::Vector(operation) => (operation.results(), operation.results()),
            Semantics::Scalar(Scalar::Plain(_) | Scalar::SaveExec(_))
            | Semantics::GetPc
            | Semantics::Call => (1, 1),
            Semantics::Scalar(Scalar::InPlace(_)) => (1, 0),
            _ => (0, 0),
        };
        let (results, sources) = (&operands[..results], &operands[first_source..]);
        // Compilers use a wide sum for its lower half alone, with anything in the upper half of its last term.
        let (mut basis, upper) = match (traits.growth, results, sources) {
            (Growth::Product, [_, _], &[left, right, term @ Operand { words: 2, .. }]) => (
                self.basis_of(&[left, right, Operand { words: 1, ..term }]),
                Some(self.basis_of(&[term])),
            ),
            _ => (
                self.basis_of(sources) | self.implied_basis(instruction),
                None,
            ),
        };
        if traits.growth != Growth::Linear || traits.takes_integers {
            basis = basis.without(Basis::SINGLE | Basis::DOUBLE);
        }
        match (traits.float_bits, results) {
            (Some(32), _) => basis |= Basis::SINGLE,
            (Some(64), [Operand { words: 2, .. }]) => basis |= Basis::DOUBLE,
            _ => {}
        }
        if traits.widens {
            basis |= Basis::WIDENED;
        }
        basis = match (comparison(instruction), traits.growth, sources) {
            (Some(test), ..) if !test.is_float => self.compare(site, instruction, test, basis),
            _ if basis.moves == 0 => basis,
            (_, Growth::Linear, _) => basis,
            (_, Growth::Product, &[left, right, ..]) => {
                basis.bent_by(self.bends(left, right) | self.bends(right, left))
            }
            _ => basis.bent_by(!0),
        };
        let is_open = self.is_open(basis);
        let open_bits = if is_open {
            self.open_bits_after(instruction)
        } else {
            0
        };

        let is_arithmetic = matches!(
            instruction.semantics,
            Semantics::Vector(Vector::Plain(_) | Vector::Packed(..))
        );
        let mut flow = Next::Following;
        if is_arithmetic && traits.float_bits.is_some() && basis.has(Basis::LANE_DATA) {
            self.make_unknown(results, sources);
        } else {
            let following = match instruction.semantics {
                Semantics::Call => Program::address_of(site + 1),
                _ => CODE,
            };
            flow = (instruction.run(&mut self.wave, following, &mut self.memory))
                .unwrap_or(Next::Trap);
        }
        if traits.counts && self.is_watched(basis) {
            let lanes = if results[0].is_vector() {
                self.wave.active()
            } else {
                1
            };
            let sum = std::array::from_fn(|lane| self.wave.value(&results[0], lane));
            let sides = Box::new([sum, [0; LANES]]);
            self.see(
                site,
                Seen {
                    test: Comparison::EQUAL_WORDS,
                    lanes,
                    sides,
                    basis,
                },
            );
        }
        let masks = self.record(instruction, results, basis, open_bits);
        if let Some((upper, register)) =
            upper.zip(results.first().and_then(|result| result.registers().nth(1)))
        {
            self.bases[register] |= upper;
        }
        if masks && is_open {
            self.steer_lanes(site, basis, open_bits);
        }
        event.basis = basis;
        event.steers = masks || matches!(instruction.semantics, Semantics::Branch(_));
        (flow, event)
    }

    /// The counters that one factor of a product no longer follows evenly. Compilers test for a remainder with a product that wraps.
    fn bends(&self, factor: Operand, other: Operand) -> Counters {
        let wraps = (self.wave.scalar(&other) as i32).unsigned_abs() >= WRAPPING_FACTOR;
        self.basis_of(&[factor]).moves
            & if wraps {
                !0
            } else {
                self.basis_of(&[other]).moves
            }
    }

    /// What it reads besides its operands.
    fn implied_basis(&self, instruction: &Executable) -> Basis {
        match instruction.semantics {
            Semantics::Branch(Condition::Scc(_)) => self.bases[SCC],
            Semantics::Branch(Condition::Vcc(_)) => self.bases[VCC],
            Semantics::Branch(Condition::Exec(_)) => self.last_mask,
            Semantics::Scalar(_) if instruction.fields.traits.reads_scc => self.bases[SCC],
            Semantics::Vector(Vector::CountBelow(_)) => Basis::LANE,
            _ => Basis::default(),
        }
    }

    /// Notes what the results rest on. Returns whether the instruction sets `exec`.
    fn record(
        &mut self,
        instruction: &Executable,
        results: &[Operand],
        mut basis: Basis,
        open_bits: u64,
    ) -> bool {
        let place_of = |at: usize| {
            let lane = self.wave.scalar(instruction.fields.operands.get(2)?);
            Some((instruction.fields.operands[at].registers().start, lane))
        };
        match instruction.semantics {
            // Spilled SGPRs share a VGPR, and each keeps its own basis.
            Semantics::Vector(Vector::WriteLane) => {
                self.spilled.extend(place_of(0).map(|place| (place, basis)))
            }
            Semantics::Vector(Vector::ReadLane) => {
                basis = place_of(1)
                    .and_then(|place| self.spilled.get(&place).copied())
                    .unwrap_or(basis);
                basis = basis.without(Basis::LANE | Basis::LANE_DATA);
            }
            Semantics::Vector(Vector::ReadFirstLane) => {
                basis = basis.without(Basis::LANE | Basis::LANE_DATA)
            }
            Semantics::Scalar(_) if instruction.fields.traits.writes_scc => {
                self.bases[SCC] = self.of_flag(instruction, basis)
            }
            _ => {}
        }
        if instruction.fields.traits.float_bits == Some(64)
            && results.first().is_some_and(|result| result.words == 1)
        {
            basis = basis.without(Basis::WIDENED);
        }
        let saves = matches!(
            instruction.semantics,
            Semantics::Scalar(Scalar::SaveExec(_))
        );
        // A saved mask only ever switches lanes back on.
        self.set_basis(results, if saves { Basis::default() } else { basis });
        self.note_written(results, open_bits);
        if let [_, carry] = results {
            let of_carry = self.of_flag(instruction, basis);
            self.bases[carry.registers()].fill(of_carry);
        }
        let masks = saves
            || instruction.fields.traits.sets_exec
            || results
                .first()
                .is_some_and(|result| result.registers().start == EXEC);
        if masks {
            (self.last_mask, self.bases[EXEC], self.bases[EXEC + 1]) =
                (basis, Basis::default(), Basis::default());
        }
        masks
    }

    /// A carry hardly ever changes from turn to turn, unless it counts them.
    fn of_flag(&self, instruction: &Executable, basis: Basis) -> Basis {
        match instruction.fields.traits.counts {
            true => self.of_outcome(basis),
            false => basis.levelled(),
        }
    }

    /// Only the innermost loop, and the choice of groups, watch for a comparison to change its outcome.
    fn of_outcome(&self, basis: Basis) -> Basis {
        let watched = AXES | self.visits.last().map_or(0, |visit| visit.counter);
        basis.bent_by(!watched).levelled()
    }

    /// Shows a comparison of integers to those that watch it. Returns what its outcome rests on.
    fn compare(
        &mut self,
        site: usize,
        instruction: &Executable,
        test: Comparison,
        basis: Basis,
    ) -> Basis {
        if self.is_watched(basis) {
            let side = |at: usize| self.wave.scalar(&instruction.fields.operands[at]);
            let (mut lanes, mut sides) = (1, Box::new([[0; LANES]; 2]));
            match instruction.semantics {
                Semantics::Vector(operation) => {
                    lanes = self.wave.active();
                    self.wave
                        .read_sources(operation, &instruction.fields, &mut *sides);
                }
                Semantics::Scalar(Scalar::CompareShort(_)) => {
                    (sides[0][0], sides[1][0]) = (side(0), extend(side(1), 16, test.signed));
                }
                _ => (sides[0][0], sides[1][0]) = (side(0), side(1)),
            }
            self.see(
                site,
                Seen {
                    test,
                    lanes,
                    sides,
                    basis,
                },
            );
        }
        self.of_outcome(basis)
    }

    fn tells_groups_apart(&self, basis: Basis) -> bool {
        basis.axes() != 0 && !self.start.is_grid_assumed()
    }

    fn is_watched(&self, basis: Basis) -> bool {
        self.tells_groups_apart(basis) || self.visits.last().is_some_and(|visit| visit.wants(basis))
    }

    fn see(&mut self, site: usize, seen: Seen) {
        if self.tells_groups_apart(seen.basis) {
            self.shared.trace.by_group.see(site, &seen);
        }
        if let Some(visit) = self
            .visits
            .last_mut()
            .filter(|visit| visit.wants(seen.basis))
        {
            visit.see(site, seen);
        }
    }

    /// Each lane's result then differs if any of its sources does.
    fn make_digests(&mut self, results: &[Operand], sources: &[Operand]) {
        for lane in lanes(self.wave.active()) {
            let values = sources.iter().map(|source| self.wave.value(source, lane));
            let digest = values.fold(0, |digest, value| FxBuildHasher.hash_one((digest, value)));
            for result in results.iter().filter(|result| result.is_vector()) {
                (0..result.words).for_each(|word| {
                    self.wave
                        .set_word(result, word, lane, (digest >> 34) as u32)
                });
            }
        }
    }

    fn make_unknown(&mut self, results: &[Operand], sources: &[Operand]) {
        if self.start.digests_stores {
            return self.make_digests(results, sources);
        }
        for result in results {
            let active = if result.is_vector() {
                self.wave.active()
            } else {
                1
            };
            for word in 0..result.words {
                let value = (UNKNOWN_RESULT >> (32 * word.min(1))) as u32;
                lanes(active).for_each(|lane| self.wave.set_word(result, word, lane, value));
            }
        }
    }

    pub(super) fn basis_of(&self, operands: &[Operand]) -> Basis {
        let registers = operands.iter().flat_map(Operand::registers);
        registers.map(|register| self.bases[register]).collect()
    }

    pub(super) fn set_basis(&mut self, results: &[Operand], basis: Basis) {
        for result in results {
            self.bases[result.registers()].fill(basis);
        }
        self.note_written(results, !0);
    }

    pub(super) fn note_written(&mut self, results: &[Operand], open_bits: u64) {
        for result in results {
            match result.place {
                Place::Vector(first) => {
                    let used = &mut self.used[first / FILE];
                    *used = (first % FILE + result.words).max(*used);
                }
                Place::Scalar(_) => {
                    for (register, word) in result.registers().zip(0..) {
                        self.open_bits[register] = (open_bits >> (32 * (word % 2))) as u32;
                    }
                }
                _ => {}
            }
        }
    }
}

pub(super) fn comparison(instruction: &Executable) -> Option<Comparison> {
    match instruction.semantics {
        Semantics::Scalar(Scalar::Compare(test) | Scalar::CompareShort(test))
        | Semantics::Vector(Vector::Compare(test)) => Some(test),
        _ => None,
    }
}
