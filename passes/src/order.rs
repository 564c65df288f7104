//! Program order: the instructions that can run, numbered in reverse post-order.

use foldhash::HashMap;

use crate::llvm::Value;

pub struct Order {
    pub instructions: Vec<Value>,
    positions: HashMap<Value, usize>,
}

impl Order {
    pub fn new(instructions: Vec<Value>) -> Self {
        let positions = instructions.iter().copied().zip(0..).collect();
        Self {
            instructions,
            positions,
        }
    }

    /// Absent for what is not an instruction, or is in an unreachable block.
    pub fn position(&self, value: Value) -> Option<usize> {
        self.positions.get(&value).copied()
    }
}
