//! The edge of the program: files, child processes, signals and the terminal.

pub mod cleanup;
pub mod console;
pub mod files;
pub mod process;
