//! Finds the kernels in built code, with their figures. No file is opened here.

pub mod assembly;
pub mod binary;
pub mod bundle;
mod code_object;
pub mod flydsl;
mod kernel;
mod mlir;
mod offloading;
mod pickle;

pub use code_object::digests;

use crate::model::Kernel;

/// The code that some kernels were read from.
#[derive(Clone, Copy)]
pub enum MachineCode<'a> {
    Assembly(&'a str),
    Object(&'a [u8]),
}

/// Looks at some kernels' code while that is in memory, and adds what it finds to them.
pub type Visitor<'a> = &'a (dyn Fn(MachineCode, &mut [Kernel]) -> anyhow::Result<()> + Sync);

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub counts_instructions: bool,
    pub visit: Visitor<'a>,
}
