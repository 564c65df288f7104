//! Instructions as data to match on.

use inkwell::IntPredicate;
use llvm_sys::core::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMGEPFlagInBounds, LLVMOpcode as Opcode};

use super::{Block, Function, Shape, Type, Value};

pub enum Op {
    Alloca {
        ty: Type,
        count: Value,
        align: u32,
    },
    Load {
        pointer: Value,
        align: u32,
        volatile: bool,
        atomic: bool,
    },
    Store {
        value: Value,
        pointer: Value,
        align: u32,
        volatile: bool,
        atomic: bool,
    },
    /// `atomicrmw` or `cmpxchg`.
    AtomicUpdate {
        pointer: Value,
        volatile: bool,
    },
    Gep {
        base: Value,
        inbounds: bool,
    },
    AddressSpaceCast(Value),
    PointerToInteger(Value),
    IntegerToPointer,
    ZeroExtend(Value),
    Truncate(Value),
    BitCast(Value),
    Not(Value),
    UnsignedMinOrMax(Value, Value),
    Freeze,
    Phi,
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    Compare {
        predicate: IntPredicate,
        left: Value,
        right: Value,
    },
    Add(Value, Value),
    Subtract(Value, Value),
    Multiply {
        left: Value,
        right: Value,
        no_signed_wrap: bool,
    },
    Extract {
        vector: Value,
        index: Value,
    },
    Insert {
        vector: Value,
        element: Value,
        index: Value,
    },
    Shuffle,
    /// `memset`: its first operands are the destination and the byte.
    Fill {
        length: Value,
        volatile: bool,
    },
    /// `memcpy` or `memmove`: its first operands are the destination and the source.
    Copy {
        length: Value,
        volatile: bool,
    },
    LifetimeStart,
    /// A hint about memory that can be dropped: the end of a lifetime, or an invariant.
    MemoryHint,
    /// `callee` is absent for an indirect call or inline assembly.
    Call {
        callee: Option<Value>,
    },
    /// Any other instruction, or no instruction.
    Other,
}

/// One index of a GEP, in bytes.
pub enum GepStep {
    Constant(i128),
    /// `index`, sign-extended, times `stride`.
    Scaled {
        index: Value,
        stride: i64,
    },
}

impl Value {
    pub fn op(self) -> Op {
        if !self.is_instruction() {
            return Op::Other;
        }
        let operand = |position| self.operand(position);
        let align = || ffi!(LLVMGetAlignment(self.0));
        let volatile = || ffi!(LLVMGetVolatile(self.0)) != 0;
        let atomic =
            || ffi!(LLVMGetOrdering(self.0)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        match ffi!(LLVMGetInstructionOpcode(self.0)) {
            Opcode::LLVMAlloca => Op::Alloca {
                ty: Type(ffi!(LLVMGetAllocatedType(self.0))),
                count: operand(0),
                align: align(),
            },
            Opcode::LLVMLoad => Op::Load {
                pointer: operand(0),
                align: align(),
                volatile: volatile(),
                atomic: atomic(),
            },
            Opcode::LLVMStore => Op::Store {
                value: operand(0),
                pointer: operand(1),
                align: align(),
                volatile: volatile(),
                atomic: atomic(),
            },
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Op::AtomicUpdate {
                pointer: operand(0),
                volatile: volatile(),
            },
            Opcode::LLVMGetElementPtr => Op::Gep {
                base: operand(0),
                inbounds: ffi!(LLVMGEPGetNoWrapFlags(self.0)) & LLVMGEPFlagInBounds != 0,
            },
            Opcode::LLVMAddrSpaceCast => Op::AddressSpaceCast(operand(0)),
            Opcode::LLVMPtrToInt | Opcode::LLVMPtrToAddr => Op::PointerToInteger(operand(0)),
            Opcode::LLVMIntToPtr => Op::IntegerToPointer,
            Opcode::LLVMZExt => Op::ZeroExtend(operand(0)),
            Opcode::LLVMTrunc => Op::Truncate(operand(0)),
            Opcode::LLVMXor if operand(1).as_signed() == Some(-1) => Op::Not(operand(0)),
            Opcode::LLVMBitCast => Op::BitCast(operand(0)),
            Opcode::LLVMFreeze => Op::Freeze,
            Opcode::LLVMPHI => Op::Phi,
            Opcode::LLVMSelect => Op::Select {
                condition: operand(0),
                if_true: operand(1),
                if_false: operand(2),
            },
            Opcode::LLVMICmp => Op::Compare {
                predicate: ffi!(LLVMGetICmpPredicate(self.0)).into(),
                left: operand(0),
                right: operand(1),
            },
            Opcode::LLVMAdd => Op::Add(operand(0), operand(1)),
            Opcode::LLVMSub => Op::Subtract(operand(0), operand(1)),
            Opcode::LLVMMul => Op::Multiply {
                left: operand(0),
                right: operand(1),
                no_signed_wrap: ffi!(LLVMGetNSW(self.0)) != 0,
            },
            Opcode::LLVMExtractElement => Op::Extract {
                vector: operand(0),
                index: operand(1),
            },
            Opcode::LLVMInsertElement => Op::Insert {
                vector: operand(0),
                element: operand(1),
                index: operand(2),
            },
            Opcode::LLVMShuffleVector => Op::Shuffle,
            // An operand bundle can hand a pointer to anyone.
            Opcode::LLVMCall if ffi!(LLVMGetNumOperandBundles(self.0)) == 0 => self.call(),
            Opcode::LLVMCall | Opcode::LLVMInvoke | Opcode::LLVMCallBr => Op::Call {
                callee: self.callee(),
            },
            _ => Op::Other,
        }
    }

    fn callee(self) -> Option<Value> {
        Value::new(ffi!(LLVMIsAFunction(LLVMGetCalledValue(self.0))))
    }

    fn call(self) -> Op {
        let callee = self.callee();
        let intrinsic = callee.filter(|callee| ffi!(LLVMGetIntrinsicID(callee.0)) != 0);
        let name = intrinsic.map(Value::name).unwrap_or_default();
        // What follows the base name is the mangled pointer type.
        let is = |bases: &[&str]| {
            bases.iter().any(|base| {
                let suffix = name
                    .strip_prefix(base)
                    .and_then(|rest| rest.strip_prefix(".p"));
                suffix.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            })
        };
        let operand = |position| self.operand(position);
        let volatile = || operand(3).as_unsigned() != Some(0);
        if is(&["llvm.memset", "llvm.memset.inline"]) {
            Op::Fill {
                length: operand(2),
                volatile: volatile(),
            }
        } else if is(&["llvm.memcpy", "llvm.memcpy.inline", "llvm.memmove"]) {
            Op::Copy {
                length: operand(2),
                volatile: volatile(),
            }
        } else if name.starts_with("llvm.umin.") || name.starts_with("llvm.umax.") {
            Op::UnsignedMinOrMax(operand(0), operand(1))
        } else if is(&["llvm.lifetime.start"]) {
            Op::LifetimeStart
        } else if is(&[
            "llvm.lifetime.end",
            "llvm.invariant.start",
            "llvm.invariant.end",
        ]) {
            Op::MemoryHint
        } else {
            Op::Call { callee }
        }
    }

    /// The operand and lane that each lane of a shuffle comes from. Absent for poison.
    pub fn shuffled_lanes(self) -> Vec<Option<(Value, usize)>> {
        assert!(matches!(self.op(), Op::Shuffle));
        let length = self.operand(0).ty().lanes().unwrap_or(1);
        (0..ffi!(LLVMGetNumMaskElements(self.0)))
            .map(|lane| u32::try_from(ffi!(LLVMGetMaskValue(self.0, lane))).ok())
            .map(|source| {
                source.map(|source| (self.operand(source / length), (source % length) as usize))
            })
            .collect()
    }

    /// A phi's values, each with the block it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        assert!(matches!(self.op(), Op::Phi));
        let from = |position| Block(ffi!(LLVMGetIncomingBlock(self.0, position)));
        self.operands()
            .zip(0..)
            .map(|(value, position)| (value, from(position)))
            .collect()
    }

    /// The alignment that a call promises for a pointer argument.
    pub fn argument_alignment(self, position: u32) -> u32 {
        let kind = inkwell::attributes::Attribute::get_named_enum_kind_id("align");
        let attribute = ffi!(LLVMGetCallSiteEnumAttribute(self.0, position + 1, kind));
        if attribute.is_null() {
            return 1;
        }
        ffi!(LLVMGetEnumAttributeValue(attribute)).min(1 << 30) as u32
    }
}

impl Function {
    /// The byte offsets that a GEP adds, in order. Absent for vectors of pointers and unsized types.
    pub fn gep_steps(&self, gep: Value) -> Option<Vec<GepStep>> {
        gep.ty().address_space()?;
        let mut outer = Type(ffi!(LLVMGetGEPSourceElementType(gep.0))).array(0);
        let mut steps = Vec::new();
        for index in gep.operands().skip(1) {
            let (inner, step) = match outer.shape() {
                Shape::Struct(fields) => {
                    let field = index.as_unsigned()? as usize;
                    (
                        fields[field],
                        GepStep::Constant(self.field_offset(outer, field).into()),
                    )
                }
                Shape::Array { element, .. } | Shape::Vector { element, .. } => {
                    let stride = self.allocation_size(element)?;
                    if outer.lanes().is_some() && self.bits(element) != stride * 8 {
                        return None;
                    }
                    let step = match index.as_signed() {
                        Some(index) => GepStep::Constant(i128::from(index) * i128::from(stride)),
                        None => GepStep::Scaled { index, stride },
                    };
                    (element, step)
                }
                _ => return None,
            };
            steps.push(step);
            outer = inner;
        }
        Some(steps)
    }
}
