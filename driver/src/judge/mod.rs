//! The one definition of "better". No other module decides which of two builds of a kernel to prefer.
//!
//! `rules` compares and ranks by limits that it is given, and `time` says what an estimate's change
//! means. Each other file has the limits and the decisions of one command:
//!
//! | | May not get worse | May be given up | Ranks by |
//! |---|---|---|---|
//! | `compile`, `cc`, `report` | time, scratch, waves, spills | waves and spills, for time; under a raised gate, all but scratch, for memory | |
//! | `tune` | time, scratch, stack, LDS; instructions beyond `--max-cost` | | time; with `--benchmark`, the measured one |
//! | `tune --aim waves` | waves, scratch, stack, spills, LDS; instructions beyond `--max-cost` | with `--trade-waves`, waves for all the scratch; the passes' instructions, for memory | scratch, waves, instructions |
//! | `explain` | nothing: losses are listed | | stack, scratch, LDS; then spills or waves, if that was all the trouble |
//! | `check`, `diff` | what the policy says | all but the stack and VGPR spills, for half the scratch; waves that cost no time | |
//! | `better`, for Triton | launching at all | | time; of equals, scratch and waves |
//!
//! Time is the estimate. Where there is none, `compile` allows 2% more instructions, and `tune` aims at waves.
//! The plugin alone compares nothing, so it ships what the passes give.

pub mod change;
pub mod configurations;
pub mod guard;
pub mod remedies;
mod rules;
pub mod search;
#[cfg(test)]
mod tests;
mod time;

pub use rules::{Judge, Tolerance};
pub use time::{Pace, gains_by_waves};
