//! LLVM's analyses. They are cached: after an edit, call [`Function::forget_analyses`].

use std::iter::successors;

use super::{Block, Function, Value, shim};

/// What is known of an integer, read as signed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IntegerFacts {
    pub min: i64,
    pub max: i64,
    pub zeros: u64,
    pub ones: u64,
}

impl Function {
    pub fn forget_analyses(&self) {
        ffi!(shim::wavefit_forget_analyses(self.host));
    }

    /// What holds for `integer` whenever `at` runs. Nothing is known of one wider than 64 bits.
    pub fn facts(&self, integer: Value, at: Value) -> Option<IntegerFacts> {
        (integer.ty().integer_bits()? <= 64)
            .then(|| ffi!(shim::wavefit_integer_facts(self.host, integer.0, at.0)))
    }

    /// Whether the lanes of a wave may hold different values.
    pub fn is_divergent(&self, value: Value) -> bool {
        ffi!(shim::wavefit_is_divergent(self.host, value.0))
    }

    pub fn is_divergent_operand(&self, user: Value, position: u32) -> bool {
        ffi!(shim::wavefit_is_divergent_use(self.host, user.0, position))
    }

    /// Whether `earlier` has run, or exists, whenever `later` runs. Nothing dominates itself.
    pub fn dominates(&self, earlier: Value, later: Value) -> bool {
        ffi!(shim::wavefit_dominates(self.host, earlier.0, later.0))
    }

    pub fn block_dominates(&self, earlier: Block, later: Block) -> bool {
        ffi!(shim::wavefit_block_dominates(self.host, earlier.0, later.0))
    }

    /// The headers of the loops around a block, innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Block> {
        let header = |block: Block, outer| {
            let header = ffi!(shim::wavefit_loop_header(self.host, block.0, outer));
            (!header.is_null()).then_some(Block(header))
        };
        successors(header(block, false), move |&inner| header(inner, true))
    }

    /// How many bytes from `pointer` on are known to lie in one object.
    pub fn dereferenceable_bytes(&self, pointer: Value) -> u64 {
        ffi!(shim::wavefit_dereferenceable_bytes(self.host, pointer.0))
    }
}
