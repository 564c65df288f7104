//! Finds, explains and checks scratch, spill and occupancy cliffs in AMD GPU kernels.
//!
//! Each of the `wavefit` command's jobs is one function here, from a [`Request`] to plain data.
//! This program holds a code object to a baseline:
//!
//! ```
//! use wavefit::{Policy, Request, Status};
//!
//! # std::env::set_current_dir("../tests/cli/data/released")?;
//! let request = Request::new(["kernels.hsaco"]);
//! for kernel in wavefit::report(&request)?.kernels {
//!     println!("{}: {:?} waves", kernel.title(), kernel.figures.occupancy);
//! }
//!
//! let comparison = wavefit::check(&request, "baseline.json".as_ref(), &Policy::default())?;
//! println!("{}", comparison.headline());
//! assert_eq!(comparison.status, Status::Fine);
//! # Ok::<(), anyhow::Error>(())
//! ```

// Each module imports only those of later groups.
pub mod render;

pub mod check;
mod compile;
mod doctor;
mod explain;
mod frame;
mod launcher;

mod tune;

mod flags;

mod guard;
mod pressure;
mod report;
mod sources;
mod time;

mod discover;

mod request;
pub mod toolchain;

mod isa;
mod judge;

pub mod model;
pub mod system;
// Helpers are hidden from the docs, but were released, so `ci/checks/semver.sh` still sees them.
#[cfg_attr(not(feature = "helpers"), doc(hidden))]
pub mod text;

pub use check::{Comparison, Policy, check, diff, init, update};
pub use compile::compile;
pub use discover::NothingMeasured;
pub use doctor::doctor;
pub use explain::explain;
pub use flags::flags;
#[doc(hidden)]
pub use flags::plugin_for;
pub use frame::frames;
pub use launcher::launch;
pub use model::{Kernel, Report, Status, Target};
pub use pressure::registers;
pub use report::{estimate, report};
pub use request::{Patterns, Request};
#[doc(hidden)]
pub use time::dry_run;
pub use toolchain::Output;
pub use tune::{Aim, Limits, Shard, merge_tunings, tune};
