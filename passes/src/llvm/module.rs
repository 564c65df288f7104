//! The module that a pass runs on, and the edits that change a function's signature.

use std::iter::successors;
use std::ptr::{NonNull, null_mut};

use foldhash::HashSet;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMTypeRef, LLVMValueRef as Raw};
use inkwell::llvm_sys::{LLVMCallConv, LLVMLinkage};
use inkwell::types::BasicType;

use super::shim::{Host, Slice};
use super::{Block, Function, Type, Value, handle};

unsafe extern "C" {
    fn wavefit_isolate(module: LLVMModuleRef, kernels: Slice<Raw>, with_sharers: bool);
    fn wavefit_plant_warning(like: Raw, message: Slice<u8>);
    fn wavefit_is_planted(value: Raw) -> bool;
    fn wavefit_release_warnings(module: LLVMModuleRef);
    fn wavefit_host_of(host: Host, function: Raw) -> Host;
    fn wavefit_is_interposable(function: Raw) -> bool;
    fn wavefit_resists_copying(function: Raw) -> bool;
    fn wavefit_is_plain_call(instruction: Raw) -> bool;
    fn wavefit_passes_pointer(call: Raw, position: u32) -> bool;
    fn wavefit_copy_function(old: Raw, ty: LLVMTypeRef, kept: Slice<u32>, out: *mut Raw) -> Raw;
    fn wavefit_call_copy(old: Raw, copy: Raw, kept: Slice<u32>, added: Slice<Raw>) -> Raw;
    fn wavefit_make_local(instruction: Raw);
    fn wavefit_retire(host: Host, instruction: Raw);
    fn wavefit_erase_functions(host: Host, dead: Slice<Raw>);
}

pub struct Module {
    host: Host,
    raw: LLVMModuleRef,
}

/// How a copy of a function differs from it. What is added is `i32`s.
///
/// They are marked `noundef`, as is a result that has any, so the values must be frozen.
pub struct Signature {
    /// The positions of the parameters that stay, in order. The added ones follow them.
    pub kept: Vec<u32>,
    pub added_parameters: usize,
    /// If there are any, the copy returns a struct of them, and then of the old result.
    pub added_results: usize,
}

impl Module {
    /// # Safety
    /// `host` is that of the module `raw`, and both outlive the result and its functions.
    pub unsafe fn new(host: Host, raw: LLVMModuleRef) -> Self {
        Self { host, raw }
    }

    pub fn functions(&self) -> Vec<Value> {
        // SAFETY: the list is read at once.
        let all = unsafe {
            let first = NonNull::new(LLVMGetFirstFunction(self.raw));
            successors(first, |it| NonNull::new(LLVMGetNextFunction(it.as_ptr())))
        };
        all.map(|function| Value::new(function.as_ptr())).collect()
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Value> {
        Vec::from_iter(self.functions().into_iter().filter(|it| it.has_body()))
    }

    /// Drops the bodies that the functions of these names do not need.
    pub fn isolate(&self, names: &[String], with_sharers: bool) {
        let kept = self
            .functions()
            .into_iter()
            .filter(|it| names.contains(&it.name()));
        let kept = Vec::from_iter(kept.map(Value::raw));
        handle::expire_all();
        // SAFETY: they are functions of this module.
        unsafe { wavefit_isolate(self.raw, Slice::of(&kept), with_sharers) }
    }

    /// Makes any code generator warn, unless [`Self::remove_warnings`] runs first. `message` has no
    /// character that assembly would have to escape.
    pub fn plant_warning(&self, beside: Value, message: &'static str) {
        assert!(beside.has_body());
        // SAFETY: it is a function.
        unsafe { wavefit_plant_warning(beside.raw(), Slice::of(message)) }
    }

    /// Returns whether there were any.
    pub fn remove_warnings(&self) -> bool {
        let mut planted = Vec::from_iter(self.functions().into_iter().map(Value::raw));
        // SAFETY: they are live functions.
        planted.retain(|&function| unsafe { wavefit_is_planted(function) });
        if !planted.is_empty() {
            handle::expire_all();
            // SAFETY: only the list of used symbols refers to them, and that no longer does.
            unsafe {
                wavefit_release_warnings(self.raw);
                wavefit_erase_functions(self.host, Slice::of(&planted));
            }
        }
        !planted.is_empty()
    }

    pub fn function(&self, function: Value) -> Function {
        assert!(function.has_body());
        // SAFETY: the module's host keeps the function's.
        unsafe { Function::new(wavefit_host_of(self.host, function.raw()), function.raw()) }
    }

    /// An internal copy of `old`, and for each parameter that it lacks, an instruction that stands
    /// in for it. Its returns are still those of `old`.
    pub fn copy(&self, old: &Function, signature: &Signature) -> (Function, Vec<Option<Value>>) {
        let parameters = old.value().parameters().expect("a body");
        assert!(signature.kept.is_sorted_by(|a, b| a < b));
        let kept = (signature.kept.iter()).map(|&position| parameters[position as usize].ty());
        let added = vec![old.i32(); signature.added_parameters];
        let mut types: Vec<_> = kept.chain(added).map(Type::raw).collect();
        let mut result = old.result_type();
        if signature.added_results > 0 {
            let mut fields = vec![old.i32().basic(); signature.added_results];
            fields.extend((!result.is_void()).then(|| result.basic()));
            result = Type::of(old.context.struct_type(&fields, false));
        }
        let mut stand_ins = vec![null_mut(); parameters.len()];
        // SAFETY: the type starts with the kept parameters, and there is room for every stand-in.
        let copy = unsafe {
            let ty = LLVMFunctionType(result.raw(), types.as_mut_ptr(), types.len() as u32, 0);
            let kept = Slice::of(&signature.kept);
            wavefit_copy_function(old.value().raw(), ty, kept, stand_ins.as_mut_ptr())
        };
        let stand_in = |raw: Raw| (!raw.is_null()).then(|| Value::new(raw));
        let stand_ins = stand_ins.into_iter().map(stand_in).collect();
        let copy = Value::new(copy);
        let kind = Attribute::get_named_enum_kind_id("noundef");
        let defined = old.context.create_enum_attribute(kind, 0);
        let added = (signature.kept.len()..types.len()).map(|at| AttributeLoc::Param(at as u32));
        for place in added.chain((signature.added_results > 0).then_some(AttributeLoc::Return)) {
            (copy.as_function().expect("a function")).add_attribute(place, defined);
        }
        (self.function(copy), stand_ins)
    }

    /// Inserts a call of `copy` before `old`, a call of the function that it was copied from.
    pub fn call_copy(&self, old: Value, copy: Value, kept: &[u32], added: &[Value]) -> Value {
        assert!(old.is_plain_call());
        let arguments = kept.iter().map(|&position| old.operand(position));
        let given = arguments.chain(added.iter().copied()).map(Value::ty);
        assert!(given.eq(copy.parameters().expect("a body").iter().map(|it| it.ty())));
        let added: Vec<_> = added.iter().map(|value| value.raw()).collect();
        // SAFETY: the arguments fit the copy.
        Value::new(unsafe {
            wavefit_call_copy(old.raw(), copy.raw(), Slice::of(kept), Slice::of(&added))
        })
    }

    /// Replaces a `ret` with one of `value`.
    pub fn return_instead(&self, function: &Function, old: Value, value: Value) {
        assert!(old.is_return() && value.ty() == function.result_type());
        let builder = function.context.create_builder();
        builder.position_before(&old.instruction());
        let new = builder.build_return(Some(&value.basic()));
        let new = new.expect("the builder has a position");
        new.set_debug_location(old.instruction().get_debug_location());
        self.retire(old);
    }

    /// Takes an unused instruction out of its function. It is freed only after the pass, so no
    /// handle expires.
    pub fn retire(&self, instruction: Value) {
        assert!(instruction.instruction().get_parent().is_some());
        assert!(instruction.users().next().is_none());
        // SAFETY: it is in a block and unused.
        unsafe { wavefit_retire(self.host, instruction.raw()) }
    }

    /// Erases functions that only each other use, and gives each heir the name that goes with it.
    pub fn erase(&self, dead: &[(Value, Option<Value>)]) {
        let all: HashSet<_> = dead.iter().map(|&(function, _)| function).collect();
        assert!(all.len() == dead.len());
        for &(function, heir) in dead {
            assert!(function.is_used_only_in(&all));
            if let (Some(old), Some(new)) =
                (function.as_function(), heir.and_then(Value::as_function))
            {
                let name = old.get_name().to_owned();
                // SAFETY: both are live functions, and the name is a copy.
                unsafe {
                    LLVMSetValueName2(function.raw(), c"".as_ptr(), 0);
                    LLVMSetValueName2(Value::of(new).raw(), name.as_ptr(), name.count_bytes());
                }
            }
        }
        let dead: Vec<_> = dead.iter().map(|(function, _)| function.raw()).collect();
        handle::expire_all();
        // SAFETY: they are distinct, and nothing else uses them.
        unsafe { wavefit_erase_functions(self.host, Slice::of(&dead)) }
    }
}

impl Function {
    fn ty(&self) -> LLVMTypeRef {
        // SAFETY: it is a function.
        unsafe { LLVMGlobalGetValueType(self.value().raw()) }
    }

    pub fn result_type(&self) -> Type {
        // SAFETY: it is a function type.
        Type::new(unsafe { LLVMGetReturnType(self.ty()) })
    }

    /// Whether it has a fixed number of arguments and the usual registers for them.
    pub fn has_usual_convention(&self) -> bool {
        let usual = [LLVMCallConv::LLVMCCallConv, LLVMCallConv::LLVMFastCallConv];
        // SAFETY: it is a function, with a function type.
        unsafe {
            let convention = LLVMGetFunctionCallConv(self.value().raw());
            LLVMIsFunctionVarArg(self.ty()) == 0 && usual.map(|it| it as u32).contains(&convention)
        }
    }

    /// Whether the linker may put a different function in its place.
    pub fn is_interposable(&self) -> bool {
        // SAFETY: it is a function.
        unsafe { wavefit_is_interposable(self.value().raw()) }
    }

    /// Whether something in it depends on its identity or its signature, as `musttail` does.
    pub fn resists_copying(&self) -> bool {
        // SAFETY: it is a function.
        unsafe { wavefit_resists_copying(self.value().raw()) }
    }

    /// Whether no other module needs this definition.
    pub fn is_discardable(&self) -> bool {
        use LLVMLinkage::*;
        let function = self.value().as_function().expect("a function");
        // SAFETY: it is a function.
        let linkage = unsafe { LLVMGetLinkage(self.value().raw()) };
        matches!(linkage, LLVMInternalLinkage | LLVMPrivateLinkage)
            && function.as_global_value().get_comdat().is_none()
    }
}

impl Type {
    pub fn array_of(self, length: u32) -> Type {
        Type::of(self.sized().array_type(length))
    }
}

impl Value {
    pub fn has_body(self) -> bool {
        // SAFETY: it is a function.
        self.as_function().is_some() && unsafe { LLVMIsDeclaration(self.raw()) } == 0
    }

    /// A function's instructions, including those that cannot run.
    pub fn body(self) -> impl Iterator<Item = Value> {
        let blocks = self
            .as_function()
            .expect("a function")
            .get_basic_block_iter();
        blocks.map(Block::of).flat_map(Block::instructions)
    }

    pub fn returns(self) -> Vec<Value> {
        self.body().filter(|value| value.is_return()).collect()
    }

    /// For each use, the function that it is in. A constant is in none.
    pub fn callers(self) -> impl Iterator<Item = Option<Value>> {
        let owner = |user: Value| user.block().get().get_parent().map(Value::of);
        (self.users()).map(move |user| user.is_instruction().then(|| owner(user)).flatten())
    }

    pub fn is_return(self) -> bool {
        // SAFETY: any live value will do.
        !unsafe { LLVMIsAReturnInst(self.raw()) }.is_null()
    }

    /// Whether this is a direct call that matches its callee, without `musttail` or a bundle.
    pub fn is_plain_call(self) -> bool {
        // SAFETY: it is an instruction.
        self.is_instruction() && unsafe { wavefit_is_plain_call(self.raw()) }
    }

    /// Whether a plain call hands over this pointer itself, unlike `byval`.
    pub fn passes_pointer(self, position: u32) -> bool {
        assert!(self.is_plain_call() && position + 1 < self.instruction().get_num_operands());
        // SAFETY: the call has this argument.
        unsafe { wavefit_passes_pointer(self.raw(), position) }
    }

    /// Whether every user is an instruction in one of these functions.
    pub fn is_used_only_in(self, functions: &HashSet<Value>) -> bool {
        (self.callers()).all(|caller| caller.is_some_and(|it| functions.contains(&it)))
    }

    /// Drops `tail` and invariance, which are false of an access to the function's own stack.
    pub fn make_local(self) {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction.
        unsafe { wavefit_make_local(self.raw()) }
    }

    pub fn align_alloca(self, align: u32) {
        assert!(self.is_alloca());
        let outcome = self.instruction().set_alignment(align);
        outcome.expect("a power of two");
    }

    /// This pointer in the address space of `ty`, by a cast before `before` if it needs one.
    pub fn in_space_of(self, ty: Type, function: &Function, before: Value) -> Value {
        if self.ty() == ty {
            return self;
        }
        let builder = function.context.create_builder();
        builder.position_before(&before.instruction());
        let cast =
            builder.build_address_space_cast(self.pointer(), ty.basic().into_pointer_type(), "");
        Value::of(cast.expect("the builder has a position"))
    }
}
