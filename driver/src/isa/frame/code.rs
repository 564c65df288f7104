//! A function as basic blocks of decoded instructions.

use std::collections::HashMap;
use std::ops::Range;

use super::access::StackAccess;
use super::decode::{self, Effect};
use crate::isa::assembly::{Function, Instruction, Statement};

pub struct Step<'a> {
    pub instruction: &'a Instruction<'a>,
    pub effects: Vec<Effect>,
    pub access: Option<StackAccess>,
}

pub struct Block {
    pub steps: Range<usize>,
    pub successors: Vec<usize>,
}

pub struct Code<'a> {
    pub steps: Vec<Step<'a>>,
    pub blocks: Vec<Block>,
}

impl<'a> Code<'a> {
    /// `descriptor` is the first SGPR of the buffer that is scratch, if a buffer is.
    pub fn new(function: &'a Function<'a>, descriptor: Option<u32>) -> Self {
        let instructions: Vec<_> = function.instructions().collect();
        let step = |(at, &instruction): (usize, _)| Step {
            instruction,
            effects: decode::effects(instruction, instructions.get(at + 1).copied()),
            access: StackAccess::of(instruction, descriptor),
        };
        let steps = instructions.iter().enumerate().map(step).collect();

        let mut starts = vec![0];
        let mut labels = HashMap::new();
        let mut count = 0;
        for statement in &function.body {
            let ends_block = match statement {
                // The label inside a long branch is no target.
                Statement::Label(label) => !label.starts_with(".Lpost_"),
                Statement::Instruction(instruction) => {
                    count += 1;
                    instruction.mnemonic.starts_with("s_cbranch")
                        || never_falls_through(instruction)
                }
            };
            if ends_block && starts.last() != Some(&count) {
                starts.push(count);
            }
            if let Statement::Label(label) = statement {
                labels.insert(*label, starts.len() - 1);
            }
        }
        let block = |at: usize| {
            let steps = starts[at]..starts.get(at + 1).copied().unwrap_or(count);
            let body = &instructions[steps.clone()];
            let targets = body
                .iter()
                .filter_map(|instruction| labels.get(target(instruction)?));
            let mut successors: Vec<_> = targets.copied().collect();
            if at + 1 < starts.len() && !body.last().is_some_and(|last| never_falls_through(last)) {
                successors.push(at + 1);
            }
            Block { steps, successors }
        };
        Code {
            steps,
            blocks: (0..starts.len()).map(block).collect(),
        }
    }
}

fn never_falls_through(instruction: &Instruction) -> bool {
    let ends = ["s_branch", "s_endpgm", "s_setpc", "s_set_pc", "s_add_pc"];
    ends.iter()
        .any(|start| instruction.mnemonic.starts_with(start))
}

/// The label of a branch, or of the arithmetic that prepares a long one.
fn target<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    let last = instruction.operands().last()?;
    if instruction.mnemonic.contains("branch") {
        return Some(last);
    }
    Some(last.split_once("-.Lpost_")?.0.trim_start_matches('('))
}
