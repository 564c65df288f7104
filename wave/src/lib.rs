//! Runs AMD GPU machine code, one wave at a time. Nothing here uses LLVM or does I/O.
//!
//! The tables say what instructions do. The oracle's interpreter runs them on real data, and
//! [`dry`] runs them without any. Every instruction takes effect at once.

mod access;
mod cross_lane;
mod decode;
pub mod dry;
mod float_table;
mod operand;
mod scalar;
mod vector;
mod vector_table;

pub use access::{Access, Action, Memory, Reach, Space, Unit};
use decode::Condition;
pub use decode::{Instruction, Semantics, decode};
pub use operand::{EXEC, FILE, integer};
use operand::{M0, Operand, Place, VCC};

/// The most lanes that a wave has.
pub const LANES: usize = 64;

/// One vector register.
pub type Row = [u32; LANES];

/// An operand of up to 64 bits, in each lane.
type Column = [u64; LANES];

pub struct Wave {
    /// The SGPRs, with `vcc`, `m0` and `exec` at their numbers in gfx9's encoding.
    pub scalars: [u32; 128],
    /// The VGPRs, then the AGPRs.
    pub vectors: Vec<Row>,
    pub scc: bool,
    /// Whether `s_set_gpr_idx_on` is in force.
    indexing: bool,
    /// 32 or 64.
    lanes: usize,
}

/// Where a wave goes after an instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    Jump(u64),
    End,
    Trap,
}

/// The numbers of the lanes in a mask.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    /// All lanes are on, and all other registers are zero.
    pub fn new(lanes: usize) -> Wave {
        let mut wave = Wave {
            scalars: [0; 128],
            vectors: vec![[0; LANES]; 2 * FILE],
            scc: false,
            indexing: false,
            lanes,
        };
        wave.set_pair(EXEC, wave.all_lanes());
        wave
    }

    /// `following` is the address of the next instruction.
    pub fn step(
        &mut self,
        instruction: &Instruction,
        following: u64,
        memory: &mut dyn Memory,
    ) -> anyhow::Result<Flow> {
        let operands = &instruction.operands[..];
        match instruction.semantics {
            Semantics::Nothing => {}
            Semantics::End => return Ok(Flow::End),
            Semantics::Trap => return Ok(Flow::Trap),
            Semantics::Branch(condition) if self.holds(condition) => {
                return Ok(Flow::Jump(self.scalar(&operands[0])));
            }
            Semantics::Branch(_) => {}
            Semantics::GetPc => self.set_scalar(&operands[0], following),
            Semantics::Call => {
                let callee = self.scalar(&operands[1]);
                self.set_scalar(&operands[0], following);
                return Ok(Flow::Jump(callee));
            }
            Semantics::IndexOn => {
                let [index, mode] = [0, 1].map(|at| self.scalar(&operands[at]) as u32);
                self.scalars[M0] = self.scalars[M0] & !0xf0ff | mode << 12 | index & 0xff;
                self.indexing = true;
            }
            Semantics::IndexOff => self.indexing = false,
            Semantics::Scalar(operation) => self.scalar_operation(operation, operands),
            Semantics::Vector(operation) => self.vector_operation(operation, instruction),
            Semantics::Access(access) => {
                self.transfer(
                    access,
                    instruction,
                    &self.reach(access, instruction),
                    memory,
                )?;
            }
        }
        Ok(Flow::Next)
    }

    fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Always => true,
            Condition::Scc(set) => self.scc == set,
            Condition::Vcc(any) => (self.pair(VCC) & self.all_lanes() != 0) == any,
            Condition::Exec(any) => (self.active() != 0) == any,
        }
    }

    fn all_lanes(&self) -> u64 {
        u64::MAX >> (LANES - self.lanes)
    }

    pub fn active(&self) -> u64 {
        self.pair(EXEC) & self.all_lanes()
    }

    pub fn pair(&self, first: usize) -> u64 {
        u64::from(self.scalars[first]) | u64::from(self.scalars[first + 1]) << 32
    }

    pub fn set_pair(&mut self, first: usize, value: u64) {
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
            _ if word >= operand.words => {}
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
