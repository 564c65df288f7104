//! Runs gfx942 assembly as one wave of 64 lanes.
//!
//! Every instruction takes effect at once, so a missing wait goes unseen. Registers and memory
//! hold junk until they are written.

mod access;
mod assembly;
mod decode;
mod launch;
mod memory;
mod operand;
mod scalar;
mod vector;
mod vector_table;

use std::fmt;

use anyhow::{Context, Result, bail};

pub use assembly::Assembly;
use assembly::{address_of, index_of};
use decode::{Condition, Instruction, Semantics};
pub use launch::{Passed, Trace, run};
use memory::Memory;
use operand::{EXEC, M0, Operand, Place, VCC};

pub const LANES: usize = 64;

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

struct Wave {
    /// The SGPRs, with `vcc`, `m0` and `exec` at their numbers in the encoding.
    scalars: [u32; 128],
    /// The VGPRs, then the AGPRs.
    vectors: Vec<[u32; LANES]>,
    scc: bool,
    /// Whether `s_set_gpr_idx_on` is in force.
    indexing: bool,
    memory: Memory,
}

/// The numbers of the lanes in a mask.
fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 == 1)
}

impl Wave {
    fn execute(&mut self, assembly: &Assembly, mut next: u64) -> Result<()> {
        for _ in 0..STEP_LIMIT {
            if next == HOST {
                return Ok(());
            }
            let line = index_of(next).and_then(|index| assembly.code.get(index));
            let line = line.with_context(|| format!("a jump to {next:#x}"))?;
            let stepped = match assembly.decoded(line) {
                Ok(instruction) => self.step(instruction, next),
                Err(what) => Err(Lacks(what.clone()).into()),
            };
            next = stepped.with_context(|| format!("at `{}`", line.text))?;
        }
        bail!("the program does not end")
    }

    /// Returns the address of the instruction to run next.
    fn step(&mut self, instruction: &Instruction, address: u64) -> Result<u64> {
        let operands = &instruction.operands[..];
        let following = address + address_of(1) - address_of(0);
        match instruction.semantics {
            Semantics::Nothing => {}
            Semantics::End => return Ok(HOST),
            Semantics::Trap => bail!("a trap"),
            Semantics::Branch(condition) if self.holds(condition) => {
                return Ok(self.scalar(&operands[0]));
            }
            Semantics::Branch(_) => {}
            Semantics::GetPc => self.set_scalar(&operands[0], following),
            Semantics::Call => {
                let callee = self.scalar(&operands[1]);
                self.set_scalar(&operands[0], following);
                return Ok(callee);
            }
            Semantics::IndexOn => {
                let [index, mode] = [0, 1].map(|at| self.scalar(&operands[at]) as u32);
                self.scalars[M0] = self.scalars[M0] & !0xf0ff | mode << 12 | index & 0xff;
                self.indexing = true;
            }
            Semantics::IndexOff => self.indexing = false,
            Semantics::Scalar(operation) => self.scalar_operation(operation, operands),
            Semantics::Vector(operation) => self.vector_operation(operation, instruction),
            Semantics::Access(access) => self.access(access, instruction)?,
        }
        Ok(following)
    }

    fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Always => true,
            Condition::Scc(set) => self.scc == set,
            Condition::Vcc(any) => (self.pair(VCC) != 0) == any,
            Condition::Exec(any) => (self.pair(EXEC) != 0) == any,
        }
    }

    fn pair(&self, first: usize) -> u64 {
        u64::from(self.scalars[first]) | u64::from(self.scalars[first + 1]) << 32
    }

    fn set_pair(&mut self, first: usize, value: u64) {
        self.scalars[first] = value as u32;
        self.scalars[first + 1] = (value >> 32) as u32;
    }

    /// The low 64 bits of an operand, as one lane sees them.
    fn value(&self, operand: &Operand, lane: usize) -> u64 {
        match operand.place {
            Place::Scalar(number) if operand.words == 1 => self.scalars[number].into(),
            Place::Scalar(number) => self.pair(number),
            Place::Vector(number) if operand.words == 1 => self.vectors[number][lane].into(),
            Place::Vector(number) => {
                u64::from(self.vectors[number][lane])
                    | u64::from(self.vectors[number + 1][lane]) << 32
            }
            Place::Constant(bits) => bits,
            Place::Scc => self.scc.into(),
            Place::Off => 0,
        }
    }

    fn set_value(&mut self, operand: &Operand, lane: usize, value: u64) {
        self.set_word(operand, 0, lane, value as u32);
        if operand.words > 1 {
            self.set_word(operand, 1, lane, (value >> 32) as u32);
        }
    }

    fn set_word(&mut self, operand: &Operand, word: usize, lane: usize, value: u32) {
        match operand.place {
            Place::Scalar(number) => self.scalars[number + word] = value,
            Place::Vector(number) => self.vectors[number + word][lane] = value,
            _ => {}
        }
    }

    fn scalar(&self, operand: &Operand) -> u64 {
        self.value(operand, 0)
    }

    fn set_scalar(&mut self, operand: &Operand, value: u64) {
        self.set_value(operand, 0, value);
    }
}
