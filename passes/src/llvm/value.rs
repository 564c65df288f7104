//! Values and blocks.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};
use llvm_sys::{LLVMGEPFlagInBounds, LLVMGEPFlagNUSW};

use super::Type;
use super::shim::{self, Text};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Value(pub(super) LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Block(pub(super) LLVMBasicBlockRef);

/// A variable in the debug info.
pub struct SourceVariable {
    pub name: String,

    pub bytes: u64,
}

impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut size = 0;
        let data = ffi!(LLVMGetValueName2(self.0, &mut size)).cast();
        Text::of(ffi!(std::slice::from_raw_parts::<u8>(data, size))).read()
    }

    pub fn demangled_name(self) -> String {
        shim::take_message(ffi!(shim::wavefit_demangle(Text::of(&self.name()))))
    }

    pub fn source_variable(self) -> Option<SourceVariable> {
        let (mut name, mut bits) = (Text::of(""), 0);
        ffi!(shim::wavefit_source_variable(self.0, &mut name, &mut bits)).then(|| SourceVariable {
            name: name.read(),
            bytes: bits / 8,
        })
    }

    /// The name of the one aggregate of this size that is in scope at this instruction.
    pub fn variable_in_scope(self, bytes: i64) -> Option<String> {
        let name = ffi!(shim::wavefit_variable_in_scope(self.0, bytes as u64));
        name.non_empty()
    }

    /// An integer constant of at most 64 bits, sign-extended.
    pub fn as_signed(self) -> Option<i64> {
        let is_integer = !ffi!(LLVMIsAConstantInt(self.0)).is_null();
        (is_integer && self.ty().integer_bits()? <= 64)
            .then(|| ffi!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// An integer constant of at most 64 bits, zero-extended.
    pub fn as_unsigned(self) -> Option<u64> {
        self.as_signed()
            .map(|_| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.0)) != 0
    }

    /// Whether this is the constant `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        ffi!(LLVMIsUndef(self.0)) != 0
    }

    /// Whether two uses might see different values.
    pub fn may_be_undef(self) -> bool {
        ffi!(shim::wavefit_may_be_undef(self.0))
    }

    pub fn is_instruction(self) -> bool {
        !ffi!(LLVMIsAInstruction(self.0)).is_null()
    }

    /// One lane of a constant vector.
    pub fn constant_lane(self, lane: u32) -> Option<Value> {
        self.is_constant()
            .then(|| Value::new(ffi!(LLVMGetAggregateElement(self.0, lane))))?
    }

    pub fn operand(self, position: u32) -> Value {
        assert!(position < self.operand_count());
        Value(ffi!(LLVMGetOperand(self.0, position)))
    }

    fn operand_count(self) -> u32 {
        ffi!(LLVMGetNumOperands(self.0)) as u32
    }

    /// The operands of an instruction or constant expression.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |position| self.operand(position))
    }

    /// The users of an instruction or argument, once for each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        let present = |raw: llvm_sys::prelude::LLVMUseRef| (!raw.is_null()).then_some(raw);
        successors(present(ffi!(LLVMGetFirstUse(self.0))), move |&current| {
            present(ffi!(LLVMGetNextUse(current)))
        })
        .map(|current| Value(ffi!(LLVMGetUser(current))))
    }

    pub fn block(self) -> Block {
        assert!(self.is_instruction());
        Block(ffi!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Value> {
        Value::new(ffi!(LLVMGetNextInstruction(self.0)))
    }

    /// Whether the next instruction or block is certain to run after this instruction.
    pub fn always_continues(self) -> bool {
        ffi!(shim::wavefit_always_continues(self.0))
    }

    /// Whether the instruction's result depends on its operands alone, so that it can be moved.
    pub fn only_computes(self) -> bool {
        ffi!(shim::wavefit_only_computes(self.0))
    }

    /// The type of a global variable's contents.
    pub fn global_type(self) -> Option<Type> {
        Value::new(ffi!(LLVMIsAGlobalVariable(self.0)))
            .map(|_| Type(ffi!(LLVMGlobalGetValueType(self.0))))
    }

    pub fn is_constant_expression(self) -> bool {
        !ffi!(LLVMIsAConstantExpr(self.0)).is_null()
    }

    pub fn set_operand(self, position: u32, value: Value) {
        assert!(self.operand(position).ty() == value.ty());
        ffi!(LLVMSetOperand(self.0, position, value.0));
    }

    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    pub fn mark_inbounds(self) {
        let flags = ffi!(LLVMGEPGetNoWrapFlags(self.0)) | LLVMGEPFlagInBounds | LLVMGEPFlagNUSW;
        ffi!(LLVMGEPSetNoWrapFlags(self.0, flags));
    }

    pub fn move_before(self, other: Value) {
        ffi!(shim::wavefit_move_before(self.0, other.0));
    }

    pub fn replace_with(self, new: Value) {
        assert!(self.ty() == new.ty());
        ffi!(LLVMReplaceAllUsesWith(self.0, new.0));
    }

    /// Erases an instruction. What still uses it gets poison.
    pub fn erase(self) {
        if self.users().next().is_some() {
            self.replace_with(self.ty().poison());
        }
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Erases an unused instruction, and the operands that only it used.
    pub fn erase_if_dead(self) {
        ffi!(shim::wavefit_erase_if_dead(self.0));
    }

    /// Drops the debug records of an alloca that is about to go.
    pub fn forget_variable(self) {
        ffi!(shim::wavefit_forget_variable(self.0));
    }
}

impl Block {
    pub fn first(self) -> Value {
        Value(ffi!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn terminator(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(Some(self.first()), |current| current.next())
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        let terminator = self.terminator().0;
        (0..ffi!(LLVMGetNumSuccessors(terminator)))
            .map(move |position| Block(ffi!(LLVMGetSuccessor(terminator, position))))
    }
}
