//! Reads machine code, as text or as bytes, into kernels and their figures. No I/O happens here.
//!
//! `assembly` and `machine_code` both give `Function`s. `counts`, `frame` and `live` work on their
//! `graph` and their operands' `roles`. `binary`, `bundle` and `code_object` find the bytes.

pub mod assembly;
pub mod binary;
pub mod bundle;
mod calls;
mod code_object;
mod counts;
mod dwarf;
mod encoding;
pub mod frame;
mod graph;
pub mod instruction;
pub mod lines;
pub mod listing;
pub mod live;
mod machine_code;
mod metadata;
mod offloading;
pub mod registers;
pub mod roles;

pub use calls::CallGraph;
pub use counts::scratch_accesses;

/// How much to take from built code. Each includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Resources,
    Counts,
    Code,
}
