//! Estimates a kernel's time from its machine code, and finds what slows it down. No I/O happens here.
//!
//! ```text
//! code, launch ─▶ run ─▶ events ─┬▶ cost, model, grid ─▶ estimate, summary
//!                                └▶ slowdown
//! ```
//!
//! docs/estimate.md explains the model.

mod code;
mod cost;
mod evidence;
mod given;
mod grid;
pub mod launch;
mod model;
pub mod result;
mod run;
mod slowdown;
mod summary;

pub use code::Code;
pub use given::Given;
pub use grid::estimate;
pub use launch::Launch;
pub use result::{Estimate, MODEL, Ratio};
pub use run::Run;
pub use slowdown::{Slowdown, SlowdownKind};
