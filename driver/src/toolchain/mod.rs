//! Finding and running clang, opt and llc. `Compiler` and `Build` are the way in.

mod build;
mod clang;
mod experiment;
mod ir;
mod llvm;
pub mod plugin;
mod remarks;
mod slots;

pub use build::{Build, Compiler, Settings, Side};
pub use clang::Language;
pub use ir::{Module, NotForAmdGpu};
pub use llvm::{LLVM_MAJOR, Llvm};
pub use remarks::Record;
