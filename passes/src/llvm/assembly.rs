//! Empty inline assembly. It emits nothing, and LLVM cannot see through it.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{BasicType, FunctionType};

use super::{Builder, Type, Value};

/// How far LLVM may move it.
#[derive(Clone, Copy, PartialEq)]
pub enum Mobility {
    /// It follows its users, and goes when they do.
    Free,
    /// It stays in its block, where the scheduler may move it.
    InBlock,
    /// No memory access passes it, and it stays even if it has no use.
    Fixed,
}

impl Builder<'_> {
    /// Every processor takes whole dwords as operands of assembly, but not every one takes a half.
    pub fn in_dwords(&self, value: Value) -> Value {
        let function = self.function;
        let is_floats = value.ty().is_float() && function.bits(value.ty().scalar()) == 32;
        match function.bits(value.ty()) as u32 {
            // A cast could change how llc splits the arithmetic before it.
            _ if is_floats && value.ty().lanes() != Some(1) => value,
            bits @ ..=32 => self.resize(
                self.reinterpret(value, function.integer(bits)),
                function.i32(),
            ),
            bits => self.reinterpret(value, function.i32().vector(bits / 32)),
        }
    }

    pub fn out_of_dwords(&self, dwords: Value, ty: Type) -> Value {
        match self.function.bits(ty) as u32 {
            _ if dwords.ty() == ty => dwords,
            bits @ ..=32 => self.reinterpret(self.resize(dwords, self.function.integer(bits)), ty),
            _ => self.reinterpret(dwords, ty),
        }
    }

    /// Needs `dwords` in VGPRs.
    pub fn use_in_vgprs(&self, dwords: Value) {
        let parameters = [dwords.ty().basic().into()];
        let signature = self
            .function
            .context
            .void_type()
            .fn_type(&parameters, false);
        self.empty_assembly(signature, "v", &[dwords], Mobility::Fixed);
    }

    /// Keeps llc from finding this block empty, and merging those around it. LLVM merges two of one `number`.
    pub fn keep_block(&self, number: i64) {
        let context = self.function.context;
        let signature = (context.void_type()).fn_type(&[context.i32_type().into()], false);
        self.empty_assembly(signature, "i", &[self.i32(number)], Mobility::Fixed);
    }

    /// The same `dwords`, of which LLVM knows nothing.
    pub fn opaque(&self, dwords: Value, mobility: Mobility) -> Value {
        let ty = dwords.ty().basic();
        self.empty_assembly(ty.fn_type(&[ty.into()], false), "=v,0", &[dwords], mobility)
    }

    /// An `i32` in an SGPR, whose value LLVM does not know. It merges two of one `number`.
    /// There is no `i64` form: llc 22 gives such assembly the wrong high half of a constant.
    pub fn hidden(&self, value: i64, number: i64) -> Value {
        let word = self.function.context.i32_type();
        let signature = word.fn_type(&[word.into(); 2], false);
        let inputs = [self.i32(value), self.i32(number)];
        self.empty_assembly(signature, "=s,0,i", &inputs, Mobility::Fixed)
    }

    fn empty_assembly(
        &self,
        signature: FunctionType<'static>,
        constraints: &str,
        inputs: &[Value],
        mobility: Mobility,
    ) -> Value {
        let (context, has_effects) = (self.function.context, mobility == Mobility::Fixed);
        let (text, constraints) = (String::new(), constraints.into());
        let assembly = context.create_inline_asm(
            signature,
            text,
            constraints,
            has_effects,
            false,
            None,
            false,
        );
        let inputs = Vec::from_iter(inputs.iter().map(|input| input.basic().into()));
        let call = (self.ir()).build_indirect_call(signature, assembly, &inputs, "");
        let call = Value::of(call.expect("the builder has a position"));
        call.mark_call("nounwind");
        call.mark_call("memory");
        if mobility == Mobility::Free {
            call.mark_call("willreturn");
        }
        call
    }
}

impl Value {
    /// Gives a call an attribute with the value 0, which for `memory` means none.
    pub fn mark_call(self, name: &str) {
        let block = self.instruction().get_parent().expect("it is in a block");
        let kind = Attribute::get_named_enum_kind_id(name);
        let attribute = block.get_context().create_enum_attribute(kind, 0);
        (self.call_site()).add_attribute(AttributeLoc::Function, attribute);
    }
}
