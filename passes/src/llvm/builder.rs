//! Builds instructions, folding constants and operations that change nothing.

use std::ffi::c_char;
use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::LLVMBuilderRef;
use llvm_sys::{LLVMGEPFlagInBounds, LLVMOpcode as Opcode};

use super::{Function, Op, Predicate, Type, Value, shim};

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder<'f> {
    pub function: &'f Function,
    builder: inkwell::builder::Builder<'static>,
    before: Value,
}

impl<'f> Builder<'f> {
    /// New instructions go before `before`, and take its source location.
    pub fn before(function: &'f Function, before: Value) -> Self {
        let builder = function.context.create_builder();
        ffi!(LLVMPositionBuilderBefore(builder.as_mut_ptr(), before.0));
        Self {
            function,
            builder,
            before,
        }
        .located_as(before)
    }

    fn located_as(self, other: Value) -> Self {
        ffi!(LLVMSetCurrentDebugLocation2(
            self.raw(),
            LLVMInstructionGetDebugLoc(other.0)
        ));
        self
    }

    fn raw(&self) -> LLVMBuilderRef {
        self.builder.as_mut_ptr()
    }

    pub fn i32(&self, value: i64) -> Value {
        self.function.i32().constant(value)
    }

    fn binary(&self, opcode: Opcode, left: Value, right: Value, neutral: i64) -> Value {
        assert!(left.ty() == right.ty());
        if right.as_signed() == Some(neutral) {
            return left;
        }
        Value(ffi!(LLVMBuildBinOp(
            self.raw(),
            opcode,
            left.0,
            right.0,
            UNNAMED
        )))
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMAdd, left, right, 0)
    }

    pub fn multiply(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMMul, left, right, 1)
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMAnd, left, right, -1)
    }

    pub fn or(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMOr, left, right, 0)
    }

    pub fn not(&self, value: Value) -> Value {
        self.binary(Opcode::LLVMXor, value, value.ty().constant(-1), 0)
    }

    pub fn shift_left(&self, value: Value, bits: Value) -> Value {
        self.binary(Opcode::LLVMShl, value, bits, 0)
    }

    pub fn shift_right(&self, value: Value, bits: Value) -> Value {
        self.binary(Opcode::LLVMLShr, value, bits, 0)
    }

    /// Unsigned division, which is poison if it leaves a remainder.
    pub fn divide_exactly(&self, value: Value, divisor: i64) -> Value {
        if divisor == 1 {
            return value;
        }
        let divisor = value.ty().constant(divisor);
        Value(ffi!(LLVMBuildExactUDiv(
            self.raw(),
            value.0,
            divisor.0,
            UNNAMED
        )))
    }

    /// The high word of `high:low` shifted left.
    pub fn funnel_left(&self, high: Value, low: Value, bits: Value) -> Value {
        match bits.as_signed() {
            Some(0) => high,
            _ => self.intrinsic("llvm.fshl", &[high, low, bits]),
        }
    }

    /// The low word of `high:low` shifted right.
    pub fn funnel_right(&self, high: Value, low: Value, bits: Value) -> Value {
        match bits.as_signed() {
            Some(0) => low,
            _ => self.intrinsic("llvm.fshr", &[high, low, bits]),
        }
    }

    pub fn unsigned_min(&self, left: Value, right: Value) -> Value {
        self.intrinsic("llvm.umin", &[left, right])
    }

    /// Calls an intrinsic that is overloaded on its first argument's type.
    fn intrinsic(&self, name: &str, arguments: &[Value]) -> Value {
        let id = ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        let module = ffi!(LLVMGetGlobalParent(self.function.value().0));
        let callee = ffi!(LLVMGetIntrinsicDeclaration(
            module,
            id,
            &mut arguments[0].ty().0,
            1
        ));
        let signature = ffi!(LLVMGlobalGetValueType(callee));
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let (count, arguments) = (arguments.len() as u32, arguments.as_mut_ptr());
        Value(ffi!(LLVMBuildCall2(
            self.raw(),
            signature,
            callee,
            arguments,
            count,
            UNNAMED
        )))
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        assert!(left.ty() == right.ty());
        Value(ffi!(LLVMBuildICmp(
            self.raw(),
            predicate.into(),
            left.0,
            right.0,
            UNNAMED
        )))
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        assert!(if_true.ty() == if_false.ty());
        match condition.as_unsigned() {
            Some(0) => if_false,
            Some(_) => if_true,
            None if if_true == if_false => if_true,
            None => Value(ffi!(LLVMBuildSelect(
                self.raw(),
                condition.0,
                if_true.0,
                if_false.0,
                UNNAMED
            ))),
        }
    }

    pub fn freeze(&self, value: Value) -> Value {
        if value.as_signed().is_some() || matches!(value.op(), Op::Freeze) {
            return value;
        }
        self.marker(value)
    }

    /// A new instruction that uses `value` and, while nothing uses it in turn, has no effect.
    pub fn marker(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.raw(), value.0, UNNAMED)))
    }

    pub fn phi(&self, ty: Type) -> Value {
        // A phi may not follow, and so adopt, the debug records of the next instruction.
        ffi!(LLVMPositionBuilderBeforeInstrAndDbgRecords(
            self.raw(),
            self.before.0
        ));
        Value(ffi!(LLVMBuildPhi(self.raw(), ty.0, UNNAMED)))
    }

    /// Sign-extends or truncates.
    pub fn resize_signed(&self, integer: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildIntCast2(
            self.raw(),
            integer.0,
            to.0,
            1,
            UNNAMED
        )))
    }

    /// Zero-extends or truncates.
    pub fn resize(&self, integer: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildIntCast2(
            self.raw(),
            integer.0,
            to.0,
            0,
            UNNAMED
        )))
    }

    /// The same bits as another scalar or vector type of the same size, pointers included.
    pub fn reinterpret(&self, mut value: Value, to: Type) -> Value {
        if value.ty() == to {
            return value;
        }
        assert_eq!(self.function.bits(value.ty()), self.function.bits(to));
        let as_integers = |ty: Type| {
            ty.scalar().address_space()?;
            let address = self
                .function
                .integer(self.function.bits(ty.scalar()) as u32);
            Some(ty.lanes().map_or(address, |lanes| address.vector(lanes)))
        };
        if let Some(integers) = as_integers(value.ty()) {
            value = Value(ffi!(LLVMBuildPtrToInt(
                self.raw(),
                value.0,
                integers.0,
                UNNAMED
            )));
        }
        let bits = as_integers(to).unwrap_or(to);
        value = Value(ffi!(LLVMBuildBitCast(self.raw(), value.0, bits.0, UNNAMED)));
        if bits != to {
            value = Value(ffi!(LLVMBuildIntToPtr(self.raw(), value.0, to.0, UNNAMED)));
        }
        value
    }

    pub fn extract(&self, vector: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildExtractElement(
            self.raw(),
            vector.0,
            index.0,
            UNNAMED
        )))
    }

    pub fn insert(&self, vector: Value, element: Value, index: Value) -> Value {
        assert!(vector.ty().scalar() == element.ty());
        Value(ffi!(LLVMBuildInsertElement(
            self.raw(),
            vector.0,
            element.0,
            index.0,
            UNNAMED
        )))
    }

    pub fn lane(&self, vector: Value, lane: u32) -> Value {
        self.extract(vector, self.i32(lane.into()))
    }

    /// A vector of these elements.
    pub fn gather(&self, elements: &[Value]) -> Value {
        let empty = elements[0].ty().vector(elements.len() as u32).poison();
        (elements.iter().zip(0..)).fold(empty, |vector, (&element, lane)| {
            self.insert(vector, element, self.i32(lane))
        })
    }

    /// A vector of `length` lanes from `first` on. Those past the end are poison.
    pub fn slice(&self, vector: Value, first: u32, length: u32) -> Value {
        let available = vector.ty().lanes().expect("a vector");
        if (first, length) == (0, available) {
            return vector;
        }
        let poison = self.function.i32().poison();
        let mask: Vec<_> = (first..first + length)
            .map(|lane| {
                if lane < available {
                    self.i32(lane.into())
                } else {
                    poison
                }
            })
            .collect();
        let (unused, mask) = (vector.ty().poison(), self.gather(&mask));
        Value(ffi!(LLVMBuildShuffleVector(
            self.raw(),
            vector.0,
            unused.0,
            mask.0,
            UNNAMED
        )))
    }

    pub fn field(&self, aggregate: Value, field: u32) -> Value {
        Value(ffi!(LLVMBuildExtractValue(
            self.raw(),
            aggregate.0,
            field,
            UNNAMED
        )))
    }

    pub fn with_field(&self, aggregate: Value, field: u32, value: Value) -> Value {
        Value(ffi!(LLVMBuildInsertValue(
            self.raw(),
            aggregate.0,
            value.0,
            field,
            UNNAMED
        )))
    }

    pub fn alloca(&self, ty: Type) -> Value {
        Value(ffi!(LLVMBuildAlloca(self.raw(), ty.0, UNNAMED)))
    }

    pub fn load(&self, ty: Type, pointer: Value, align: u32) -> Value {
        let load = ffi!(LLVMBuildLoad2(self.raw(), ty.0, pointer.0, UNNAMED));
        ffi!(LLVMSetAlignment(load, align));
        Value(load)
    }

    pub fn store(&self, value: Value, pointer: Value, align: u32) {
        ffi!(LLVMSetAlignment(
            LLVMBuildStore(self.raw(), value.0, pointer.0),
            align
        ));
    }

    /// `pointer` plus a signed number of bytes.
    pub fn offset(&self, pointer: Value, mut bytes: Value, inbounds: bool) -> Value {
        if bytes.as_signed() == Some(0) {
            return pointer;
        }
        let (raw, byte) = (self.raw(), self.function.integer(8).0);
        let flags = if inbounds { LLVMGEPFlagInBounds } else { 0 };
        Value(ffi!(LLVMBuildGEPWithNoWrapFlags(
            raw,
            byte,
            pointer.0,
            &mut bytes.0,
            1,
            UNNAMED,
            flags
        )))
    }

    pub fn copy_of(&self, instruction: Value) -> Value {
        let copy = ffi!(LLVMInstructionClone(instruction.0));
        ffi!(LLVMInsertIntoBuilder(self.raw(), copy));
        Value(copy)
    }

    /// Splits the block here. Returns the terminators of the two arms.
    pub fn if_else(self, condition: Value) -> (Value, Value) {
        let (mut then, mut otherwise) = (null_mut(), null_mut());
        ffi!(shim::wavefit_split_if_else(
            condition.0,
            self.before.0,
            &mut then,
            &mut otherwise
        ));
        (Value(then), Value(otherwise))
    }

    /// Inserts a loop that runs `count` times, perhaps never. Returns its body and its counter.
    pub fn repeat(self, count: Value) -> (Self, Value) {
        let runs = self.compare(Predicate::NE, count, count.ty().zero());
        let guarded = ffi!(shim::wavefit_split_if(runs.0, self.before.0));
        let mut counter = null_mut();
        let body = Value(ffi!(shim::wavefit_split_loop(
            count.0,
            guarded,
            &mut counter
        )));
        (
            Self::before(self.function, body).located_as(self.before),
            Value(counter),
        )
    }
}
