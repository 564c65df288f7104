//! What a compiler is, the plugin that fits it, and running it on a job.

mod build;
mod cache;
mod clang;
mod compiled;
mod compiler;
mod inspect;
mod installed;
pub(crate) mod invocation;
mod ir;
mod ir_text;
mod job;
pub mod plugin;
mod plugin_source;
mod recipe;
mod remarks;
mod run;
mod tuning_file;
mod weaken;

pub(crate) use build::Build;
pub(crate) use cache::Cache;
pub(crate) use clang::{Language, Source};
pub(crate) use compiled::Compiled;
pub(crate) use compiler::NotClang;
pub use compiler::{Compiler, Passes};
pub(crate) use inspect::disassemble;
pub use installed::{LLVM_MAJOR, installed_clangs};
pub(crate) use invocation::{DebugInfo, Invocation};
pub(crate) use ir::{Module, NotForAmdGpu};
pub(crate) use ir_text::kernel_names;
pub(crate) use job::{Job, Program};
pub use recipe::Output;
pub(crate) use recipe::{Recipe, Watch};
pub(crate) use run::Trial;
pub use tuning_file::TuningFile;
