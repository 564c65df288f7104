//! What wavefit knows about a kernel. Plain data: nothing here reads a file or runs a program.

pub mod application;
mod condition;
mod diagnosis;
mod edit;
pub mod explanation;
mod figures;
mod kernel;
mod launch;
mod names;
pub mod observation;
pub mod observed;
pub mod pressure;
mod report;
mod spelling;
#[cfg(test)]
pub(crate) mod tests;
pub mod triage;
mod trial;
pub mod tuning;

pub use amdgpu::Target;
pub use amdgpu::message::{Finding, Location, Severity};
pub use amdgpu::occupancy::{OccupancyLimit, Resource, Step};
pub use condition::Condition;
pub use diagnosis::{Diagnosis, Examined};
pub use edit::{Edit, Edits, UNSAFE_ATOMICS, VGPR_FORM};
pub use estimate::{Estimate, Launch, Ratio, Slowdown, SlowdownKind};
pub use figures::{Figure, Figures};
pub use kernel::{Kernel, OtherBuild, Size, Time};
pub(crate) use launch::pattern;
pub use launch::{Allocation, LaunchRule, Launches};
pub use names::{readable_name, readable_names, split_template};
pub use report::{Estimated, Failure, Frames, Report, Status, Verdict};
pub use trial::{Ratios, Trial};
