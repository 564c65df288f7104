//! Runs AMD GPU machine code, one wave at a time. Nothing here uses LLVM or does I/O.
//!
//! The tables say what instructions compute. The oracle's interpreter runs them on real data, and
//! [`dry`] runs them without any. Every instruction takes effect at once.

mod access;
mod bits;
mod comparison;
mod cross_lane;
pub mod dry;
mod executable;
mod fields;
mod float_table;
mod scalar;
mod state;
mod vector;
mod vector_table;

pub use access::{Memory, Reach, Space};
pub use bits::{LANES, Row, lanes};
pub use executable::{Executable, Next, Semantics};
pub use state::Wave;
