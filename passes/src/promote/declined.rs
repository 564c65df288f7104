//! Why an object stays in memory.

use std::fmt;

use amdgpu::message::Obstacle;

use crate::llvm::Value;

pub struct Declined {
    pub reason: Reason,
    /// The use that is to blame.
    pub at: Value,
}

pub enum Reason {
    PassedToCall(Option<Value>),
    AddressStored,
    AddressAsInteger,
    AddressOrdered,
    Escapes,
    Volatile,
    Atomic,
    DynamicAllocation,
    UnsupportedType,
    OutOfBounds,
    TooLarge,
    Rounding,
    Slower { ratio: f64 },
    OverGate { elements: i64, gate: i64 },
    OverBudget { needed: i64, limit: Limit },
}

/// The number of VGPRs that an array would exceed.
#[derive(Clone, Copy)]
pub enum Limit {
    /// Beyond these, registers are spilled.
    LaunchBounds { vgprs: i64 },
    /// Beyond these, the function has fewer waves than now.
    Occupancy { vgprs: i64, waves: u32 },
}

impl Reason {
    pub fn at(self, at: Value) -> Declined {
        Declined { reason: self, at }
    }

    /// Whether llc's own promotion is certain to leave the object in memory too.
    pub fn also_stops_llc(&self) -> bool {
        matches!(
            self,
            Self::PassedToCall(_)
                | Self::AddressStored
                | Self::AddressAsInteger
                | Self::AddressOrdered
                | Self::Volatile
                | Self::Atomic
                | Self::DynamicAllocation
        )
    }

    /// Its name is also that of the remark.
    pub fn obstacle(&self) -> Obstacle {
        match self {
            Self::PassedToCall(_) => Obstacle::PassedToCall,
            Self::AddressStored => Obstacle::AddressStored,
            Self::AddressAsInteger => Obstacle::AddressAsInteger,
            Self::AddressOrdered => Obstacle::AddressOrdered,
            Self::Escapes => Obstacle::Escapes,
            Self::Volatile => Obstacle::Volatile,
            Self::Atomic => Obstacle::Atomic,
            Self::DynamicAllocation => Obstacle::DynamicAllocation,
            Self::UnsupportedType => Obstacle::UnsupportedType,
            Self::OutOfBounds => Obstacle::OutOfBounds,
            Self::TooLarge => Obstacle::TooLarge,
            Self::Rounding => Obstacle::Rounding,
            Self::Slower { .. } => Obstacle::Slower,
            Self::OverGate { .. } => Obstacle::OverGate,
            Self::OverBudget { .. } => Obstacle::OverBudget,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Self::PassedToCall(Some(callee)) => &format!(
                "its address escapes to a call of '{}'",
                callee.demangled_name()
            ),
            Self::PassedToCall(None) => {
                "its address escapes to an indirect call or to inline assembly"
            }
            Self::AddressStored => "its address escapes by being stored to memory",
            Self::AddressAsInteger => "its address escapes as an integer",
            Self::AddressOrdered => "its address is ordered against a pointer to other memory",
            Self::Escapes => "its address escapes to a use that cannot be followed",
            Self::Volatile => "it has a volatile access",
            Self::Atomic => "it has an atomic access",
            Self::DynamicAllocation => "it is allocated at run time",
            Self::UnsupportedType => "it holds a type that cannot be split into words",
            Self::OutOfBounds => "an access lies partly outside it",
            Self::TooLarge => "it is far larger than the register file",
            Self::Rounding => "in registers, the arithmetic around it might round differently",
            Self::Slower { ratio } => &format!(
                "as often as it is indexed, registers would cost an estimated {ratio:.1} times what scratch does"
            ),
            Self::OverGate { elements, gate } => &format!(
                "a run-time index can reach {elements} elements, over the size gate of {gate}"
            ),
            Self::OverBudget { needed, limit } => &format!(
                "it is over the register budget: with it an estimated {needed} VGPRs are live, \
                 and {limit}"
            ),
        };
        out.write_str(text)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LaunchBounds { vgprs } => write!(out, "the launch bounds allow {vgprs}"),
            Self::Occupancy { vgprs, waves } => write!(
                out,
                "an occupancy of {waves} allows {vgprs}; no loop uses it, so it is not worth a wave"
            ),
        }
    }
}
