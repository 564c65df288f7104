//! Runs gfx942 assembly as one wave of 64 lanes, on real data. The `wave` crate says what instructions do.
//!
//! Every instruction takes effect at once, so a missing wait goes unseen. Registers and memory
//! hold junk until they are written.

mod assembly;
mod launch;
mod memory;

use std::fmt;

use anyhow::{Context, Result, bail};
pub use wave::LANES;
use wave::{Flow, Reach, Semantics, Wave};

pub use assembly::Assembly;
use assembly::{address_of, index_of};
pub use launch::{Passed, Trace, run, watch};
use memory::Memory;

/// Generated programs take some thousands of steps.
const STEP_LIMIT: usize = 1_000_000;
/// The return address of a function that is run without a caller.
const HOST: u64 = 0x7e57_0000_0000;

/// The interpreter is at fault and not the program, so this is never set aside.
#[derive(Debug)]
pub struct Lacks(String);

impl fmt::Display for Lacks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the wave interpreter lacks this: {}", self.0)
    }
}

impl std::error::Error for Lacks {}

/// Is told of each instruction that runs, by its index, with where it reaches if it is an access.
pub type Watcher<'a> = &'a mut dyn FnMut(usize, Option<&Reach>);

fn execute(
    wave: &mut Wave,
    memory: &mut Memory,
    assembly: &Assembly,
    mut next: u64,
    watcher: Watcher,
) -> Result<()> {
    for _ in 0..STEP_LIMIT {
        if next == HOST {
            return Ok(());
        }
        let index = index_of(next).filter(|&index| index < assembly.code.len());
        let index = index.with_context(|| format!("a jump to {next:#x}"))?;
        let (line, following) = (&assembly.code[index], address_of(index + 1));
        let context = || format!("at `{}`", line.text);
        let instruction = assembly.decoded(line).as_ref();
        let instruction = instruction
            .map_err(|what| Lacks(what.clone()))
            .with_context(context)?;
        match instruction.semantics {
            Semantics::Access(access) => watcher(index, Some(&wave.reach(access, instruction))),
            _ => watcher(index, None),
        }
        if line.text.starts_with("s_barrier") {
            memory.let_other_waves_write();
        }
        memory.is_volatile = line.text.contains("store") && line.text.contains("sc0 sc1");
        next = match wave
            .step(instruction, following, memory)
            .with_context(context)?
        {
            Flow::Next => following,
            Flow::Jump(target) => target,
            Flow::End => HOST,
            Flow::Trap => bail!("a trap"),
        };
    }
    bail!("the program does not end")
}
