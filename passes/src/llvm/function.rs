//! The function that a pass runs on: its code, attributes and data layout.

use inkwell::attributes::AttributeLoc;
use inkwell::context::ContextRef;
use inkwell::types::AsTypeRef;
use inkwell::values::FunctionValue;

use llvm_sys::LLVMCallConv;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::target::*;

use super::shim::{self, Host};
use super::{Block, Shape, Type, Value};

pub struct Function {
    pub(super) host: Host,
    pub(super) context: ContextRef<'static>,
    value: Value,
    function: FunctionValue<'static>,
    layout: LLVMTargetDataRef,
}

impl Function {
    pub(super) fn new(host: Host, raw: LLVMValueRef) -> Self {
        let function = ffi!(FunctionValue::new(raw)).expect("the shim passes a function");
        let module = ffi!(LLVMGetGlobalParent(raw));
        Self {
            host,
            context: ffi!(ContextRef::new(LLVMGetModuleContext(module))),
            value: Value(raw),
            function,
            layout: ffi!(LLVMGetModuleDataLayout(module)),
        }
    }

    pub fn value(&self) -> Value {
        self.value
    }

    pub fn name(&self) -> String {
        symbol(self.function)
    }

    pub fn is_kernel(&self) -> bool {
        self.function.get_call_conventions() == LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32
    }

    pub fn attribute(&self, key: &str) -> Option<String> {
        attribute(self.function, key)
    }

    /// Returns whether that changed anything.
    pub fn set_attribute(&self, key: &str, value: &str) -> bool {
        let differs = self.attribute(key).as_deref() != Some(value);
        let attribute = self.context.create_string_attribute(key, value);
        self.function
            .add_attribute(AttributeLoc::Function, attribute);
        differs
    }

    pub fn remove_attribute(&self, key: &str) {
        self.function
            .remove_string_attribute(AttributeLoc::Function, key);
    }

    pub fn entry(&self) -> Block {
        Block(ffi!(LLVMGetEntryBasicBlock(self.value.0)))
    }

    /// The blocks that can run, each after those that dominate it.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![std::ptr::null_mut(); self.function.count_basic_blocks() as usize];
        let count = ffi!(shim::wavefit_reverse_post_order(
            self.host,
            blocks.as_mut_ptr()
        ));
        blocks[..count].iter().copied().map(Block).collect()
    }

    /// The instructions of [`Self::blocks`].
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    pub fn integer(&self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.context.raw(), bits)))
    }

    pub fn i32(&self) -> Type {
        Type(self.context.i32_type().as_type_ref())
    }

    /// The bits of a scalar or vector.
    pub fn bits(&self, ty: Type) -> i64 {
        ffi!(LLVMSizeOfTypeInBits(self.layout, ty.0)) as i64
    }

    /// The bytes that a load or store of this type touches.
    pub fn store_size(&self, ty: Type) -> i64 {
        ffi!(LLVMStoreSizeOfType(self.layout, ty.0)) as i64
    }

    /// The distance between two of these in an array, if the type has a fixed size.
    pub fn allocation_size(&self, ty: Type) -> Option<i64> {
        let mut pending = vec![ty];
        let mut seen = std::collections::HashSet::new();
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
        ffi!(LLVMABISizeOfType(self.layout, ty.0)).try_into().ok()
    }

    pub fn field_offset(&self, structure: Type, field: usize) -> i64 {
        ffi!(LLVMOffsetOfElement(self.layout, structure.0, field as u32)) as i64
    }

    /// The width in which a pointer's offsets are computed.
    pub fn index_bits(&self, pointer: Type) -> u32 {
        ffi!(shim::wavefit_index_bits(self.host, pointer.0))
    }

    /// Turns allocas that are only loaded and stored whole into SSA values.
    pub fn promote_to_ssa(&self, allocas: &[Value]) {
        let allocas: Vec<_> = allocas.iter().map(|alloca| alloca.0).collect();
        ffi!(shim::wavefit_promote_to_ssa(
            self.host,
            allocas.as_ptr(),
            allocas.len()
        ));
    }

    /// Runs LLVM's early-cse, instcombine and adce.
    pub fn clean_up(&self) {
        ffi!(shim::wavefit_clean_up(self.host));
    }
}

/// The name in the object file, without the byte that tells LLVM not to mangle it.
pub(super) fn symbol(function: FunctionValue) -> String {
    function
        .get_name()
        .to_string_lossy()
        .trim_start_matches('\u{1}')
        .into()
}

pub(super) fn attribute(function: FunctionValue, key: &str) -> Option<String> {
    let attribute = function.get_string_attribute(AttributeLoc::Function, key)?;
    Some(attribute.get_string_value().to_string_lossy().into_owned())
}
