//! Reads machine code, as text or as bytes, into kernels and their figures. No I/O happens here.
//!
//! `assembly` and `machine_code` both give the `Function`s of `code`, on which `counts` and
//! `frame` work, and `live` on those of a `listing`. `binary`, `bundle` and `code_object` find the bytes.

pub mod assembly;
pub mod binary;
pub mod bundle;
mod calls;
mod code;
mod code_object;
mod counts;
mod dwarf;
mod encoding;
pub mod frame;
mod instruction;
pub mod lines;
pub mod listing;
pub mod live;
mod machine_code;
mod metadata;
mod offloading;
pub mod registers;
mod weight;

pub use calls::CallGraph;
pub use counts::scratch_accesses;
pub use weight::loop_weighted;

/// How much to take from built code. Each includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Resources,
    Counts,
    Code,
}
