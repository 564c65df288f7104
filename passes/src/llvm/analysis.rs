//! LLVM's analyses. They are cached: after an edit, call [`Function::forget_analyses`].

use std::iter::successors;

use amdgpu::message::Location;

use super::shim::{self, Effects, IntegerFacts};
use super::{Block, Function, Op, Value};

/// What a load reads: a constant number of bytes from a base.
#[derive(Clone, Copy)]
pub struct MemoryPlace {
    pub base: Value,
    pub offset: i64,
    /// As for constants, and what a `const` pointer with `restrict` points to.
    pub is_never_written: bool,
}

impl Value {
    pub fn effects(self) -> Effects {
        // SAFETY: any live instruction will do.
        unsafe { shim::wavefit_effects(self.instruction()) }
    }

    pub fn touches_memory(self) -> bool {
        let effects = self.effects();
        effects.reads_memory || effects.writes_memory
    }
}

impl Function {
    pub fn forget_analyses(&self) {
        // SAFETY: the host outlives `self`.
        unsafe { shim::wavefit_forget_analyses(self.host) }
    }

    /// What holds for `integer` whenever `at` runs. Nothing is known of one wider than 64 bits.
    pub fn facts(&self, integer: Value, at: Value) -> Option<IntegerFacts> {
        integer.ty().integer_bits().filter(|&bits| bits <= 64)?;
        // SAFETY: the integer fits the result.
        Some(unsafe { shim::wavefit_integer_facts(self.host, integer.raw(), at.instruction()) })
    }

    /// The constant that an instruction gives for these constant operands, if LLVM can tell.
    pub fn fold(&self, instruction: Value, operands: &[Value]) -> Option<Value> {
        assert!(!instruction.is_phi() && operands.iter().all(|operand| operand.is_constant()));
        assert!(
            instruction
                .operands()
                .map(Value::ty)
                .eq(operands.iter().map(|it| it.ty()))
        );
        let raw = Vec::from_iter(operands.iter().map(|operand| operand.raw()));
        // SAFETY: they are constants, of the types of its operands.
        let folded =
            unsafe { shim::wavefit_fold(instruction.instruction(), shim::Slice::of(&raw)) };
        (!folded.is_null()).then(|| Value::new(folded))
    }

    /// Whether the lanes of a wave may hold different values.
    pub fn is_divergent(&self, value: Value) -> bool {
        // SAFETY: any live value will do.
        unsafe { shim::wavefit_is_divergent(self.host, value.raw()) }
    }

    pub fn is_divergent_operand(&self, user: Value, position: u32) -> bool {
        assert!(position < user.instruction().get_num_operands());
        // SAFETY: the operand exists.
        unsafe { shim::wavefit_is_divergent_use(self.host, user.instruction(), position) }
    }

    /// Whether `earlier` has run whenever `later` runs. Nothing dominates itself.
    pub fn dominates(&self, earlier: Value, later: Value) -> bool {
        // SAFETY: both are live instructions.
        unsafe { shim::wavefit_dominates(self.host, earlier.instruction(), later.instruction()) }
    }

    pub fn block_dominates(&self, earlier: Block, later: Block) -> bool {
        // SAFETY: both are live blocks.
        unsafe { shim::wavefit_block_dominates(self.host, earlier.get(), later.get()) }
    }

    /// Whether every path from `earlier` to an exit leads through `later`.
    pub fn post_dominates(&self, later: Block, earlier: Block) -> bool {
        // SAFETY: both are live blocks.
        unsafe { shim::wavefit_post_dominates(self.host, later.get(), earlier.get()) }
    }

    /// The headers of the loops around a block, innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Block> {
        let header = |block: Block, outer| {
            // SAFETY: any live block will do.
            unsafe { shim::wavefit_loop_header(self.host, block.get(), outer) }.map(Block::of)
        };
        successors(header(block, false), move |&inner| header(inner, true))
    }

    fn checked_header(&self, header: Block) -> shim::Block {
        assert!(self.loops_around(header).next() == Some(header));
        header.get()
    }

    pub fn loop_location(&self, header: Block) -> Option<Location> {
        // SAFETY: the block heads a loop.
        unsafe { shim::wavefit_loop_place(self.host, self.checked_header(header)) }.whole()
    }

    /// The most times that the loop with this header can run, if that is known.
    pub fn max_trips(&self, header: Block) -> Option<u32> {
        // SAFETY: the block heads a loop.
        let trips = unsafe { shim::wavefit_max_trips(self.host, self.checked_header(header)) };
        (trips > 0).then_some(trips)
    }

    /// Whether the block is a whole loop that is not unrolled already, and has no pragma on unrolling.
    pub fn may_unroll(&self, header: Block) -> bool {
        self.loops_around(header).next() == Some(header)
            // SAFETY: the block heads a loop.
            && unsafe { shim::wavefit_may_unroll(self.host, header.get()) }
    }

    /// Unrolls the loops with these headers. Every earlier handle expires.
    pub fn unroll(&self, headers: &[Block], count: u32) {
        let headers = Vec::from_iter(headers.iter().map(|&it| self.checked_header(it)));
        if !headers.is_empty() {
            super::expire_all();
            // SAFETY: each block heads a loop, and no handle to what this frees is left.
            unsafe { shim::wavefit_unroll(self.host, shim::Slice::of(&headers), count) };
        }
    }

    /// Does what `#pragma unroll` does.
    pub fn ask_to_unroll(&self, header: Block) {
        // SAFETY: the block heads a loop.
        unsafe { shim::wavefit_ask_to_unroll(self.host, self.checked_header(header)) }
    }

    /// The instructions that llc will sink, each with its new block. Users come before operands.
    pub fn sinking(&self) -> Vec<(Value, Block)> {
        // SAFETY: the host is live for as long as the function is.
        let mut list = Vec::with_capacity(unsafe { shim::wavefit_instruction_count(self.host) });
        // SAFETY: the shim writes at most one item for each instruction, and says how many.
        unsafe {
            let count = shim::wavefit_sinking(self.host, list.as_mut_ptr());
            list.set_len(count);
        }
        let wrap = |shim::Motion(what, to)| (Value::new(what), Block::of(to));
        list.into_iter().map(wrap).collect()
    }

    /// Those of `allocas` that llc would turn into vectors by itself, if there were no others.
    pub fn vectorised_by_llc(&self, allocas: &[Value]) -> Vec<Value> {
        assert!(allocas.iter().all(|alloca| alloca.is_alloca()));
        let raw = Vec::from_iter(allocas.iter().map(|alloca| alloca.raw()));
        let mut taken = vec![false; raw.len()];
        // SAFETY: they are live allocas, and there is room for an answer to each.
        unsafe {
            shim::wavefit_llc_vectorises(self.host, shim::Slice::of(&raw), taken.as_mut_ptr());
        }
        let answers = allocas.iter().zip(taken);
        Vec::from_iter(answers.filter_map(|(&alloca, is_taken)| is_taken.then_some(alloca)))
    }

    pub fn place_of(&self, load: Value) -> MemoryPlace {
        assert!(matches!(load.op(), Op::Load(_)));
        // SAFETY: it is a load.
        let shim::Read(base, offset, is_never_written) =
            unsafe { shim::wavefit_read(self.host, load.instruction()) };
        MemoryPlace {
            base: Value::new(base),
            offset,
            is_never_written,
        }
    }

    /// How many bytes from `pointer` on are known to lie in one object.
    pub fn dereferenceable_bytes(&self, pointer: Value) -> u64 {
        assert!(pointer.ty().address_space().is_some());
        // SAFETY: it is a pointer.
        unsafe { shim::wavefit_dereferenceable_bytes(self.host, pointer.raw()) }
    }
}
