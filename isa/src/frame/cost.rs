//! Finds the instructions that do nothing but form stack addresses.

use std::collections::BTreeSet;

use super::effect::{Formula, Operator, SP};
use super::steps::Steps;
use super::trace::{Convention, Trace};
use crate::operand::Register;

/// The registers whose present values are still to be used.
#[derive(Clone, Default, PartialEq)]
struct Needs {
    for_addresses: BTreeSet<Register>,
    otherwise: BTreeSet<Register>,
}

/// The steps that compute from sp, fp or bp, and the arithmetic whose only use is an address.
pub fn address_steps(code: &Steps, trace: &Trace, convention: Convention) -> BTreeSet<usize> {
    let mut needs = vec![Needs::default(); code.blocks.len()];
    loop {
        let mut found = BTreeSet::new();
        let mut changed = false;
        for (number, block) in code.blocks.iter().enumerate().rev() {
            let mut live = Needs::default();
            for &next in &block.successors {
                live.for_addresses.extend(&needs[next].for_addresses);
                live.otherwise.extend(&needs[next].otherwise);
            }
            for at in block.instructions.clone().rev() {
                if live.step_back(code, at, trace, convention) {
                    found.insert(at);
                }
            }
            changed |= needs[number] != live;
            needs[number] = live;
        }
        if !changed {
            return found;
        }
    }
}

impl Needs {
    /// Moves to before the step `at`, and says whether that step only forms an address.
    fn step_back(
        &mut self,
        code: &Steps,
        at: usize,
        trace: &Trace,
        convention: Convention,
    ) -> bool {
        let step = &code.steps[at];
        // Setting sp, fp or bp up is the cost of having a frame, not of an address in it.
        let sets_pointer = trace.anchors.iter().any(|anchor| anchor.set_at == Some(at));
        let from_pointer = trace.address_makers.contains(&at) && step.effects.len() == 1;
        let mut only_addresses = true;
        let mut read = Needs::default();
        for effect in &step.effects {
            let is_arithmetic =
                !sets_pointer && effect.formula.as_ref().is_some_and(moves_or_scales);
            let used =
                |set: &BTreeSet<Register>| effect.writes.iter().any(|target| set.contains(target));
            let for_address = is_arithmetic && (from_pointer || used(&self.for_addresses));
            let otherwise = !is_arithmetic || (!from_pointer && used(&self.otherwise));
            only_addresses &= for_address && !otherwise;
            match &step.access {
                Some(access) => {
                    read.for_addresses.extend(access.address_registers());
                    read.otherwise.extend(&access.data);
                }
                None => {
                    read.for_addresses
                        .extend(effect.reads.iter().filter(|_| for_address));
                    read.otherwise
                        .extend(effect.reads.iter().filter(|_| otherwise));
                }
            }
        }
        for target in step.effects.iter().flat_map(|effect| &effect.writes) {
            self.for_addresses.remove(target);
            self.otherwise.remove(target);
        }
        if convention.has_stack_pointer {
            read.for_addresses.remove(&SP);
        }
        self.for_addresses.extend(read.for_addresses);
        self.otherwise.extend(read.otherwise);
        only_addresses
    }
}

/// Masking an index is the program's own work.
fn moves_or_scales(formula: &Formula) -> bool {
    !matches!(formula, Formula::Binary(Operator::And, ..))
}
