//! A function's instructions, each with what it does to registers and to the stack.

use super::access::StackAccess;
use super::effect::{self, Effect};
use crate::graph::{Block, Graph};
use crate::instruction::{Function, Instruction};

pub struct Step<'a> {
    pub instruction: &'a Instruction<'a>,
    pub effects: Vec<Effect>,
    pub access: Option<StackAccess>,
}

pub struct Steps<'a> {
    pub steps: Vec<Step<'a>>,
    pub blocks: Vec<Block>,
}

impl<'a> Steps<'a> {
    /// `descriptor` is the first SGPR of the buffer that is scratch, if a buffer is.
    pub fn new(function: &'a Function<'a>, descriptor: Option<u32>) -> Self {
        let step = |(at, instruction): (usize, _)| Step {
            instruction,
            effects: effect::effects(instruction, function.instructions.get(at + 1)),
            access: StackAccess::of(instruction, descriptor),
        };
        Steps {
            steps: function.instructions.iter().enumerate().map(step).collect(),
            blocks: Graph::of(function).blocks,
        }
    }
}
