//! What wavefit knows about a kernel. Plain data: nothing here reads a file or runs a program.

mod diagnosis;
pub mod explanation;
mod figures;
pub mod frame;
mod kernel;
pub(crate) mod launch;
pub mod pressure;
mod report;
pub(crate) mod saved;
mod shipped;
pub mod triage;
pub mod tuning;

pub use amdgpu::Target;
pub use amdgpu::message::{Finding, Location, Severity};
pub use amdgpu::occupancy::{OccupancyLimit, Resource, Step};
pub use diagnosis::{Diagnosis, Examined};
pub use figures::{Figure, Figures};
pub use kernel::{Kernel, readable_name};
pub use launch::{Allocation, Launch, LaunchRule, Launches};
pub use report::{Failure, Report, SCHEMA, Status};
