//! Why an object does not cross a call in registers.

use std::fmt;

use crate::llvm::Value;

/// A variant that holds a function is about that callee.
#[derive(Clone, Copy, Debug)]
pub enum Declined {
    UnknownCallee,
    Interposable(Value),
    OffLimits(Value),
    Uncopyable(Value),
    UnusualCall,
    Recursive(Value),
    Escapes,
    AddressCompared,
    MixedPointer,
    VolatileOrAtomic,
    UnsupportedType,
    DynamicAllocation,
    RuntimeArgument,
    OutOfBounds,
    TooLarge,
    OverGate { elements: i64, gate: i64 },
    OverConvention { needed: i64, limit: i64 },
    OverBudget { needed: i64, limit: i64 },
    CostsWave { before: i64, after: i64 },
    TooManyCopies(Value),
    LongCallee(Value),
}

impl Declined {
    /// The name of the remark, which is that of the variant.
    pub fn name(self) -> String {
        let text = format!("{self:?}");
        text.chars().take_while(char::is_ascii_alphabetic).collect()
    }
}

impl fmt::Display for Declined {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let about = |callee: Value, text| format!("'{}' {text}", callee.demangled_name());
        let text = match *self {
            Self::UnknownCallee => "it reaches a call whose code is not in this module",
            Self::Interposable(callee) => &about(callee, "may be replaced by the linker"),
            Self::OffLimits(callee) => &about(callee, "is optnone or under -wavefit-skip"),
            Self::Uncopyable(callee) => &about(callee, "cannot be given another signature"),
            Self::UnusualCall => "it reaches a call that cannot be changed, or is passed byval",
            Self::Recursive(callee) => &about(callee, "is recursive, or too many calls deep"),
            Self::Escapes => "its address escapes",
            Self::AddressCompared => "its address is compared with another pointer",
            Self::MixedPointer => "a pointer may be to it or to something else",
            Self::VolatileOrAtomic => "it has a volatile or atomic access",
            Self::UnsupportedType => "it holds a type that cannot be split into words",
            Self::DynamicAllocation => "it is allocated at run time",
            Self::RuntimeArgument => "a call is given a run-time offset into it",
            Self::OutOfBounds => "an argument or a part of an access lies outside it",
            Self::TooLarge => "it is far larger than the register file",
            Self::OverGate { elements, gate } => {
                &format!("{elements} elements are in reach, over the size gate of {gate}")
            }
            Self::OverConvention { needed, limit } => &format!(
                "a call would need {needed} VGPRs for its arguments or its result, \
                 and those past {limit} go on the stack"
            ),
            Self::OverBudget { needed, limit } => &format!(
                "with it an estimated {needed} VGPRs are live, and there is room for {limit}"
            ),
            Self::CostsWave { before, after } => &format!(
                "an estimated {before} VGPRs would become {after}, which may cost a wave, \
                 and no loop would lose its scratch traffic"
            ),
            Self::LongCallee(callee) => &about(callee, "is too long to copy"),
            Self::TooManyCopies(callee) => &about(callee, "would need too many copies"),
        };
        out.write_str(text)
    }
}
