//! What wavefit knows about a kernel. Plain data: nothing here reads a file or runs a program.

mod attached;
mod diagnosis;
pub mod dispatch;
pub mod explanation;
mod figures;
pub mod frame;
mod kernel;
pub(crate) mod launch;
pub mod pressure;
mod report;
pub(crate) mod saved;
mod shipped;
mod slowdown;
pub mod timing;
pub mod triage;
pub mod tuning;

pub use amdgpu::Target;
pub use amdgpu::message::{Finding, Location, Severity};
pub use amdgpu::occupancy::{OccupancyLimit, Resource, Step};
pub use diagnosis::{Diagnosis, Examined};
pub use figures::{Figure, Figures};
pub use kernel::{Kernel, readable_name};
pub use launch::{Allocation, Launch, LaunchRule, Launches};
pub use report::{Failure, Report, SCHEMA, Status, Verdict};
pub use slowdown::{Slowdown, SlowdownKind};
pub use timing::Timing;
