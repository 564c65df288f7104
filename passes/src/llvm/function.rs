//! The function that a pass runs on: its code, attributes and data layout.

use std::mem::ManuallyDrop;

use foldhash::HashSet;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::ContextRef;
use inkwell::llvm_sys::LLVMCallConv;
use inkwell::llvm_sys::core::LLVMGetGlobalParent;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::target::LLVMGetModuleDataLayout;
use inkwell::module::Module;
use inkwell::targets::TargetData;
use inkwell::values::FunctionValue;

use super::shim::{self, Host, Slice};
use super::{Block, Op, Shape, Type, Value, handle};

pub struct Function {
    pub(super) host: Host,
    pub(super) context: ContextRef<'static>,
    // The host owns the module and its layout, which inkwell would free.
    pub(super) module: ManuallyDrop<Module<'static>>,
    layout: ManuallyDrop<TargetData>,
    function: FunctionValue<'static>,
}

impl Function {
    /// # Safety
    /// `host` is that of the function `raw`, and both outlive the result.
    pub unsafe fn new(host: Host, raw: LLVMValueRef) -> Self {
        // SAFETY: a function is in a module, and neither that nor its layout is ever dropped.
        unsafe {
            let module = ManuallyDrop::new(Module::new(LLVMGetGlobalParent(raw)));
            let layout = TargetData::new(LLVMGetModuleDataLayout(module.as_mut_ptr()));
            Self {
                host,
                context: module.get_context(),
                module,
                layout: ManuallyDrop::new(layout),
                function: FunctionValue::new(raw).expect("the shim passes a function"),
            }
        }
    }

    pub fn value(&self) -> Value {
        Value::of(self.function)
    }

    pub fn name(&self) -> String {
        symbol(self.function)
    }

    pub fn is_kernel(&self) -> bool {
        self.function.get_call_conventions() == LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32
    }

    pub fn is_for_gpu(&self) -> bool {
        // SAFETY: the host outlives `self`.
        unsafe { shim::wavefit_is_for_gpu(self.host) }
    }

    /// Whether it has an attribute such as `optnone`.
    pub fn is_marked(&self, name: &str) -> bool {
        let kind = Attribute::get_named_enum_kind_id(name);
        (self
            .function
            .get_enum_attribute(AttributeLoc::Function, kind))
        .is_some()
    }

    pub fn attribute(&self, key: &str) -> Option<String> {
        attribute(self.function, key)
    }

    /// Returns whether that changed anything.
    pub fn set_attribute(&self, key: &str, value: &str) -> bool {
        self.value().set_attribute(key, value)
    }

    pub fn remove_attribute(&self, key: &str) {
        self.value().remove_attribute(key);
    }

    /// A hash of its code, and of that of its callees.
    pub fn fingerprint(&self) -> u64 {
        // SAFETY: it is a function with a body.
        unsafe { shim::wavefit_fingerprint(self.value().raw()) }
    }

    pub fn entry(&self) -> Block {
        Block::of(self.function.get_first_basic_block().expect("a body"))
    }

    /// The blocks that can run, each after those that dominate it.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![self.entry().get(); self.function.count_basic_blocks() as usize];
        // SAFETY: there is room for every block.
        let count = unsafe { shim::wavefit_reverse_post_order(self.host, blocks.as_mut_ptr()) };
        blocks.into_iter().take(count).map(Block::of).collect()
    }

    /// The instructions of [`Self::blocks`].
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    pub fn integer(&self, bits: u32) -> Type {
        let bits = bits.try_into().expect("at least one bit");
        let ty = self.context.custom_width_int_type(bits);
        Type::of(ty.expect("a width that LLVM has"))
    }

    pub fn i32(&self) -> Type {
        Type::of(self.context.i32_type())
    }

    /// The bits of a scalar or vector.
    pub fn bits(&self, ty: Type) -> i64 {
        self.layout.get_bit_size(&ty.sized()) as i64
    }

    /// The bytes that a load or store of this type touches.
    pub fn store_size(&self, ty: Type) -> i64 {
        self.layout.get_store_size(&ty.sized()) as i64
    }

    /// The distance between two of these in an array, if the type has a fixed size.
    pub fn allocation_size(&self, ty: Type) -> Option<i64> {
        if let Shape::Integer(_) | Shape::Float | Shape::Pointer { .. } | Shape::Vector { .. } =
            ty.shape()
        {
            return self.layout.get_abi_size(&ty.basic()).try_into().ok();
        }
        let mut pending = vec![ty];
        let mut seen = HashSet::default();
        while let Some(part) = pending.pop() {
            match part.shape() {
                Shape::Other => return None,
                Shape::Array { element, .. } => pending.push(element),
                Shape::Struct(fields) => {
                    pending.extend(fields.into_iter().filter(|&field| seen.insert(field)));
                }
                _ => {}
            }
        }
        self.layout.get_abi_size(&ty.sized()).try_into().ok()
    }

    pub fn field_offset(&self, structure: Type, field: usize) -> i64 {
        let structure = structure.sized().into_struct_type();
        let offset = self.layout.offset_of_element(&structure, field as u32);
        offset.expect("the struct has this field") as i64
    }

    /// The width in which a pointer's offsets are computed.
    pub fn index_bits(&self, pointer: Type) -> u32 {
        assert!(pointer.address_space().is_some());
        // SAFETY: it is a pointer type.
        unsafe { shim::wavefit_index_bits(self.host, pointer.raw()) }
    }
}

/// The edits that free IR. Each forgets the analyses, and makes every earlier handle expire.
impl Function {
    /// Erases instructions. What still uses one gets poison.
    pub fn erase(&self, dead: &[Value]) {
        self.erase_and_promote(dead, &[], []);
    }

    /// Erases `dead`, then turns `slots`, allocas that are only loaded and stored whole, into SSA
    /// values. Neither frees a [marker](super::Builder::marker), so the handles in `markers` stay valid.
    pub fn erase_and_promote<'a>(
        &self,
        dead: &[Value],
        slots: &[Value],
        markers: impl IntoIterator<Item = &'a mut Value>,
    ) {
        let mut freed = HashSet::default();
        let dead: Vec<_> = dead
            .iter()
            .filter(|&&value| freed.insert(value))
            .map(|value| value.instruction())
            .collect();
        let slots: Vec<_> = (slots.iter())
            .inspect(|&&slot| assert!(is_promotable(slot) && freed.insert(slot)))
            .map(|slot| slot.raw())
            .collect();
        let markers: Vec<_> = (markers.into_iter())
            .inspect(|marker| assert!(matches!(marker.op(), Op::Freeze) && !freed.contains(marker)))
            .map(|marker| (marker.raw(), marker))
            .collect();
        handle::expire_all();
        for instruction in dead {
            let value = Value::of(instruction);
            if value.users().next().is_some() {
                value.replace_with(value.ty().poison());
            }
            instruction.erase_from_basic_block();
        }
        self.forget_analyses();
        if !slots.is_empty() {
            // SAFETY: the slots are distinct, promotable and not erased.
            unsafe { shim::wavefit_promote_to_ssa(self.host, Slice::of(&slots)) };
        }
        for (raw, marker) in markers {
            *marker = Value::new(raw);
        }
    }

    /// Erases unused instructions, and the operands that only they used.
    pub fn erase_with_operands(&self, unused: &[Value]) {
        let mut seen = HashSet::default();
        let is_unused = |&value: &Value| value.users().next().is_none() && seen.insert(value);
        assert!(unused.iter().all(is_unused));
        let unused: Vec<_> = unused.iter().map(|value| value.instruction()).collect();
        handle::expire_all();
        for instruction in unused {
            // SAFETY: it occurs once and is no operand, so no earlier call has freed it.
            unsafe { shim::wavefit_erase_if_dead(instruction) };
        }
        self.forget_analyses();
    }

    /// Runs `edit`, and takes all of it back if that returns false. Returns whether it stays.
    pub fn attempt(&self, edit: impl FnOnce() -> bool) -> bool {
        handle::expire_all();
        // SAFETY: no handle to the old body is left.
        let saved = unsafe { shim::wavefit_begin_attempt(self.host) };
        if saved.is_null() {
            return false;
        }
        let stays = edit();
        handle::expire_all();
        // SAFETY: `saved` is as it was returned, and no handle to either body is left.
        unsafe { shim::wavefit_end_attempt(self.host, saved, stays) };
        stays
    }

    /// Runs LLVM's early-cse.
    pub fn merge_repeats(&self) {
        handle::expire_all();
        // SAFETY: no handle to what this frees is left.
        unsafe { shim::wavefit_merge_repeats(self.host) };
    }

    /// Runs LLVM's early-cse, instcombine and adce.
    pub fn clean_up(&self) {
        handle::expire_all();
        // SAFETY: no handle to what this frees is left.
        unsafe { shim::wavefit_clean_up(self.host) };
    }
}

/// For any function, with a body or without.
impl Value {
    pub fn warn(self, message: &str) {
        // SAFETY: it is a function.
        unsafe { shim::wavefit_warn(self.raw(), Slice::of(message)) }
    }

    pub fn attribute(self, key: &str) -> Option<String> {
        attribute(self.as_function().expect("a function"), key)
    }

    /// Returns whether that changed anything.
    pub fn set_attribute(self, key: &str, value: &str) -> bool {
        let differs = self.attribute(key).as_deref() != Some(value);
        let function = self.as_function().expect("a function");
        let attribute = (function.get_type().get_context()).create_string_attribute(key, value);
        function.add_attribute(AttributeLoc::Function, attribute);
        differs
    }

    pub fn remove_attribute(self, key: &str) {
        let function = self.as_function().expect("a function");
        function.remove_string_attribute(AttributeLoc::Function, key);
    }
}

fn is_promotable(slot: Value) -> bool {
    let Op::Alloca { ty, .. } = slot.op() else {
        return false;
    };
    slot.users().all(|user| match user.op() {
        Op::Load(..) => user.ty() == ty,
        Op::Store { value, .. } => value != slot && value.ty() == ty,
        _ => false,
    })
}

/// The name in the object file, without the byte that tells LLVM not to mangle it.
pub(super) fn symbol(function: FunctionValue) -> String {
    let name = function.get_name().to_string_lossy();
    name.trim_start_matches('\u{1}').into()
}

pub(super) fn attribute(function: FunctionValue, key: &str) -> Option<String> {
    let attribute = function.get_string_attribute(AttributeLoc::Function, key)?;
    Some(attribute.get_string_value().to_string_lossy().into_owned())
}
