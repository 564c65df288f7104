//! The edge of the program: files, child processes and signals.

mod cleanup;
pub mod files;
pub(crate) mod process;
mod runner;
pub(crate) mod user_cache;

pub use cleanup::watch_signals;
pub use runner::{Observer, Runner};
