//! One instruction of a dry run: its effect, and what its results rest on.

use isa::access::{Access, Direction, Unit};
use isa::operand::{EXEC, FILE, FIRST_VGPR, Operand, Place, SCC, VCC};

use super::loops::Seen;
use super::program::{CODE, Program, Step};
use super::touch::Touch;
use super::{Basis, Runner};
use crate::access::{Parts, Space};
use crate::bits::{LANES, extend, lanes};
use crate::comparison::Comparison;
use crate::executable::{Condition, Executable, Next, Semantics};
use crate::fields::Fields;
use crate::scalar::Operation as Scalar;
use crate::vector::Operation as Vector;

/// What arithmetic on unknown floats gives: just above zero, so that it passes most tests for work.
const UNKNOWN_RESULT: u64 = 1;

/// What an instruction did.
pub struct Effect {
    pub flow: Next,
    /// That of its address if it has one, and else of its sources.
    pub basis: Basis,
    /// Whether it decides which lanes or instructions run.
    pub steers: bool,
    pub touch: Option<Box<Touch>>,
}

impl Runner<'_> {
    pub(super) fn execute(&mut self, site: usize) -> Effect {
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

    fn execute_half(&mut self, site: usize, step: &Step) -> Effect {
        let mut effect = Effect {
            flow: Next::Following,
            basis: Basis::default(),
            steers: false,
            touch: None,
        };
        let instruction = match step {
            Step::Known(instruction) => instruction,
            Step::Unknown { results, sources } => {
                effect.basis = self.basis_of(sources) | Basis::DATA;
                self.make_unknown(results);
                let differs = results.iter().any(Operand::is_vector);
                self.set_basis(
                    results,
                    effect.basis
                        | if differs {
                            Basis::LANE_DATA
                        } else {
                            Basis::DATA
                        },
                );
                return effect;
            }
        };
        let operands = &instruction.fields.operands[..];
        let (results, first_source) = match instruction.semantics {
            Semantics::Access(access, _) => return self.access(access, &instruction.fields),
            Semantics::Vector(operation) => (operation.results(), operation.results()),
            Semantics::Scalar(Scalar::Plain(_) | Scalar::SaveExec(_))
            | Semantics::GetPc
            | Semantics::Call => (1, 1),
            Semantics::Scalar(Scalar::InPlace(_)) => (1, 0),
            _ => (0, 0),
        };
        let (results, sources) = (&operands[..results], &operands[first_source..]);
        effect.basis = self.basis_of(sources) | self.implied_basis(instruction);
        if instruction.fields.traits.widens {
            effect.basis |= Basis::WIDENED;
        }
        self.see_comparison(site, instruction, effect.basis);

        let is_arithmetic = matches!(
            instruction.semantics,
            Semantics::Vector(Vector::Plain(_) | Vector::Packed(..))
        );
        if is_arithmetic
            && instruction.fields.traits.float_bits.is_some()
            && effect.basis.has(Basis::LANE_DATA)
        {
            self.make_unknown(results);
        } else {
            let is_call = matches!(instruction.semantics, Semantics::Call);
            let following = if is_call {
                Program::address_of(site + 1)
            } else {
                CODE
            };
            effect.flow = instruction
                .run(&mut self.wave, following, &mut self.memory)
                .unwrap_or(Next::Trap);
        }
        if instruction.fields.traits.counts {
            let lanes = if results[0].is_vector() {
                self.wave.active()
            } else {
                1
            };
            let sum = std::array::from_fn(|lane| self.wave.value(&results[0], lane));
            let test = equality();
            self.see(site, || Seen {
                site,
                test,
                lanes,
                sides: Box::new([sum, [0; LANES]]),
                basis: effect.basis,
            });
        }
        effect.steers = self.record(instruction, results, effect.basis);
        effect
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

    /// Notes what the results rest on. Returns whether the instruction steers.
    fn record(&mut self, instruction: &Executable, results: &[Operand], mut basis: Basis) -> bool {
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
            Semantics::Scalar(_) if instruction.fields.traits.writes_scc => self.bases[SCC] = basis,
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
        let masks = saves
            || instruction.fields.traits.sets_exec
            || results
                .first()
                .is_some_and(|result| result.registers().start == EXEC);
        if masks {
            (self.last_mask, self.bases[EXEC], self.bases[EXEC + 1]) =
                (basis, Basis::default(), Basis::default());
        }
        masks || matches!(instruction.semantics, Semantics::Branch(_))
    }

    fn see_comparison(&mut self, site: usize, instruction: &Executable, basis: Basis) {
        if !self.visits.last().is_some_and(|visit| visit.wants(site)) {
            return;
        }
        let side = |at: usize| self.wave.scalar(&instruction.fields.operands[at]);
        let (test, lanes, sides) = match instruction.semantics {
            Semantics::Scalar(Scalar::Compare(test)) => {
                (test, 1, [0, 1].map(|at| [side(at); LANES]))
            }
            Semantics::Scalar(Scalar::CompareShort(test)) => (
                test,
                1,
                [side(0), extend(side(1), 16, test.signed)].map(|side| [side; LANES]),
            ),
            // A test of bits has no sides to follow, but its outcome shows a period.
            Semantics::Scalar(Scalar::Test(row)) => (
                equality(),
                1,
                [row(side(0), side(1), false).0, 0].map(|side| [side; LANES]),
            ),
            Semantics::Branch(Condition::Scc(_)) => (
                equality(),
                1,
                [self.wave.scc.into(), 0].map(|side| [side; LANES]),
            ),
            Semantics::Vector(operation @ Vector::Compare(test)) => {
                let [a, b, _] = self.wave.sources(operation, &instruction.fields);
                (test, self.wave.active(), [a, b])
            }
            _ => return,
        };
        if !test.is_float {
            self.see(site, || Seen {
                site,
                test,
                lanes,
                sides: Box::new(sides),
                basis,
            });
        }
    }

    fn see(&mut self, site: usize, seen: impl FnOnce() -> Seen) {
        if let Some(visit) = self.visits.last_mut().filter(|visit| visit.wants(site)) {
            visit.see(seen());
        }
    }

    fn access(&mut self, access: Access, fields: &Fields) -> Effect {
        let Parts {
            result,
            address,
            base,
            data,
        } = Parts::of(access, &fields.operands);
        let basis = (self.basis_of(address) | self.basis_of(base)).without(Basis::WIDENED);
        let reach = self.wave.reach(access, fields);
        let mut touch = self.footprint.touch(access, &reach, self.start.hardware);
        touch.returns |= !result.is_empty();
        touch.is_coherent = fields.traits.is_coherent;
        let stored = data
            .iter()
            .flat_map(Operand::registers)
            .map(|register| self.bases[register]);
        self.memory.storing = [Basis::DATA | Basis::LANE_DATA; 4];
        self.memory
            .storing
            .iter_mut()
            .zip(stored)
            .for_each(|(word, basis)| *word = basis);

        // In scratch each lane has its own data. Elsewhere that takes its own address.
        let differs = touch.space == Space::Scratch || basis.has(Basis::LANE | Basis::LANE_DATA);
        let loaded = if touch.space == Space::Global {
            basis.after_load(self.events.len())
        } else {
            basis
        };
        let of_data = |held: Basis| match held.has(Basis::DATA) {
            true if differs => loaded | held | Basis::LANE_DATA,
            true => loaded | held,
            false => basis | held,
        };
        if access.direction == Direction::Atomic {
            // A swap succeeds at once: memory holds what it is compared with.
            let wanted = match (access.unit, data) {
                (Unit::Lds, [first, second]) => {
                    if fields.traits.compares_second {
                        *second
                    } else {
                        *first
                    }
                }
                (_, [both]) if access.swaps => both.upper_half(),
                _ => Operand::constant(0),
            };
            for (result, lane) in result
                .iter()
                .flat_map(|result| lanes(reach.lanes).map(move |lane| (result, lane)))
            {
                let result = Operand {
                    words: access.bytes / 4,
                    ..*result
                };
                self.wave
                    .set_value(&result, lane, self.wave.value(&wanted, lane));
            }
            self.set_basis(result, of_data(Basis::DATA));
            return Effect {
                flow: Next::Following,
                basis,
                steers: false,
                touch: Some(touch.into()),
            };
        }
        if touch.space != Space::Global || access.direction == Direction::Load {
            // This memory never refuses.
            let _ = self
                .wave
                .transfer(access, None, fields, &reach, &mut self.memory);
        }
        let words = access.bytes.div_ceil(4);
        for (register, word) in result.iter().flat_map(Operand::registers).zip(0..) {
            let further = if word < words {
                4 * word as u64
            } else {
                reach
                    .second
                    .unwrap_or(0)
                    .wrapping_add(4 * (word - words) as u64)
            };
            let held = self
                .memory
                .basis(touch.space, touch.first.wrapping_add(further));
            self.bases[register] = if touch.space == Space::Scratch && touch.is_uniform {
                held
            } else {
                of_data(held)
            };
        }
        self.note_written(result);
        Effect {
            flow: Next::Following,
            basis,
            steers: false,
            touch: Some(touch.into()),
        }
    }

    fn make_unknown(&mut self, results: &[Operand]) {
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

    fn basis_of(&self, operands: &[Operand]) -> Basis {
        operands
            .iter()
            .flat_map(Operand::registers)
            .map(|register| self.bases[register])
            .collect()
    }

    fn set_basis(&mut self, results: &[Operand], basis: Basis) {
        results
            .iter()
            .for_each(|result| self.bases[result.registers()].fill(basis));
        self.note_written(results);
    }

    fn note_written(&mut self, results: &[Operand]) {
        for result in results {
            if let Place::Vector(first) = result.place {
                let used = &mut self.used[first / FILE];
                *used = (first % FILE + result.words).max(*used);
            }
        }
    }
}

fn equality() -> Comparison {
    Comparison::named("eq_u32").expect("that is a comparison")
}
