//! What a kernel's code does with each word of its arguments. Only OpenCL and debug info record their types.
//!
//! The code is read from top to bottom and its branches are ignored, which is enough for how compilers lay it out.

use std::collections::BTreeMap;

use isa::access::Unit;
use isa::instruction::Growth;
use isa::metadata::{ARGUMENTS_INPUT, Inputs};
use isa::operand::{Operand, Place};
use rustc_hash::FxHashMap;

use super::execute::comparison;
use super::program::{Program, Step};
use crate::access::Parts;
use crate::executable::{Executable, Semantics};

/// A register is followed while it is the sum of no more words than this.
const MOST_TERMS: usize = 4;
const MOST_CASES: u64 = 16;

#[derive(Clone, Copy, Default)]
pub struct Use {
    pub as_float: bool,
    pub as_integer: bool,
    /// As the upper half of an integer of 64 bits, and as that of an address.
    pub as_upper_half: bool,
    pub as_pointer: bool,
    is_tested_for_a_case: bool,
    has_other_use: bool,
}

impl Use {
    /// Whether it only chooses among a few cases, as a flag or an enum does.
    pub fn is_choice(self) -> bool {
        self.is_tested_for_a_case && !self.has_other_use
    }
}

#[derive(Clone, Default)]
struct Held {
    /// Of the words that it is a sum of.
    offsets: Vec<usize>,
    is_changed: bool,
}

#[derive(Default)]
struct Reader {
    held: FxHashMap<usize, Held>,
    /// The first register of the pointer to the arguments.
    pointer: Option<usize>,
    uses: BTreeMap<usize, Use>,
}

/// By the offset of each word that is used.
pub fn of(program: &Program, inputs: &Inputs) -> BTreeMap<usize, Use> {
    let mut reader = Reader {
        pointer: inputs.sgpr_of(ARGUMENTS_INPUT),
        held: inputs
            .preloaded()
            .map(|(register, offset)| (register, Held::word(offset)))
            .collect(),
        ..Reader::default()
    };
    for site in 0..program.functions[0].0.instructions.len() {
        let instruction = program.sites[site].instruction;
        for (step, half) in program.steps(site).iter().zip(instruction.halves()) {
            match step {
                Step::Known(known) => reader.read(known, half.written_operands(), half.is_copy()),
                Step::Unknown { results, .. } => reader.write(results, |_| None),
            }
        }
    }
    reader.uses
}

impl Held {
    fn word(offset: usize) -> Held {
        Held {
            offsets: vec![offset],
            is_changed: false,
        }
    }
}

impl Reader {
    fn read(&mut self, instruction: &Executable, written: usize, is_copy: bool) {
        let (fields, traits) = (&instruction.fields, &instruction.fields.traits);
        if let Semantics::Access(access, _) = instruction.semantics {
            let parts = Parts::of(access, &fields.operands);
            for address in parts
                .address
                .iter()
                .chain(parts.base)
                .filter(|operand| operand.words > 1)
            {
                let upper = self.held.get(&(address.registers().start + 1));
                for &offset in upper.iter().flat_map(|held| &held.offsets) {
                    self.uses.entry(offset).or_default().as_pointer = true;
                }
            }
            let from = parts
                .address
                .first()
                .map(|address| address.registers().start);
            let offset = match parts.base.first().map(|operand| operand.place) {
                Some(Place::Constant(offset))
                    if access.unit == Unit::Scalar && from == self.pointer =>
                {
                    usize::try_from(offset)
                        .ok()
                        .filter(|&offset| offset < 1 << 20)
                }
                _ => None,
            };
            return self.write(parts.result, |word| Some(Held::word(offset? + 4 * word)));
        }
        let (results, sources) = fields.operands.split_at(written.min(fields.operands.len()));
        let takes_carry = traits.reads_scc && traits.takes_integers;
        let is_case = |operand: &Operand| matches!(operand.place, Place::Constant(..=MOST_CASES));
        let case_test =
            comparison(instruction).filter(|test| !test.is_float && sources.iter().any(is_case));
        for source in sources {
            for (register, word) in source.registers().zip(0..) {
                if let Some(held) = self.held.get(&register).filter(|held| !held.is_changed) {
                    let own = self.uses.entry(held.offsets[0]).or_default();
                    own.as_float |= traits.float_bits.is_some();
                    own.as_integer |= traits.takes_integers;
                    own.is_tested_for_a_case |= case_test.is_some_and(|test| test.is_equality());
                    own.has_other_use |= case_test.is_none() && !is_copy;
                    let is_integer = traits.takes_integers || traits.growth == Growth::Product;
                    own.as_upper_half |= word == 1 && is_integer || takes_carry;
                }
            }
        }
        let terms = match (traits.growth, sources) {
            (
                Growth::Product,
                [
                    _,
                    Operand {
                        place: Place::Constant(0),
                        ..
                    },
                    _,
                ],
            )
            | (Growth::Linear, _) => sources,
            (Growth::Product, [_, _, _]) => &sources[2..],
            _ if traits.is_bitwise => sources,
            _ => &[],
        };
        let sum = |word: usize| {
            let registers = terms.iter().filter_map(|term| term.registers().nth(word));
            let held = Vec::from_iter(registers.filter_map(|register| self.held.get(&register)));
            let offsets = Vec::from_iter(held.iter().flat_map(|held| held.offsets.iter().copied()));
            let is_changed = !is_copy || held.iter().any(|held| held.is_changed);
            (1..=MOST_TERMS).contains(&offsets.len()).then_some(Held {
                offsets,
                is_changed,
            })
        };
        let sums = [sum(0), sum(1)];
        let (first, carries) = results.split_at(results.len().min(1));
        self.write(first, |word| sums.get(word)?.clone());
        self.write(carries, |_| None);
    }

    fn write(&mut self, results: &[Operand], word: impl Fn(usize) -> Option<Held>) {
        for (register, at) in results.iter().flat_map(Operand::registers).zip(0..) {
            self.pointer.take_if(|&mut pointer| pointer == register);
            match word(at) {
                Some(held) => self.held.insert(register, held),
                None => self.held.remove(&register),
            };
        }
    }
}
