//! Runs assembly as the waves of one work-group, on real data. The `wave` crate says what instructions do.
//!
//! Every instruction takes effect at once, so a missing wait goes unseen. Registers and memory
//! hold junk until they are written.

mod assembly;
mod launch;
mod memory;

use std::fmt;

use anyhow::{Context, Result, bail};
use fastrand::Rng;
pub use wave::LANES;
use wave::{Next, Reach, Wave};

pub use assembly::Assembly;
use assembly::{address_of, index_of};
pub use launch::{Passed, Trace, interleave, run, watch};
pub use memory::FOR_OTHER_WAVES;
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

/// A wave, and how far it has got.
struct Running {
    wave: Wave,
    next: u64,
    is_at_barrier: bool,
}

/// Runs the waves to their ends. After an access, `rng` may give another its turn.
fn execute(
    waves: &mut [Running],
    memory: &mut Memory,
    assembly: &Assembly,
    mut rng: Rng,
    watcher: Watcher,
) -> Result<()> {
    let (mut current, accesses_in_a_turn) = (0, 1 << rng.u32(..6));
    for _ in 0..STEP_LIMIT {
        let is_ready = |running: &Running| running.next != HOST && !running.is_at_barrier;
        if !waves.iter().any(is_ready) {
            if waves.iter().all(|running| running.next == HOST) {
                return Ok(());
            }
            waves
                .iter_mut()
                .for_each(|running| running.is_at_barrier = false);
            memory.let_other_waves_write();
        }
        while !is_ready(&waves[current]) {
            current = rng.usize(..waves.len());
        }
        memory.first_thread = current * LANES;
        if step(&mut waves[current], memory, assembly, watcher)?
            && rng.u32(..accesses_in_a_turn) == 0
        {
            current = rng.usize(..waves.len());
        }
    }
    bail!("the program does not end")
}

/// Returns whether the instruction was an access.
fn step(
    running: &mut Running,
    memory: &mut Memory,
    assembly: &Assembly,
    watcher: Watcher,
) -> Result<bool> {
    let Running { wave, next, .. } = running;
    let index = index_of(*next).filter(|&index| index < assembly.code.len());
    let index = index.with_context(|| format!("a jump to {next:#x}"))?;
    let (line, following) = (&assembly.code[index], address_of(index + 1));
    let context = || format!("at `{}`", line.text);
    let instruction = assembly.decoded(line).as_ref();
    let instruction = (instruction.map_err(|what| Lacks(what.clone()))).with_context(context)?;
    let reach = instruction.reach(wave);
    watcher(index, reach.as_ref());
    memory.is_volatile = line.text.contains("store") && line.text.contains("sc0 sc1");
    *next = match (instruction.run(wave, following, memory)).with_context(context)? {
        Next::Following => following,
        Next::Jump(target) => target,
        Next::End => HOST,
        Next::Trap => bail!("a trap"),
    };
    running.is_at_barrier = line.text.starts_with("s_barrier");
    Ok(reach.is_some())
}
