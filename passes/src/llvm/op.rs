//! Instructions as data to match on.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{
    LLVMFastMathAllowReassoc, LLVMFastMathAllowReciprocal, LLVMFastMathApproxFunc,
    LLVMFastMathFlags, LLVMFastMathNoInfs, LLVMFastMathNone,
};
use inkwell::values::{CallSiteValue, InstructionOpcode as Opcode};
use inkwell::{AtomicOrdering, IntPredicate};

use super::shim::{Slice, Text};
use super::{Block, Function, Shape, Type, Value};

pub enum Op {
    Alloca {
        ty: Type,
        count: Value,
    },
    /// The pointer.
    Load(Value),
    Store {
        value: Value,
        pointer: Value,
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
    /// The condition, then the values if true and if false.
    Select(Value, Value, Value),
    Compare(IntPredicate, Value, Value),
    Add(Value, Value),
    /// `or disjoint`, which is a sum or poison.
    DisjointOr(Value, Value),
    Subtract(Value, Value),
    /// `mul nsw`.
    MultiplyNoSignedWrap(Value, Value),
    /// The vector and the index.
    Extract(Value, Value),
    /// The vector, the element and the index.
    Insert(Value, Value, Value),
    Shuffle,
    /// `memset`: its first operands are the destination and the byte. This is the length.
    Fill(Value),
    /// `memcpy` or `memmove`: its first operands are the destination and the source. This is the length.
    Copy(Value),
    LifetimeStart,
    /// An intrinsic that returns its pointer, with other things known about it.
    Relabel(Value),
    /// A hint about memory that can be dropped, such as the end of a lifetime or an assumption.
    MemoryHint,
    /// The callee is absent for an indirect call or inline assembly.
    Call(Option<Value>),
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
        let instruction = self.instruction();

        match instruction.get_opcode() {
            Opcode::Alloca => Op::Alloca {
                // SAFETY: it is an alloca.
                ty: Type::new(unsafe { LLVMGetAllocatedType(self.raw()) }),
                count: operand(0),
            },
            Opcode::Load => Op::Load(operand(0)),
            Opcode::Store => Op::Store {
                value: operand(0),
                pointer: operand(1),
            },
            Opcode::AtomicRMW | Opcode::AtomicCmpXchg => Op::AtomicUpdate {
                pointer: operand(0),
                volatile: instruction.get_volatile() == Ok(true),
            },
            Opcode::GetElementPtr => Op::Gep {
                base: operand(0),
                inbounds: instruction.get_in_bounds_flag() == Ok(true),
            },
            Opcode::AddrSpaceCast => Op::AddressSpaceCast(operand(0)),
            Opcode::IntToPtr => Op::IntegerToPointer,
            Opcode::ZExt => Op::ZeroExtend(operand(0)),
            Opcode::Trunc => Op::Truncate(operand(0)),
            Opcode::Xor if operand(1).as_signed() == Some(-1) => Op::Not(operand(0)),
            Opcode::BitCast => Op::BitCast(operand(0)),
            Opcode::Freeze => Op::Freeze,
            Opcode::Phi => Op::Phi,
            Opcode::Select => Op::Select(operand(0), operand(1), operand(2)),
            Opcode::ICmp => {
                let predicate = instruction.get_icmp_predicate().expect("an icmp");
                Op::Compare(predicate, operand(0), operand(1))
            }
            Opcode::Add => Op::Add(operand(0), operand(1)),
            Opcode::Or if instruction.get_disjoint_flag() == Ok(true) => {
                Op::DisjointOr(operand(0), operand(1))
            }
            Opcode::Sub => Op::Subtract(operand(0), operand(1)),
            Opcode::Mul if instruction.get_no_signed_wrap_flag() == Ok(true) => {
                Op::MultiplyNoSignedWrap(operand(0), operand(1))
            }
            Opcode::ExtractElement => Op::Extract(operand(0), operand(1)),
            Opcode::InsertElement => Op::Insert(operand(0), operand(1), operand(2)),
            Opcode::ShuffleVector => Op::Shuffle,
            Opcode::Call
                if self
                    .callee()
                    .is_some_and(|it| it.with_name(|name| name == "llvm.assume")) =>
            {
                Op::MemoryHint
            }
            // An operand bundle can hand a pointer to anyone.
            Opcode::Call if self.call_site().get_operand_bundles().len() == 0 => self.call(),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => Op::Call(self.callee()),
            // `ptrtoint`, and in later versions `ptrtoaddr`.
            _ if self.is(LLVMIsACastInst) && operand(0).ty().scalar().address_space().is_some() => {
                Op::PointerToInteger(operand(0))
            }
            _ => Op::Other,
        }
    }

    pub fn is_call(self) -> bool {
        use Opcode::*;
        matches!(self.opcode(), Some(Call | Invoke | CallBr))
    }

    /// What a call calls, which is its last operand.
    fn called(self) -> Option<Value> {
        self.is_call()
            .then(|| self.operand(self.instruction().get_num_operands() - 1))
    }

    /// Whether it calls an intrinsic that this LLVM knows.
    pub fn is_intrinsic(self) -> bool {
        let callee = self.called().and_then(Value::as_function);
        callee.is_some_and(|callee| callee.get_intrinsic_id() != 0)
    }

    pub(super) fn callee(self) -> Option<Value> {
        self.called()?.as_function().map(Value::of)
    }

    pub fn calls_intrinsic(self, prefix: &str) -> bool {
        self.callee()
            .is_some_and(|callee| callee.with_name(|name| name.starts_with(prefix)))
    }

    pub fn calls_exactly(self, name: &str) -> bool {
        self.callee()
            .is_some_and(|callee| callee.with_name(|own| own == name))
    }

    /// Whether it has two operands, which may be swapped, and becomes one instruction of their width.
    /// An integer product may become a wider one.
    pub fn commutes(self) -> bool {
        use Opcode::*;
        let extremes = [
            "llvm.smin.",
            "llvm.smax.",
            "llvm.umin.",
            "llvm.umax.",
            "llvm.minnum.",
            "llvm.maxnum.",
        ];
        matches!(self.opcode(), Some(Add | And | Or | Xor | FAdd | FMul))
            || extremes.iter().any(|name| self.calls_intrinsic(name))
    }

    /// The text of the inline assembly that this calls.
    pub fn assembly(self) -> Option<String> {
        let (called, mut size) = (self.called().filter(|it| it.is(LLVMIsAInlineAsm))?, 0);
        // SAFETY: it is inline assembly, and LLVM gives that many bytes.
        let text = unsafe {
            let data = LLVMGetInlineAsmAsmString(called.raw(), &mut size);
            std::slice::from_raw_parts(data.cast(), size)
        };
        Some(String::from_utf8_lossy(text).into_owned())
    }

    pub(super) fn call_site(self) -> CallSiteValue<'static> {
        self.instruction().try_into().expect("a call")
    }

    /// Whether a lifetime marker covers part of an object, or names it through another pointer.
    fn marks_no_alloca(self) -> bool {
        // SAFETY: the caller has found it to be a lifetime marker.
        unsafe { super::shim::wavefit_marked_alloca(self.instruction()).is_null() }
    }

    fn call(self) -> Op {
        let callee = self.callee();
        match callee.filter(|_| self.is_intrinsic()) {
            Some(intrinsic) => intrinsic.with_name(|name| self.intrinsic_call(name)),
            None => Op::Call(callee),
        }
    }

    fn intrinsic_call(self, name: &str) -> Op {
        let callee = self.callee();
        // What follows the base name is the mangled pointer type.
        let is_mangling = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        let mangling = (name.match_indices('.'))
            .find(|&(at, _)| name[at + 1..].strip_prefix('p').is_some_and(is_mangling));
        match mangling.map_or("", |(at, _)| &name[..at]) {
            "llvm.memset" | "llvm.memset.inline" => Op::Fill(self.operand(2)),
            "llvm.memcpy" | "llvm.memcpy.inline" | "llvm.memmove" => Op::Copy(self.operand(2)),
            "llvm.lifetime.start" | "llvm.lifetime.end" if self.marks_no_alloca() => {
                Op::Call(callee)
            }
            "llvm.lifetime.start" => Op::LifetimeStart,
            "llvm.lifetime.end"
            | "llvm.invariant.start"
            | "llvm.invariant.end"
            | "llvm.var.annotation"
            | "llvm.prefetch" => Op::MemoryHint,
            "llvm.launder.invariant.group"
            | "llvm.strip.invariant.group"
            | "llvm.ptr.annotation"
            | "llvm.ssa.copy" => Op::Relabel(self.operand(0)),
            _ if name == "llvm.fake.use"
                && self.operands().all(|it| it.ty().address_space().is_some()) =>
            {
                Op::MemoryHint
            }
            _ if name.starts_with("llvm.umin.") || name.starts_with("llvm.umax.") => {
                Op::UnsignedMinOrMax(self.operand(0), self.operand(1))
            }
            _ => Op::Call(callee),
        }
    }

    /// The operand and lane that each lane of a shuffle comes from. Absent for poison.
    pub fn shuffled_lanes(self) -> Vec<Option<(Value, usize)>> {
        assert!(matches!(self.op(), Op::Shuffle));
        let length = self.operand(0).ty().lanes().unwrap_or(1);
        (0..self.ty().lanes().unwrap_or(0))
            // SAFETY: a shuffle's mask is as long as its result.
            .map(|lane| u32::try_from(unsafe { LLVMGetMaskValue(self.raw(), lane) }).ok())
            .map(|source| {
                source.map(|source| (self.operand(source / length), (source % length) as usize))
            })
            .collect()
    }

    /// A phi's values, each with the block it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        assert!(matches!(self.op(), Op::Phi));
        // SAFETY: a phi has a block for each operand.
        let from = |position| unsafe { Block::new(LLVMGetIncomingBlock(self.raw(), position)) };
        self.operands().zip((0..).map(from)).collect()
    }

    /// The alignment that a call promises for a pointer argument.
    pub fn argument_alignment(self, position: u32) -> u32 {
        let kind = Attribute::get_named_enum_kind_id("align");
        let attribute = self
            .call_site()
            .get_enum_attribute(AttributeLoc::Param(position), kind);
        attribute.map_or(1, |align| align.get_enum_value().min(1 << 30) as u32)
    }

    pub fn alignment(self) -> u32 {
        self.instruction().get_alignment().expect("an access")
    }

    pub fn is_alloca(self) -> bool {
        self.is(LLVMIsAAllocaInst)
    }

    pub fn is_phi(self) -> bool {
        self.is(LLVMIsAPHINode)
    }

    /// Whether nothing may be put before this instruction.
    pub fn must_lead_its_block(self) -> bool {
        self.is_phi() || self.is(LLVMIsAFuncletPadInst)
    }

    pub(super) fn is_exception_pad(self) -> bool {
        use Opcode::*;
        matches!(
            self.opcode(),
            Some(LandingPad | CatchPad | CleanupPad | CatchSwitch)
        )
    }

    pub fn is_load(self) -> bool {
        self.is(LLVMIsALoadInst)
    }

    pub fn is_gep(self) -> bool {
        self.is(LLVMIsAGetElementPtrInst)
    }

    /// Whether this is an `extractelement` or an `insertelement`.
    pub fn is_lane_access(self) -> bool {
        self.is(LLVMIsAExtractElementInst) || self.is(LLVMIsAInsertElementInst)
    }

    /// Whether this is integer or address arithmetic that takes an instruction or two, and cannot fail.
    pub fn is_cheap_arithmetic(self) -> bool {
        use Opcode::*;
        let is_scalar = self.ty().integer_bits().is_some() || self.ty().address_space().is_some();
        is_scalar
            && self.is_instruction()
            && match self.instruction().get_opcode() {
                Add | Sub | Shl | LShr | AShr | And | Or | Xor | ICmp | Select => true,
                ZExt | SExt | Trunc | GetElementPtr => true,
                Mul => self.ty().integer_bits() <= Some(32),
                _ => false,
            }
    }

    /// Whether it moves lanes, picks out bits, or converts a number.
    pub fn only_converts(self) -> bool {
        use Opcode::*;
        match self.instruction().get_opcode() {
            BitCast | ZExt | SExt | Trunc | ShuffleVector => true,
            UIToFP | SIToFP | FPExt => true,
            ExtractElement | And | LShr | AShr | Shl => self.operand(1).is_constant(),
            InsertElement => self.operand(2).is_constant(),
            _ => false,
        }
    }

    pub fn is_product(self) -> bool {
        self.opcode() == Some(Opcode::FMul)
    }

    pub fn is_sum(self) -> bool {
        matches!(self.opcode(), Some(Opcode::FAdd | Opcode::FSub))
    }

    pub fn is_division(self) -> bool {
        self.opcode() == Some(Opcode::FDiv)
    }

    /// Whether it computes with floating-point numbers in a way that may round.
    pub fn is_float_arithmetic(self) -> bool {
        use Opcode::*;
        match self.opcode() {
            Some(FAdd | FSub | FMul | FDiv | FRem) => true,
            Some(Call) => {
                self.is_intrinsic()
                    && self.operands().any(|operand| operand.ty().is_float())
                    && !self.touches_memory()
            }
            _ => false,
        }
    }

    pub fn negates_or_widens(self) -> bool {
        matches!(self.opcode(), Some(Opcode::FNeg | Opcode::FPExt))
            || self.calls_intrinsic("llvm.canonicalize.")
    }

    pub fn moves_lanes(self) -> bool {
        self.is_lane_access() || self.opcode() == Some(Opcode::ShuffleVector)
    }

    fn fast_math_flags(self) -> LLVMFastMathFlags {
        // SAFETY: the flags are read only from a value that can have them.
        unsafe {
            match LLVMCanValueUseFastMathFlags(self.raw()) {
                0 => LLVMFastMathNone,
                _ => LLVMGetFastMathFlags(self.raw()),
            }
        }
    }

    /// Whether its flags allow other changes in rounding than fusing. Without infinities, llc fuses `(x + 1) * y`.
    pub fn is_relaxed(self) -> bool {
        let relaxing = LLVMFastMathAllowReassoc
            | LLVMFastMathAllowReciprocal
            | LLVMFastMathApproxFunc
            | LLVMFastMathNoInfs;
        self.fast_math_flags() & relaxing != 0
    }

    fn opcode(self) -> Option<Opcode> {
        self.is_instruction()
            .then(|| self.instruction().get_opcode())
    }

    pub fn compares_floats(self) -> bool {
        self.opcode() == Some(Opcode::FCmp)
    }

    /// Whether it has no other kinds of metadata than these, besides its debug info.
    pub fn has_only_metadata(self, kinds: &[&str]) -> bool {
        let kinds = Vec::from_iter(kinds.iter().map(Text::of));
        // SAFETY: any live instruction will do.
        unsafe { super::shim::wavefit_has_only_metadata(self.instruction(), Slice::of(&kinds)) }
    }

    /// Whether a load or store is atomic.
    pub fn is_atomic(self) -> bool {
        self.instruction().get_atomic_ordering() != Ok(AtomicOrdering::NotAtomic)
    }

    pub fn is_volatile(self) -> bool {
        match self.op() {
            Op::Load(_) | Op::Store { .. } => self.instruction().get_volatile() == Ok(true),
            Op::Fill(_) | Op::Copy(_) => self.operand(3).as_unsigned() != Some(0),
            _ => false,
        }
    }

    pub fn drop_volatile(self) {
        match self.op() {
            Op::Fill(..) | Op::Copy(..) => self.set_operand(3, self.operand(3).ty().zero()),
            _ => self.instruction().set_volatile(false).expect("an access"),
        }
    }
}

impl Function {
    /// The byte offsets that a GEP adds, in order. Absent for vectors of pointers and unsized types.
    pub fn gep_steps(&self, gep: Value) -> Option<Vec<GepStep>> {
        gep.ty().address_space()?;
        assert!(matches!(gep.op(), Op::Gep { .. }));
        // SAFETY: it is a GEP.
        let mut ty = Type::new(unsafe { LLVMGetGEPSourceElementType(gep.raw()) });
        let mut steps = Vec::new();
        for index in gep.operands().skip(1) {
            ty = match ty.shape() {
                // The first index steps over whole values of the source type.
                _ if steps.is_empty() => ty,
                Shape::Struct(fields) => {
                    let field = index.as_unsigned()? as usize;
                    steps.push(GepStep::Constant(self.field_offset(ty, field).into()));
                    ty = fields[field];
                    continue;
                }
                Shape::Array { element, .. } => element,
                Shape::Vector { element, .. }
                    if self.allocation_size(element)? * 8 == self.bits(element) =>
                {
                    element
                }
                _ => return None,
            };
            let stride = self.allocation_size(ty)?;
            steps.push(match index.as_signed() {
                Some(index) => GepStep::Constant(i128::from(index) * i128::from(stride)),
                None => GepStep::Scaled { index, stride },
            });
        }
        Some(steps)
    }
}
