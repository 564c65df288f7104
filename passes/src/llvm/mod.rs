//! The only home of `unsafe`: LLVM's C API, the C++ shim and inkwell, behind plain handles.
//!
//! [`Value`], [`Block`] and [`Type`] are copyable handles into the host's IR. They are valid while
//! one pass runs on one function, except that a value must not be used once it is erased. The
//! passes therefore erase last, and keep no handle across [`Function::clean_up`].
#![allow(unsafe_code)]

/// Calls into LLVM with handles that keep the rule above.
macro_rules! ffi {
    ($call:expr) => {{
        #[allow(clippy::undocumented_unsafe_blocks, reason = "see the module comment")]
        unsafe {
            $call
        }
    }};
}

mod analysis;
mod builder;
mod entry;
mod frame;
mod function;
mod inspect;
pub mod messages;
mod op;
mod remark;
mod shim;
mod types;
mod value;

pub use analysis::IntegerFacts;
pub use builder::Builder;
pub use function::Function;
pub use inkwell::IntPredicate as Predicate;
pub use op::{GepStep, Op};
pub use remark::{Remark, Severity};
pub use types::{Shape, Type};
pub use value::{Block, Value};
