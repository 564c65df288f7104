//! Reads machine code, as text or as bytes, and analyses it. No I/O happens here.
//!
//! `assembly` and `machine_code` both give functions of one type of [`Instruction`]. The analyses of
//! frames and of live registers, the dry run and the model of time all work on that type.

pub mod access;
pub mod assembly;
pub mod blame;
mod body;
pub mod calls;
mod disassembly;
mod dwarf;
pub mod elf;
mod encoding;
pub mod frame;
pub mod graph;
pub mod instruction;
pub mod lines;
pub mod listing;
pub mod live;
pub mod machine_code;
pub mod metadata;
pub mod operand;
mod parameters;
pub mod roles;
pub mod scratch;
pub mod work;

pub use instruction::{Function, Instruction};
