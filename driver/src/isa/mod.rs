//! Reads machine code, as text or as bytes, into kernels and their figures. No I/O happens here.
//!
//! `assembly` and `machine_code` both give the `Function`s of `code`, on which `counts` and
//! `frame` work. `binary`, `bundle` and `code_object` find the bytes.

pub mod assembly;
pub mod binary;
mod bundle;
mod calls;
mod code;
mod code_object;
mod counts;
mod encoding;
pub mod frame;
mod instruction;
mod machine_code;
mod metadata;
mod offloading;
mod registers;

pub use calls::CallGraph;
