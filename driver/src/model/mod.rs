//! What wavefit knows about a kernel. Plain data: nothing here reads a file or runs a program.

pub mod explanation;
mod figures;
mod finding;
pub mod frame;
mod kernel;
mod target;

pub use figures::{Figure, Figures};
pub use finding::{Finding, Location, Severity};
pub use kernel::{Failure, Kernel, OccupancyLimit, Report, Resource, SCHEMA, Step, readable_name};
pub use target::Target;
