//! What a compiler is, the plugin that fits it, and running it on a job.

mod build;
mod cache;
mod clang;
mod compiler;
mod experiment;
mod inspect;
mod installed;
pub(crate) mod invocation;
mod ir;
mod job;
pub mod plugin;
mod plugin_source;
mod tuned;
mod weaken;
mod without_plugin;

pub(crate) use build::{Build, Compiled};
pub(crate) use cache::Cache;
pub(crate) use clang::{Language, Source};
pub use compiler::{Compiler, Passes};
pub(crate) use inspect::disassemble;
pub use installed::{LLVM_MAJOR, installed_clangs};
pub(crate) use invocation::{DebugInfo, Invocation};
pub(crate) use ir::{Module, NotForAmdGpu};
pub(crate) use job::{Job, Program};
pub use tuned::TuningFile;
pub(crate) use without_plugin::Attributes;
