//! Safe access to LLVM: inkwell, with LLVM's C API and the C++ shim for what it lacks.
//!
//! inkwell has a type for each kind of value, and panics on kinds such as tokens. The passes meet
//! any IR, so [`Value`] and [`Type`] are untyped, and become inkwell's types for each operation.
//! That conversion checks the kind, and [`handle`] checks that nothing has been freed.
#![allow(unsafe_code)]

mod analysis;
mod assembly;
mod builder;
mod frame;
mod function;
mod handle;
pub mod host;
pub mod messages;
mod module;
mod op;
mod part;
mod remark;
mod shim;
mod types;
mod value;

pub use analysis::MemoryPlace;
pub use assembly::Mobility;
pub use builder::Builder;
pub use function::Function;
pub use handle::expire_all;
pub use inkwell::IntPredicate as Predicate;
pub use module::{Module, Signature};
pub use op::{GepStep, Op};
pub use remark::Remark;
pub use shim::{Host, Text};
pub use shim::{IntegerFacts, Severity};
pub use types::{Shape, Type};
pub use value::{Block, Value};
