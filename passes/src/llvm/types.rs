//! Types, and the constants of each.

use llvm_sys::LLVMTypeKind as Kind;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;

use super::Value;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(pub(super) LLVMTypeRef);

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
    pub fn shape(self) -> Shape {
        let element = || Type(ffi!(LLVMGetElementType(self.0)));
        match ffi!(LLVMGetTypeKind(self.0)) {
            Kind::LLVMIntegerTypeKind => Shape::Integer(ffi!(LLVMGetIntTypeWidth(self.0))),
            Kind::LLVMHalfTypeKind
            | Kind::LLVMBFloatTypeKind
            | Kind::LLVMFloatTypeKind
            | Kind::LLVMDoubleTypeKind
            | Kind::LLVMFP128TypeKind => Shape::Float,
            Kind::LLVMPointerTypeKind => Shape::Pointer {
                address_space: ffi!(LLVMGetPointerAddressSpace(self.0)),
            },
            Kind::LLVMVectorTypeKind => Shape::Vector {
                element: element(),
                length: ffi!(LLVMGetVectorSize(self.0)),
            },
            Kind::LLVMArrayTypeKind => Shape::Array {
                element: element(),
                length: ffi!(LLVMGetArrayLength2(self.0)),
            },
            Kind::LLVMStructTypeKind => Shape::Struct(
                (0..ffi!(LLVMCountStructElementTypes(self.0)))
                    .map(|field| Type(ffi!(LLVMStructGetTypeAtIndex(self.0, field))))
                    .collect(),
            ),
            _ => Shape::Other,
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

    /// The address space of a pointer. A vector of pointers has none.
    pub fn address_space(self) -> Option<u32> {
        match self.shape() {
            Shape::Pointer { address_space } => Some(address_space),
            _ => None,
        }
    }

    pub fn vector(self, length: u32) -> Type {
        Type(ffi!(LLVMVectorType(self.0, length)))
    }

    pub fn array(self, length: u64) -> Type {
        Type(ffi!(LLVMArrayType2(self.0, length)))
    }

    /// An integer constant of this type, truncated to fit.
    pub fn constant(self, value: i64) -> Value {
        let bits = self.integer_bits().expect("an integer type");
        let unused = 64u32.saturating_sub(bits);
        Value(ffi!(LLVMConstInt(
            self.0,
            (value << unused >> unused) as u64,
            1
        )))
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn undef(self) -> Value {
        Value(ffi!(LLVMGetUndef(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }
}
