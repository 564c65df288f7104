//! Follows stack addresses through registers, over every path of a function.
//!
//! ```text
//! v_lshrrev_b32 v1, 6, s33       ; v1 = fp
//! v_add_u32 v1, 0x1a4, v1        ; v1 = fp+420
//! v_add_u32 v1, v0, v1           ; v1 = fp+420 and a run-time index
//! ```
//!
//! An instruction that isn't understood makes what it writes unknown.

use std::collections::{BTreeMap, BTreeSet};

use super::access::{Encoding, StackAccess};
use super::effect::{BP, FP, Formula, Operator, SP};
use super::map::Base;
use super::steps::{Step, Steps};
use super::value::{self, Anchor, Value};
use crate::instruction::MaskChange;
use crate::operand::{FIRST_VGPR, Register};

#[derive(Clone, Copy)]
pub struct Convention {
    pub kernel: bool,
    /// A kernel that neither calls nor allocates at run time may use `s32` for anything.
    pub has_stack_pointer: bool,
    /// How many bits the pointers are shifted left.
    pub scale: u32,
}

#[derive(Default)]
pub struct Trace {
    /// The address, per lane, of each step that accesses the stack. Absent if nothing is known.
    pub addresses: BTreeMap<usize, Value>,
    /// The flat accesses whose pointer is known to lead into scratch.
    pub flat_accesses: BTreeSet<usize>,
    /// The steps that put an address based on sp, fp or bp in another register.
    pub address_makers: BTreeSet<usize>,
    /// Every value that sp, fp and bp are given.
    pub anchors: BTreeSet<Anchor>,
}

#[derive(Clone, Default, PartialEq)]
struct State {
    values: BTreeMap<Register, Value>,
    /// Whether some of the function's lanes may be switched off.
    narrowed: bool,
    /// Vector registers that were written for only some lanes.
    partial: BTreeSet<Register>,
    /// Whether all lanes are on for a moment, to save or restore a register.
    whole_wave: bool,
    /// Whether vector operands are offset by an index register.
    relative: bool,
}

pub fn trace(code: &Steps, convention: Convention) -> Trace {
    let mut entry = State::default();
    if !convention.kernel {
        let anchor = Anchor {
            base: Base::Sp,
            set_at: None,
            position: Some(0),
            realigned: false,
        };
        entry
            .values
            .insert(SP, Value::anchored(anchor, convention.scale));
    }
    let mut states = vec![None; code.blocks.len()];
    states[0] = Some(entry);
    let run = |block: usize, mut state: State, trace: &mut Trace| {
        for at in code.blocks[block].instructions.clone() {
            state.step(at, &code.steps[at], convention, trace);
        }
        state
    };
    let mut waiting = BTreeSet::from([0]);
    while let Some(block) = waiting.pop_first() {
        let after = run(
            block,
            states[block].clone().unwrap_or_default(),
            &mut Trace::default(),
        );
        for &next in &code.blocks[block].successors {
            let start = code.blocks[next].instructions.start;
            let joined = states[next]
                .as_ref()
                .map_or(after.clone(), |known| known.join(&after, start, convention));
            if states[next].as_ref() != Some(&joined) {
                states[next] = Some(joined);
                waiting.insert(next);
            }
        }
    }
    let mut trace = Trace::default();
    for (block, state) in states.into_iter().enumerate() {
        run(block, state.unwrap_or_default(), &mut trace);
    }
    trace
}

impl State {
    fn join(&self, other: &State, at: usize, convention: Convention) -> State {
        let both = |(register, value): (&Register, &Value)| {
            Some((*register, value.join(*other.values.get(register)?)?))
        };
        let mut values: BTreeMap<_, _> = self.values.iter().filter_map(both).collect();
        if convention.has_stack_pointer && !values.contains_key(&SP) {
            let anchor = Anchor {
                base: Base::Sp,
                set_at: Some(at),
                position: None,
                realigned: false,
            };
            values.insert(SP, Value::anchored(anchor, convention.scale));
        }
        State {
            values,
            narrowed: self.narrowed || other.narrowed,
            partial: &self.partial | &other.partial,
            whole_wave: self.whole_wave && other.whole_wave,
            relative: self.relative || other.relative,
        }
    }

    fn evaluate(&self, formula: &Formula) -> Option<Value> {
        match formula {
            Formula::Register(register) => self.values.get(register).copied(),
            Formula::Constant(constant) => Some(Value::constant(*constant)),
            Formula::PrivateAperture => Some(Value::APERTURE),
            Formula::Unknown => None,
            Formula::Binary(operator, left, right) => {
                value::apply(*operator, self.evaluate(left), self.evaluate(right))
            }
        }
    }

    fn address(&self, access: &StackAccess, convention: Convention) -> Option<Value> {
        let scale = if access.encoding == Encoding::Mubuf {
            convention.scale
        } else {
            0
        };
        let part = |formula, scale| self.evaluate(formula)?.per_lane(scale);
        let registers = value::apply(
            Operator::Add,
            part(&access.vector, 0),
            part(&access.scalar, scale),
        );
        value::apply(
            Operator::Add,
            registers,
            Some(Value::constant(access.immediate.try_into().ok()?)),
        )
    }

    fn step(&mut self, at: usize, step: &Step, convention: Convention, trace: &mut Trace) {
        let address = step
            .access
            .as_ref()
            .and_then(|access| self.address(access, convention));
        trace.addresses.extend(address.map(|address| (at, address)));

        if let Some(Encoding::Flat { high }) = step.access.as_ref().map(|access| access.encoding)
            && self.values.get(&high) == Some(&Value::APERTURE)
        {
            trace.flat_accesses.insert(at);
        }

        let mut results = Vec::new();
        for effect in &step.effects {
            let (Some(formula), Some(&target)) = (&effect.formula, effect.writes.first()) else {
                continue;
            };
            let result = self.evaluate(formula);
            match self.new_anchor(at, target, formula, result, convention) {
                Some(anchor) => {
                    trace.anchors.insert(anchor);
                    results.push((target, Value::anchored(anchor, convention.scale)));
                }
                None => {
                    if result.is_some_and(|result| result.anchor.is_some()) {
                        trace.address_makers.insert(at);
                    }
                    results.extend(result.map(|result| (target, result)));
                }
            }
        }
        for register in step.effects.iter().flat_map(|effect| &effect.writes) {
            self.values.remove(register);
            self.partial.remove(register);
        }
        for (register, value) in results {
            self.values.insert(register, value);
            if self.narrowed && register >= FIRST_VGPR {
                self.partial.insert(register);
            }
        }
        self.follow_side_effects(step);
    }

    /// The pointer that an instruction sets up, as opposed to borrowing its register for a sum.
    fn new_anchor(
        &self,
        at: usize,
        target: Register,
        formula: &Formula,
        result: Option<Value>,
        convention: Convention,
    ) -> Option<Anchor> {
        let anchor_in = |register| self.values.get(&register)?.anchor;
        let frame_pointer = anchor_in(FP).filter(|anchor| anchor.base == Base::Fp);
        let source = result.and_then(|result| result.anchor);
        let from_sp = source.is_some_and(|source| source.base == Base::Sp);
        let position = result.filter(|result| !result.indexed).and_then(|result| {
            let start = source.map_or(convention.kernel.then_some(0), |source| source.position);
            start?.checked_add(result.per_lane(convention.scale)?.offset)
        });
        let anchor = |base| Anchor {
            base,
            set_at: Some(at),
            position,
            realigned: false,
        };
        match (target, formula) {
            (SP, _) if convention.kernel => convention.has_stack_pointer.then(|| anchor(Base::Sp)),
            (SP, _) if frame_pointer.is_some() || source.is_none() => Some(anchor(Base::Sp)),
            _ if convention.kernel => None,
            (FP, Formula::Binary(Operator::And | Operator::AndNot, ..))
                if frame_pointer.is_some() && result.is_none() =>
            {
                Some(Anchor {
                    position: Some(0),
                    realigned: true,
                    ..anchor(Base::Fp)
                })
            }
            (FP, _) if from_sp => Some(anchor(Base::Fp)),
            (BP, _) if from_sp && position == Some(0) && frame_pointer?.realigned => {
                Some(anchor(Base::Bp))
            }
            _ => None,
        }
    }

    fn follow_side_effects(&mut self, step: &Step) {
        let instruction = step.instruction;
        if instruction.is_call() {
            // Results come back in these. Other registers are either kept or not read again.
            self.values
                .retain(|register, _| !(0..SP).contains(&(register % FIRST_VGPR)));
        }
        self.relative = instruction
            .index_mode()
            .map_or(self.relative, |mode| !mode.is_empty());
        if self.relative || instruction.indexes().1 {
            let file = if instruction.writes().any(|written| written < FIRST_VGPR) && !self.relative
            {
                0..FIRST_VGPR
            } else {
                FIRST_VGPR..Register::MAX
            };
            self.values
                .retain(|register, _| !file.contains(register) || (SP..=BP).contains(register));
        }

        let Some(change) = instruction.mask_change() else {
            return;
        };
        if self.whole_wave || change == (MaskChange::AllOn { saves: true }) {
            self.whole_wave = matches!(change, MaskChange::AllOn { .. });
        } else {
            if change != MaskChange::Narrows {
                // Lanes that come back on have missed the writes made without them.
                for register in std::mem::take(&mut self.partial) {
                    self.values.remove(&register);
                }
            }
            self.narrowed = true;
        }
    }
}
