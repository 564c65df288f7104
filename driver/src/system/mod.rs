//! The edge of the program: files, child processes and signals.

mod cleanup;
#[cfg_attr(not(feature = "helpers"), doc(hidden))]
pub mod files;
pub(crate) mod process;
mod runner;
pub(crate) mod user_cache;

#[cfg_attr(not(feature = "helpers"), doc(hidden))]
pub use cleanup::watch_signals;
pub use runner::{Observer, Runner};
