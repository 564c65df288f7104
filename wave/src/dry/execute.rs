//! One instruction of a dry run: its effect, and what its results rest on.

use super::loops::Seen;
use super::program::{CODE, Program, Step};
use super::touch::Touch;
use super::{Basis, Runner};
use crate::decode::{Comparison, Condition, Instruction, Semantics};
use crate::operand::{EXEC, FILE, FIRST_VECTOR, Operand, Place, SCC, VCC};
use crate::scalar::Operation as Scalar;
use crate::vector::Operation as Vector;
use crate::{Access, Action, Flow, LANES, Space, Unit, lanes};

/// What arithmetic on unknown floats gives: just above zero, so that it passes most tests for work.
const UNKNOWN_RESULT: u64 = 1;

/// What an instruction did.
pub struct Effect {
    pub flow: Flow,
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
        let (Step::Known { instruction, .. }, [second]) = (first, rest) else {
            return self.execute_half(site, first);
        };
        // Both halves of a pair read before either writes.
        let Some(Place::Vector(number)) = instruction.operands.first().map(|each| each.place)
        else {
            return self.execute_half(site, first);
        };
        let own = |runner: &Self| {
            (
                runner.wave.vectors[number],
                runner.bases[FIRST_VECTOR + number],
            )
        };
        let before = own(self);
        let effect = self.execute_half(site, first);
        let after = own(self);
        (self.wave.vectors[number], self.bases[FIRST_VECTOR + number]) = before;
        self.execute_half(site, second);
        (self.wave.vectors[number], self.bases[FIRST_VECTOR + number]) = after;
        effect
    }

    fn execute_half(&mut self, site: usize, step: &Step) -> Effect {
        let mut effect = Effect {
            flow: Flow::Next,
            basis: Basis::default(),
            steers: false,
            touch: None,
        };
        let (instruction, counts, widens) = match step {
            Step::Known {
                instruction,
                counts,
                widens,
            } => (instruction, *counts, *widens),
            Step::Unknown { results, sources } => {
                effect.basis = self.basis_of(sources) | Basis::DATA;
                self.make_unknown(results);
                let differs = results
                    .iter()
                    .any(|each| matches!(each.place, Place::Vector(_)));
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
        let operands = &instruction.operands[..];
        let (results, first_source) = match instruction.semantics {
            Semantics::Access(access) => return self.access(access, instruction),
            Semantics::Vector(operation) => (operation.results(), operation.results()),
            Semantics::Scalar(Scalar::Plain(_) | Scalar::SaveExec(_))
            | Semantics::GetPc
            | Semantics::Call => (1, 1),
            Semantics::Scalar(Scalar::InPlace(_)) => (1, 0),
            _ => (0, 0),
        };
        let (results, sources) = (&operands[..results], &operands[first_source..]);
        effect.basis = self.basis_of(sources) | self.implied_basis(instruction);
        if widens {
            effect.basis |= Basis::WIDENED;
        }
        self.see_comparison(site, instruction, effect.basis);

        let is_arithmetic = matches!(
            instruction.semantics,
            Semantics::Vector(Vector::Plain(_) | Vector::Packed(..))
        );
        if is_arithmetic && instruction.float_bits.is_some() && effect.basis.has(Basis::LANE_DATA) {
            self.make_unknown(results);
        } else {
            let is_call = matches!(instruction.semantics, Semantics::Call);
            let following = if is_call {
                Program::address_of(site + 1)
            } else {
                CODE
            };
            effect.flow = self
                .wave
                .step(instruction, following, &mut self.memory)
                .unwrap_or(Flow::Trap);
        }
        if counts {
            let lanes = if matches!(results[0].place, Place::Vector(_)) {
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
    fn implied_basis(&self, instruction: &Instruction) -> Basis {
        match instruction.semantics {
            Semantics::Branch(Condition::Scc(_)) => self.bases[SCC],
            Semantics::Branch(Condition::Vcc(_)) => self.bases[VCC],
            Semantics::Branch(Condition::Exec(_)) => self.last_mask,
            Semantics::Scalar(_) if instruction.reads_scc => self.bases[SCC],
            Semantics::Vector(Vector::CountBelow(_)) => Basis::LANE,
            _ => Basis::default(),
        }
    }

    /// Notes what the results rest on. Returns whether the instruction steers.
    fn record(&mut self, instruction: &Instruction, results: &[Operand], mut basis: Basis) -> bool {
        let place_of = |at: usize| {
            let lane = self.wave.scalar(instruction.operands.get(2)?);
            Some((instruction.operands[at].registers().start, lane))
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
            Semantics::Scalar(_) if instruction.writes_scc => self.bases[SCC] = basis,
            _ => {}
        }
        if instruction.float_bits == Some(64) && results.first().is_some_and(|each| each.words == 1)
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
            || instruction.sets_exec
            || results
                .first()
                .is_some_and(|each| each.registers().start == EXEC);
        if masks {
            (self.last_mask, self.bases[EXEC], self.bases[EXEC + 1]) =
                (basis, Basis::default(), Basis::default());
        }
        masks || matches!(instruction.semantics, Semantics::Branch(_))
    }

    fn see_comparison(&mut self, site: usize, instruction: &Instruction, basis: Basis) {
        if !self.visits.last().is_some_and(|visit| visit.wants(site)) {
            return;
        }
        let side = |at: usize| self.wave.scalar(&instruction.operands[at]);
        let (test, lanes, sides) = match instruction.semantics {
            Semantics::Scalar(Scalar::Compare(test)) => {
                (test, 1, [0, 1].map(|at| [side(at); LANES]))
            }
            Semantics::Scalar(Scalar::CompareShort(test)) => (
                test,
                1,
                [side(0), crate::decode::extend(side(1), 16, test.signed)]
                    .map(|each| [each; LANES]),
            ),
            // A test of bits has no sides to follow, but its outcome shows a period.
            Semantics::Scalar(Scalar::Test(row)) => (
                equality(),
                1,
                [row(side(0), side(1), false).0, 0].map(|each| [each; LANES]),
            ),
            Semantics::Branch(Condition::Scc(_)) => (
                equality(),
                1,
                [self.wave.scc.into(), 0].map(|each| [each; LANES]),
            ),
            Semantics::Vector(operation @ Vector::Compare(test)) => {
                let [a, b, _] = self.wave.sources(operation, instruction);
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

    fn access(&mut self, access: Access, instruction: &Instruction) -> Effect {
        let [result, address, base, data] = access.operands(instruction);
        let basis = (self.basis_of(address) | self.basis_of(base)).without(Basis::WIDENED);
        let reach = self.wave.reach(access, instruction);
        let mut touch = self.footprint.touch(access, &reach, self.launch.hardware);
        touch.returns |= !result.is_empty();
        touch.is_coherent = instruction.is_coherent();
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
        let of_data = |own: Basis| match own.has(Basis::DATA) {
            true if differs => loaded | own | Basis::LANE_DATA,
            true => loaded | own,
            false => basis | own,
        };
        if let Action::Atomic(_) = access.action {
            // A swap succeeds at once: memory holds what it is compared with.
            let wanted = match (access.unit, data) {
                (Unit::Lds, [first, second]) => {
                    if instruction.compares_second {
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
                flow: Flow::Next,
                basis,
                steers: false,
                touch: Some(touch.into()),
            };
        }
        if touch.space != Space::Global || matches!(access.action, Action::Load) {
            // This memory never refuses.
            let _ = self
                .wave
                .transfer(access, instruction, &reach, &mut self.memory);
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
            let own = self
                .memory
                .basis(touch.space, touch.first.wrapping_add(further));
            self.bases[register] = if touch.space == Space::Scratch && touch.is_uniform {
                own
            } else {
                of_data(own)
            };
        }
        self.note_written(result);
        Effect {
            flow: Flow::Next,
            basis,
            steers: false,
            touch: Some(touch.into()),
        }
    }

    fn make_unknown(&mut self, results: &[Operand]) {
        for result in results {
            let active = if matches!(result.place, Place::Vector(_)) {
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
