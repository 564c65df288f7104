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
mod record;
mod report;

mod tune;

mod experiment;
mod flags;

mod measure;

mod discover;
mod observed;
mod sources;

mod request;

pub mod toolchain;

mod containers;
mod judge;
mod store;

pub mod model;

pub mod system;
pub mod text;

pub use check::{Comparison, Policy, check, diff, init, update};
pub use compile::compile;
pub use doctor::doctor;
pub use explain::explain;
pub use flags::{flags, plugin_for};
pub use frame::frames;
pub use launcher::launch;
pub use model::{Kernel, Report, Status, Target};
pub use observed::read_launches;
pub use record::{Program, record};
pub use report::{better, estimate, registers, report};
pub use request::{NothingMeasured, Patterns, Request};
pub use store::read_tuning;
pub use toolchain::Output;
pub use tune::{Aim, Limits, Shard, merge_tunings, tune};
