//! The regression gate: the baseline's format, the policy, and the comparison. No I/O happens here.

pub mod baseline;
mod comparison;
mod identity;
mod policy;

pub use comparison::{Comparison, Entry, Observation, Outcome, Subject, Total};
pub use policy::{Policy, Verdict};
