//! Reads machine code, as text or as bytes, into kernels and their figures. No I/O happens here.

pub mod assembly;
mod counts;
mod metadata;
mod occupancy;

pub use metadata::Launch;
