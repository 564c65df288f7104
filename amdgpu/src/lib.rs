//! What the driver must agree on with the plugin and with the recorder. Nothing here uses LLVM or does I/O.

pub mod llvm;
pub mod message;
pub mod occupancy;
mod processor;
pub mod product;
pub mod recorder;
pub mod setting;
mod target;
pub mod text;
pub mod tuning;

pub use occupancy::Gpu;
pub use processor::{Agprs, Encoding, PROCESSORS, Processor, SgprFile};
pub use target::{Target, retargeted};

/// The size gate's default, which is also the most elements that LLVM promotes by itself.
pub const DEFAULT_MAX_ELEMENTS: u32 = 32;

/// The largest work-group, which is what LLVM assumes of a kernel that has no launch bound.
pub const MAX_WORKGROUP_SIZE: u32 = 1024;

/// With this in its environment, the plugin does not warn of arrays in memory. `wavefit cc` sets it.
pub const QUIET_VARIABLE: &str = "WAVEFIT_QUIET";

/// The plugin creates the file that this names if a pass changes any code. `wavefit cc` sets it.
pub const MARK_VARIABLE: &str = "WAVEFIT_MARK";
