//! Reads machine code, as text or as bytes, into kernels and their figures. No I/O happens here.

pub mod assembly;
pub mod binary;
mod bundle;
mod code_object;
mod counts;
mod encoding;
pub mod frame;
mod machine_code;
mod metadata;
mod occupancy;

pub use code_object::Reading;
pub use metadata::Launch;
