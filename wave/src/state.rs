//! A wave's registers.

use isa::operand::{EXEC, FILE, Operand, Place};

use crate::bits::{LANES, Row};

pub struct Wave {
    /// The SGPRs, with `vcc`, `m0` and `exec` at their numbers in gfx9's encoding.
    pub scalars: [u32; 128],
    /// The VGPRs, then the AGPRs.
    pub vectors: Vec<Row>,
    pub scc: bool,
    /// Whether `s_set_gpr_idx_on` is in force.
    pub(crate) indexing: bool,
    /// 32 or 64.
    pub(crate) lanes: usize,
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

    /// Zeroes the scalar registers, and so many VGPRs and AGPRs.
    pub(crate) fn clear(&mut self, [vgprs, agprs]: [usize; 2]) {
        (self.scalars, self.scc, self.indexing) = ([0; 128], false, false);
        self.vectors[..vgprs].fill([0; LANES]);
        self.vectors[FILE..][..agprs].fill([0; LANES]);
    }

    pub(crate) fn all_lanes(&self) -> u64 {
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
    pub(crate) fn value(&self, operand: &Operand, lane: usize) -> u64 {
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

    pub(crate) fn set_value(&mut self, operand: &Operand, lane: usize, value: u64) {
        self.set_word(operand, 0, lane, value as u32);
        if operand.words > 1 {
            self.set_word(operand, 1, lane, (value >> 32) as u32);
        }
    }

    pub(crate) fn set_word(&mut self, operand: &Operand, word: usize, lane: usize, value: u32) {
        match operand.place {
            _ if word >= operand.words => {}
            Place::Scalar(number) => self.scalars[number + word] = value,
            Place::Vector(number) => self.vectors[number + word][lane] = value,
            _ => {}
        }
    }

    pub(crate) fn scalar(&self, operand: &Operand) -> u64 {
        self.value(operand, 0)
    }

    pub(crate) fn set_scalar(&mut self, operand: &Operand, value: u64) {
        self.set_value(operand, 0, value);
    }
}
