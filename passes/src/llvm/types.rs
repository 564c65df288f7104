//! Types, and the constants of each.

use inkwell::llvm_sys::LLVMTypeKind as Kind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::types::{AsTypeRef, BasicType, BasicTypeEnum};

use super::Value;
use super::handle::Handle;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(Handle<LLVMTypeRef>);

pub enum Shape {
    Integer(u32),
    Float,
    Pointer {
        address_space: u32,
    },
    Vector {
        element: Type,
        length: u32,
    },
    Array {
        element: Type,
        length: u64,
    },
    Struct(Vec<Type>),
    /// Nothing with a fixed size and plain bits: void, tokens, scalable vectors, target types.
    Other,
}

impl Type {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self(Handle::new(raw))
    }

    pub(super) fn of(ty: impl AsTypeRef) -> Self {
        Self::new(ty.as_type_ref())
    }

    pub(super) fn raw(self) -> LLVMTypeRef {
        self.0.get()
    }

    pub(super) fn basic(self) -> BasicTypeEnum<'static> {
        // SAFETY: the type is live, and inkwell checks its kind.
        unsafe { BasicTypeEnum::new(self.raw()) }
    }

    pub(super) fn sized(self) -> BasicTypeEnum<'static> {
        Some(self.basic())
            .filter(BasicType::is_sized)
            .expect("a sized type")
    }

    /// This asks LLVM directly, since inkwell panics on the types that are [`Shape::Other`].
    pub fn shape(self) -> Shape {
        let raw = self.raw();
        // SAFETY: each question is put only to the kind of type that can answer it.
        unsafe {
            let element = || Type::new(LLVMGetElementType(raw));
            match LLVMGetTypeKind(raw) {
                Kind::LLVMIntegerTypeKind => Shape::Integer(LLVMGetIntTypeWidth(raw)),
                Kind::LLVMHalfTypeKind
                | Kind::LLVMBFloatTypeKind
                | Kind::LLVMFloatTypeKind
                | Kind::LLVMDoubleTypeKind
                | Kind::LLVMFP128TypeKind => Shape::Float,
                Kind::LLVMPointerTypeKind => Shape::Pointer {
                    address_space: LLVMGetPointerAddressSpace(raw),
                },
                Kind::LLVMVectorTypeKind => Shape::Vector {
                    element: element(),
                    length: LLVMGetVectorSize(raw),
                },
                Kind::LLVMArrayTypeKind => Shape::Array {
                    element: element(),
                    length: LLVMGetArrayLength2(raw),
                },
                Kind::LLVMStructTypeKind => Shape::Struct(
                    (0..LLVMCountStructElementTypes(raw))
                        .map(|field| Type::new(LLVMStructGetTypeAtIndex(raw, field)))
                        .collect(),
                ),
                _ => Shape::Other,
            }
        }
    }

    /// A vector's element type, or the type itself.
    pub fn scalar(self) -> Type {
        match self.shape() {
            Shape::Vector { element, .. } => element,
            _ => self,
        }
    }

    /// A vector's length.
    pub fn lanes(self) -> Option<u32> {
        match self.shape() {
            Shape::Vector { length, .. } => Some(length),
            _ => None,
        }
    }

    pub fn integer_bits(self) -> Option<u32> {
        match self.shape() {
            Shape::Integer(bits) => Some(bits),
            _ => None,
        }
    }

    fn kind(self) -> Kind {
        // SAFETY: every type has a kind.
        unsafe { LLVMGetTypeKind(self.raw()) }
    }

    pub fn is_bfloat(self) -> bool {
        self.kind() == Kind::LLVMBFloatTypeKind
    }

    pub fn is_void(self) -> bool {
        self.kind() == Kind::LLVMVoidTypeKind
    }

    pub fn is_token(self) -> bool {
        self.kind() == Kind::LLVMTokenTypeKind
    }

    /// Whether it is a floating-point number, or a vector of them.
    pub fn is_float(self) -> bool {
        matches!(self.scalar().shape(), Shape::Float)
    }

    /// The address space of a pointer. A vector of pointers has none.
    pub fn address_space(self) -> Option<u32> {
        match self.shape() {
            Shape::Pointer { address_space } => Some(address_space),
            _ => None,
        }
    }

    pub fn array(self, length: u32) -> Type {
        Type::of(self.basic().array_type(length))
    }

    pub fn vector(self, length: u32) -> Type {
        Type::of(match self.basic() {
            BasicTypeEnum::IntType(ty) => ty.vec_type(length),
            BasicTypeEnum::FloatType(ty) => ty.vec_type(length),
            other => other.into_pointer_type().vec_type(length),
        })
    }

    /// An integer constant of this type, truncated to fit.
    pub fn constant(self, value: i64) -> Value {
        let ty = self.basic().into_int_type();
        Value::of(ty.const_int(value as u64, ty.get_bit_width() > 64))
    }

    pub fn zero(self) -> Value {
        Value::of(self.sized().const_zero())
    }

    pub fn undef(self) -> Value {
        // SAFETY: LLVM makes this constant for any type.
        Value::new(unsafe { LLVMGetUndef(self.raw()) })
    }

    pub fn poison(self) -> Value {
        // SAFETY: LLVM makes this constant for any type.
        Value::new(unsafe { LLVMGetPoison(self.raw()) })
    }
}
