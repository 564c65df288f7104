//! What a compiler is, the plugin that fits it, and running it on a job.

mod build;
mod clang;
mod compiler;
mod experiment;
mod ir;
mod job;
pub mod plugin;

pub(crate) use build::{Build, Compiled};
pub(crate) use clang::{Language, Source};
pub use compiler::{Compiler, LLVM_MAJOR};
pub(crate) use ir::{Module, NotForAmdGpu};
pub(crate) use job::{Job, Program};
