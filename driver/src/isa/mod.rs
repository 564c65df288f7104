//! Reads machine code, as text or as bytes, into kernels and their figures. No I/O happens here.
//!
//! `assembly` and `machine_code` both give `Function`s. `counts`, `frame` and `live` work on their
//! `graph` and their operands' `roles`. `binary`, `bundle` and `code_object` find the bytes.

pub mod assembly;
pub mod binary;
pub mod blame;
pub mod bundle;
mod calls;
mod code_object;
mod counts;
mod dwarf;
mod encoding;
pub mod frame;
pub mod graph;
pub mod instruction;
pub mod lines;
pub mod listing;
pub mod live;
mod machine_code;
pub mod metadata;
mod offloading;
pub mod registers;
pub mod roles;
pub mod work;

pub use calls::CallGraph;
pub use code_object::digests;
pub use counts::scratch_accesses;

use crate::model::Kernel;
use crate::model::pressure::Code;

/// Looks at some kernels' code while that is in memory, and adds what it finds to them.
pub type Visitor<'a> = &'a (dyn Fn(&Code, &mut [Kernel]) -> anyhow::Result<()> + Sync);

/// How much to take from built code. Each includes those before it.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    Resources,
    Counts,
    Code(Visitor<'a>),
}
