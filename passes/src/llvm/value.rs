//! Values and blocks.

use std::iter::successors;
use std::ptr::NonNull;

use amdgpu::message::Location;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::LLVMUse;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};
use inkwell::values::*;

use super::handle::Handle;
use super::shim::{self, Text};
use super::{Op, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Value(Handle<LLVMValueRef>);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Block(Handle<BasicBlock<'static>>);

/// A variable in the debug info.
pub struct SourceVariable {
    pub name: String,
    pub bytes: u64,
}

/// To and from inkwell's types. A value of the wrong kind panics.
impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        assert!(!raw.is_null());
        Self(Handle::new(raw))
    }

    pub(super) fn of(value: impl AsValueRef) -> Self {
        Self::new(value.as_value_ref())
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.get()
    }

    /// Applies one of LLVM's `LLVMIsA` tests.
    pub(super) fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: they take any live value.
        !unsafe { test(self.raw()) }.is_null()
    }

    pub(super) fn instruction(self) -> InstructionValue<'static> {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction.
        unsafe { InstructionValue::new(self.raw()) }
    }

    pub(super) fn basic(self) -> BasicValueEnum<'static> {
        // SAFETY: the value is live, and inkwell checks its kind.
        unsafe { BasicValueEnum::new(self.raw()) }
    }

    pub(super) fn integer(self) -> IntValue<'static> {
        self.basic().into_int_value()
    }

    pub(super) fn pointer(self) -> PointerValue<'static> {
        self.basic().into_pointer_value()
    }

    pub(super) fn as_function(self) -> Option<FunctionValue<'static>> {
        // SAFETY: the value is live, and inkwell checks its kind.
        unsafe { FunctionValue::new(self.raw()) }
    }
}

impl Value {
    pub fn ty(self) -> Type {
        // SAFETY: every value has a type.
        Type::new(unsafe { LLVMTypeOf(self.raw()) })
    }

    pub fn name(self) -> String {
        self.with_name(str::to_owned)
    }

    pub(super) fn with_name<T>(self, read: impl FnOnce(&str) -> T) -> T {
        let mut size = 0;
        // SAFETY: LLVM gives that many bytes, which last while the name is read.
        let name: &[u8] = unsafe {
            let data = LLVMGetValueName2(self.raw(), &mut size);
            std::slice::from_raw_parts(data.cast(), size)
        };
        read(&String::from_utf8_lossy(name))
    }

    pub fn rename(self, name: &str) {
        self.basic().set_name(name);
    }

    pub fn demangled_name(self) -> String {
        super::host::demangled(&self.name())
    }

    /// An instruction as LLVM prints it.
    pub fn listing(self) -> String {
        let listing = self.instruction().print_to_string();
        listing.to_string_lossy().into()
    }

    /// An instruction's source location. That of an alloca is its variable's declaration.
    pub fn location(self) -> Option<Location> {
        // SAFETY: any live instruction will do.
        unsafe { shim::wavefit_place(self.instruction()) }.whole()
    }

    pub fn source_variable(self) -> Option<SourceVariable> {
        let (mut name, mut bits) = (Text::of(""), 0);
        // SAFETY: any live value will do.
        let found = unsafe { shim::wavefit_source_variable(self.raw(), &mut name, &mut bits) };
        let (name, bytes) = (name.read(), bits / 8);
        found.then_some(SourceVariable { name, bytes })
    }

    /// The name of the one aggregate of this size that is in scope at this instruction.
    pub fn variable_in_scope(self, bytes: i64) -> Option<String> {
        // SAFETY: any live instruction will do.
        unsafe { shim::wavefit_variable_in_scope(self.instruction(), bytes as u64) }.non_empty()
    }

    /// An integer constant of at most 64 bits, sign-extended.
    pub fn as_signed(self) -> Option<i64> {
        self.ty().integer_bits()?;
        self.integer().get_sign_extended_constant()
    }

    /// An integer constant of at most 64 bits, zero-extended.
    pub fn as_unsigned(self) -> Option<u64> {
        self.ty().integer_bits()?;
        self.integer().get_zero_extended_constant()
    }

    pub fn is_instruction(self) -> bool {
        self.is(LLVMIsAInstruction)
    }

    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub fn is_constant_expression(self) -> bool {
        self.is(LLVMIsAConstantExpr)
    }

    /// Whether this is the constant `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    /// Whether two uses might see different values.
    pub fn may_be_undef(self) -> bool {
        // SAFETY: any live value will do.
        unsafe { shim::wavefit_may_be_undef(self.raw()) }
    }

    /// One lane of a constant vector.
    pub fn constant_lane(self, lane: u32) -> Option<Value> {
        self.ty().lanes().filter(|_| self.is_constant())?;
        // SAFETY: it is a constant vector. A lane that it lacks gives null.
        let element = unsafe { LLVMGetAggregateElement(self.raw(), lane) };
        (!element.is_null()).then(|| Value::new(element))
    }

    /// The type of a global variable's contents.
    pub fn global_type(self) -> Option<Type> {
        // SAFETY: it is a global variable.
        let ty = || Type::new(unsafe { LLVMGlobalGetValueType(self.raw()) });
        self.is(LLVMIsAGlobalVariable).then(ty)
    }

    /// The parameters of a function that has a body.
    pub fn parameters(self) -> Option<Vec<Value>> {
        let function = self.as_function().filter(|f| f.count_basic_blocks() > 0)?;
        // SAFETY: the function has this parameter.
        let parameter = |position| Value::new(unsafe { LLVMGetParam(self.raw(), position) });
        Some((0..function.count_params()).map(parameter).collect())
    }

    pub fn operand(self, position: u32) -> Value {
        assert!(position < self.operand_count());
        // SAFETY: the operand exists.
        Value::new(unsafe { LLVMGetOperand(self.raw(), position) })
    }

    fn operand_count(self) -> u32 {
        assert!(self.is(LLVMIsAUser));
        // SAFETY: it is a user.
        unsafe { LLVMGetNumOperands(self.raw()) as u32 }
    }

    /// The operands of an instruction or constant expression.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        // SAFETY: each position is below the count.
        let operand = move |position| Value::new(unsafe { LLVMGetOperand(self.raw(), position) });
        (0..self.operand_count()).map(operand)
    }

    /// The users of an instruction or argument, once for each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        // SAFETY: a use has a user.
        let user = |used: NonNull<_>| Value::new(unsafe { LLVMGetUser(used.as_ptr()) });
        // Collected, since the caller may change the uses.
        Vec::from_iter(self.uses().map(user)).into_iter()
    }

    pub fn uses_up_to(self, most: usize) -> usize {
        self.uses().take(most).count()
    }

    fn uses(self) -> impl Iterator<Item = NonNull<LLVMUse>> {
        // SAFETY: any live value has a list of uses.
        let first = NonNull::new(unsafe { LLVMGetFirstUse(self.raw()) });
        successors(first, |used| {
            // SAFETY: callers finish the walk before they change the list.
            NonNull::new(unsafe { LLVMGetNextUse(used.as_ptr()) })
        })
    }

    pub fn block(self) -> Block {
        Block::of(self.instruction().get_parent().expect("it is in a block"))
    }

    pub fn next(self) -> Option<Value> {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction.
        let next = unsafe { LLVMGetNextInstruction(self.raw()) };
        (!next.is_null()).then(|| Value::new(next))
    }

    /// Whether the next instruction or block is certain to run after this instruction.
    pub fn always_continues(self) -> bool {
        // SAFETY: any live instruction will do.
        unsafe { shim::wavefit_always_continues(self.instruction()) }
    }

    pub fn set_operand(self, position: u32, value: Value) {
        assert!(self.operand(position).ty() == value.ty());
        self.instruction().set_operand(position, value.basic());
    }

    /// Gives a bitcast an operand of another type, and of the same size.
    pub fn retype_operand(self, value: Value) {
        assert!(matches!(self.op(), Op::BitCast(_)));
        self.instruction().set_operand(0, value.basic());
    }

    pub fn replace_operand(self, old: Value, new: Value) {
        for position in (0..self.operand_count()).filter(|&at| self.operand(at) == old) {
            self.set_operand(position, new);
        }
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        assert!(self.ty() == value.ty());
        let phi = PhiValue::try_from(self.instruction()).expect("a phi");
        phi.add_incoming(&[(&value.basic(), from.get())]);
    }

    pub fn mark_inbounds(self) {
        self.instruction().set_in_bounds_flag(true).expect("a GEP");
    }

    pub fn move_before(self, other: Value) {
        // SAFETY: both are live instructions.
        unsafe { shim::wavefit_move_before(self.instruction(), other.instruction()) }
    }

    /// Moves an instruction that is safe to run anywhere to the end of a block.
    pub fn hoist_to(self, block: Block) {
        // SAFETY: both are live, and a block has a terminator.
        unsafe { shim::wavefit_hoist(self.instruction(), block.get()) }
    }

    pub fn replace_with(self, new: Value) {
        assert!(self.is_instruction() && self != new && self.ty() == new.ty());
        // SAFETY: the types agree. Only replacing a constant could free a user.
        unsafe { LLVMReplaceAllUsesWith(self.raw(), new.raw()) }
    }

    /// Drops the debug records of an alloca that is about to go.
    pub fn forget_variable(self) {
        assert!(matches!(self.op(), Op::Alloca { .. }));
        // SAFETY: it is an alloca, and no handle points to a debug record.
        unsafe { shim::wavefit_forget_variable(self.raw()) }
    }
}

impl Block {
    /// # Safety
    /// `raw` is a live block.
    pub(super) unsafe fn new(raw: LLVMBasicBlockRef) -> Self {
        // SAFETY: the caller's promise.
        Self::of(unsafe { BasicBlock::new(raw) }.expect("a block"))
    }

    pub(super) fn of(block: BasicBlock<'static>) -> Self {
        Self(Handle::new(block))
    }

    pub(super) fn get(self) -> BasicBlock<'static> {
        self.0.get()
    }

    pub fn first(self) -> Value {
        Value::of(self.get().get_first_instruction().expect("a terminator"))
    }

    /// Whether an instruction can be put after its phis.
    pub fn has_room(self) -> bool {
        let mut rest = self.instructions().skip_while(|each| each.is_phi());
        rest.next().is_some_and(|first| !first.is_exception_pad())
    }

    pub fn terminator(self) -> Value {
        Value::of(self.get().get_terminator().expect("a terminator"))
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(Some(self.first()), |current| current.next())
    }

    /// Once for each edge, and in no particular order. Some may be unreachable.
    pub fn predecessors(self) -> impl Iterator<Item = Block> {
        // SAFETY: a block is a value.
        let label = Value::new(unsafe { LLVMBasicBlockAsValue(self.get().as_mut_ptr()) });
        (label.users().filter(|user| user.is_instruction())).map(Value::block)
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        let last = self.terminator();
        // SAFETY: a terminator has this many successors.
        unsafe {
            (0..LLVMGetNumSuccessors(last.raw()))
                .map(move |position| Block::new(LLVMGetSuccessor(last.raw(), position)))
        }
    }
}
