//! inkwell's builder, folding constants and operations that change nothing.

use inkwell::builder::BuilderError;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::{LLVMBuildFreeze, LLVMPositionBuilderBeforeInstrAndDbgRecords};
use inkwell::values::{AggregateValueEnum, AsValueRef, InstructionOpcode as Opcode};

use super::{Block, Function, Op, Predicate, Type, Value, shim};

pub struct Builder<'f> {
    pub function: &'f Function,
    builder: inkwell::builder::Builder<'static>,
    before: Value,
    block: Block,
}

fn built(result: Result<impl AsValueRef, BuilderError>) -> Value {
    Value::of(result.expect("the builder has a position, and the operands fit"))
}

fn aligned(access: Value, align: u32) -> Value {
    let outcome = access.instruction().set_alignment(align);
    outcome.expect("a power of two");
    access
}

fn aggregate(value: Value) -> AggregateValueEnum<'static> {
    match value.basic() {
        array if array.is_array_value() => array.into_array_value().into(),
        other => other.into_struct_value().into(),
    }
}

impl<'f> Builder<'f> {
    /// New instructions go before `before`, and take its source location.
    pub fn before(function: &'f Function, before: Value) -> Self {
        let (builder, block) = (function.context.create_builder(), before.block());
        builder.position_before(&before.instruction());
        Self {
            function,
            builder,
            before,
            block,
        }
        .located_as(before)
    }

    fn located_as(self, other: Value) -> Self {
        match other.instruction().get_debug_location() {
            Some(location) => self.builder.set_current_debug_location(location),
            None => self.builder.unset_current_debug_location(),
        }
        self
    }

    /// inkwell's builder, whose position must not have been erased or moved to another block.
    pub(super) fn ir(&self) -> &inkwell::builder::Builder<'static> {
        assert!(self.before.block() == self.block);
        &self.builder
    }

    pub fn i32(&self, value: i64) -> Value {
        self.function.i32().constant(value)
    }

    fn binary(&self, opcode: Opcode, left: Value, right: Value, neutral: i64) -> Value {
        assert!(left.ty() == right.ty());
        if right.as_signed() == Some(neutral) {
            return left;
        }
        let (left, right) = (left.integer(), right.integer());
        built(self.ir().build_binop(opcode, left, right, ""))
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Add, left, right, 0)
    }

    pub fn subtract(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Sub, left, right, 0)
    }

    pub fn multiply(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Mul, left, right, 1)
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::And, left, right, -1)
    }

    pub fn or(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Or, left, right, 0)
    }

    pub fn not(&self, value: Value) -> Value {
        self.binary(Opcode::Xor, value, value.ty().constant(-1), 0)
    }

    pub fn shift_left(&self, value: Value, bits: Value) -> Value {
        self.binary(Opcode::Shl, value, bits, 0)
    }

    pub fn shift_right(&self, value: Value, bits: Value) -> Value {
        self.binary(Opcode::LShr, value, bits, 0)
    }

    /// Unsigned division, which is poison if it leaves a remainder.
    pub fn divide_exactly(&self, value: Value, divisor: i64) -> Value {
        let quotient = self.binary(Opcode::UDiv, value, value.ty().constant(divisor), 1);
        if quotient != value && quotient.is_instruction() {
            let division = quotient.instruction();
            division.set_exact_flag(true).expect("a division");
        }
        quotient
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

    /// What `value` is in the wave's first active lane.
    pub fn in_first_lane(&self, value: Value) -> Value {
        self.intrinsic("llvm.amdgcn.readfirstlane", &[value])
    }

    /// Calls an intrinsic that is overloaded on its first argument's type.
    fn intrinsic(&self, name: &str, arguments: &[Value]) -> Value {
        self.call(name, &[arguments[0].ty()], arguments)
    }

    /// Calls an intrinsic whose arguments are integers.
    pub fn call(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let overloads = Vec::from_iter(overloads.iter().map(|ty| ty.basic()));
        let callee = Intrinsic::find(name)
            .and_then(|intrinsic| intrinsic.get_declaration(&self.function.module, &overloads))
            .expect("LLVM has this intrinsic");
        let arguments = Vec::from_iter(arguments.iter().map(|value| value.integer().into()));
        built(self.ir().build_call(callee, &arguments, ""))
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        assert!(left.ty() == right.ty());
        let (left, right) = (left.integer(), right.integer());
        built(self.ir().build_int_compare(predicate, left, right, ""))
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        assert!(if_true.ty() == if_false.ty());
        match condition.as_unsigned() {
            Some(0) => if_false,
            Some(_) => if_true,
            None if if_true == if_false => if_true,
            None => {
                let (yes, no) = (if_true.basic(), if_false.basic());
                built(self.ir().build_select(condition.integer(), yes, no, ""))
            }
        }
    }

    pub fn freeze(&self, value: Value) -> Value {
        if value.as_signed().is_some() || matches!(value.op(), Op::Freeze) {
            return value;
        }
        self.marker(value)
    }

    /// A new instruction that uses `value`, and has no effect as long as it is itself unused.
    pub fn marker(&self, value: Value) -> Value {
        let (builder, value) = (self.ir().as_mut_ptr(), value.basic().as_value_ref());
        // SAFETY: the builder has a position, and any basic value can be frozen.
        Value::new(unsafe { LLVMBuildFreeze(builder, value, c"".as_ptr()) })
    }

    pub fn phi(&self, ty: Type) -> Value {
        let (builder, before) = (self.ir().as_mut_ptr(), self.before.raw());
        // A phi may not follow, and so adopt, the debug records of the next instruction.
        // SAFETY: `before` is a live instruction.
        unsafe { LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, before) };
        built(self.ir().build_phi(ty.basic(), ""))
    }

    /// Sign-extends or truncates.
    pub fn resize_signed(&self, value: Value, to: Type) -> Value {
        let (value, to) = (value.integer(), to.basic().into_int_type());
        built(self.ir().build_int_cast_sign_flag(value, to, true, ""))
    }

    /// Zero-extends or truncates.
    pub fn resize(&self, value: Value, to: Type) -> Value {
        let (value, to) = (value.integer(), to.basic().into_int_type());
        built(self.ir().build_int_cast_sign_flag(value, to, false, ""))
    }

    /// The same bits as another scalar or vector type of the same size, pointers included.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value {
        if value.ty() == to {
            return value;
        }
        let function = self.function;
        assert_eq!(function.bits(value.ty()), function.bits(to));
        let without_pointers = |ty: Type| {
            if ty.scalar().address_space().is_none() {
                return ty;
            }
            let address = function.integer(function.bits(ty.scalar()) as u32);
            ty.lanes().map_or(address, |lanes| address.vector(lanes))
        };
        // LLVM leaves out a cast to the type that a value has already.
        let cast = |opcode, value: Value, to: Type| {
            built(self.ir().build_cast(opcode, value.basic(), to.basic(), ""))
        };
        let value = cast(Opcode::PtrToInt, value, without_pointers(value.ty()));
        let value = cast(Opcode::BitCast, value, without_pointers(to));
        cast(Opcode::IntToPtr, value, to)
    }

    pub fn cast_pointer(&self, pointer: Value, to: Type) -> Value {
        if pointer.ty() == to {
            return pointer;
        }
        let to = to.basic().into_pointer_type();
        Value::of(
            (self
                .builder
                .build_address_space_cast(pointer.pointer(), to, ""))
            .expect("the builder has a position"),
        )
    }

    pub fn extract(&self, vector: Value, index: Value) -> Value {
        let (vector, index) = (vector.basic().into_vector_value(), index.integer());
        built(self.ir().build_extract_element(vector, index, ""))
    }

    pub fn insert(&self, vector: Value, element: Value, index: Value) -> Value {
        assert!(vector.ty().scalar() == element.ty());
        let (vector, index) = (vector.basic().into_vector_value(), index.integer());
        built((self.ir()).build_insert_element(vector, element.basic(), index, ""))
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
        let source = |lane: u32| match lane < available {
            true => self.i32(lane.into()),
            false => self.function.i32().poison(),
        };
        let mask: Vec<_> = (first..first + length).map(source).collect();
        let [vector, unused, mask] = [vector, vector.ty().poison(), self.gather(&mask)]
            .map(|value| value.basic().into_vector_value());
        built(self.ir().build_shuffle_vector(vector, unused, mask, ""))
    }

    pub fn field(&self, whole: Value, field: u32) -> Value {
        built(self.ir().build_extract_value(aggregate(whole), field, ""))
    }

    pub fn with_field(&self, whole: Value, field: u32, value: Value) -> Value {
        let (whole, value) = (aggregate(whole), value.basic());
        built(self.ir().build_insert_value(whole, value, field, ""))
    }

    pub fn alloca(&self, ty: Type) -> Value {
        built(self.ir().build_alloca(ty.sized(), ""))
    }

    pub fn load(&self, ty: Type, pointer: Value, align: u32) -> Value {
        let load = self.ir().build_load(ty.sized(), pointer.pointer(), "");
        aligned(built(load), align)
    }

    pub fn store(&self, value: Value, pointer: Value, align: u32) {
        let store = self.ir().build_store(pointer.pointer(), value.basic());
        aligned(built(store), align);
    }

    /// `pointer` plus a signed number of bytes.
    pub fn offset(&self, pointer: Value, bytes: Value, inbounds: bool) -> Value {
        if bytes.as_signed() == Some(0) {
            return pointer;
        }
        let byte = self.function.context.i8_type();
        let (pointer, bytes) = (pointer.pointer(), [bytes.integer()]);
        // SAFETY: one index into bytes is valid for any pointer.
        built(unsafe {
            match inbounds {
                true => self.ir().build_in_bounds_gep(byte, pointer, &bytes, ""),
                false => self.ir().build_gep(byte, pointer, &bytes, ""),
            }
        })
    }

    pub fn copy_of(&self, instruction: Value) -> Value {
        let copy = instruction.instruction().explicit_clone();
        self.ir().insert_instruction(&copy, None);
        Value::of(copy)
    }

    /// Splits the block here. Returns the terminators of the two arms.
    pub fn if_else(self, condition: Value) -> (Value, Value) {
        assert!(condition.ty().integer_bits() == Some(1));
        // SAFETY: the condition is an `i1`.
        let arms =
            unsafe { shim::wavefit_split_if_else(condition.raw(), self.before.instruction()) };
        (Value::new(arms.0), Value::new(arms.1))
    }

    /// Inserts a loop that runs `count` times, perhaps never. Returns its body and its counter.
    pub fn repeat(self, count: Value) -> (Self, Value) {
        let runs = self.compare(Predicate::NE, count, count.ty().zero());
        // SAFETY: `runs` is an `i1`, and `compare` has checked that `count` is an integer.
        let shim::Pair(body, counter) =
            unsafe { shim::wavefit_split_loop(runs.raw(), count.raw(), self.before.instruction()) };
        let body = Self::before(self.function, Value::new(body));
        (body.located_as(self.before), Value::new(counter))
    }
}
