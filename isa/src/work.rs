//! Which part of the GPU an instruction keeps busy, and what it waits for.

use super::instruction::{Flow, Instruction, Operation};
use super::operand::number;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// With its floating-point operations in each lane.
    Vector(Rate, u32),
    /// With its floating-point operations in all.
    Matrix(MatrixRate, u32),
    Scalar,
    Branch,
    /// To global memory or scratch.
    Memory,
    ScalarMemory,
    /// An access to LDS, or a shuffle.
    Lds,
    /// Until at most so many of each [`Counter`] are under way.
    Wait([Option<u32>; 4]),
    /// For so many instructions' time.
    Pause(u32),
    Barrier,
    /// The part of a fence that writes the L2 back.
    WriteBack,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rate {
    Plain,
    Transcendental,
    IntegerProduct,
    Double,
    DoubleTranscendental,
}

/// A multiple of the time of a 16x16 product.
#[derive(Clone, Copy, PartialEq)]
pub struct MatrixRate {
    pub factor: f64,
    pub form: MatrixForm,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MatrixForm {
    Halves,
    Bytes,
    Nibbles,
    /// Several small products of narrow numbers. These take as long as one of floats.
    Blocks,
    Floats,
    Doubles,
}

/// What a wave counts, in order to wait for it.
#[derive(Clone, Copy)]
pub enum Counter {
    Loads,
    /// Before gfx10 these count as loads.
    Stores,
    Lds,
    /// Before gfx12 these count as LDS.
    ScalarLoads,
}

/// What gfx11's `s_delay_alu` waits, until a result can be used.
const DEPENDENT_DELAY: u32 = 4;

impl Instruction<'_> {
    pub fn work(&self) -> Work {
        let (family, action) = self.mnemonic.split_once('_').unwrap_or_default();
        match family {
            _ if self.operation == Operation::Matrix => self.matrix_work(),
            "v" => Work::Vector(self.rate(), self.halves().map(|half| half.flops()).sum()),
            "ds" => Work::Lds,
            "buffer" if action == "wbl2" => Work::WriteBack,
            "s" if action.starts_with("wait") => Work::Wait(self.counts()),
            "s" if action.contains("load_") => Work::ScalarMemory,
            "s" if self.is_barrier() && !action.contains("signal") => Work::Barrier,
            "s" if action == "nop" => {
                Work::Pause(1 + number(self.arguments).unwrap_or(0).clamp(0, 127) as u32)
            }
            "s" if action == "delay_alu" => Work::Pause(DEPENDENT_DELAY),
            "s" if action == "clause" => Work::Pause(0),
            "s" if self.flow != Flow::Next => Work::Branch,
            "s" => Work::Scalar,
            _ if ["load", "store", "atomic", "sample", "gather"]
                .iter()
                .any(|verb| action.starts_with(verb)) =>
            {
                Work::Memory
            }
            _ => Work::Pause(1),
        }
    }

    /// LDS does these one lane at a time.
    pub fn adds_floats_in_lds(&self) -> bool {
        self.is_any(&["ds_add_f", "ds_add_rtn_f", "ds_pk_add_"])
    }

    /// Its usual size. Assembly does not give the real one.
    pub fn usual_bytes(&self) -> u32 {
        let is_short = self.is_any(&["s_"]) || self.mnemonic.ends_with("_e32");
        if is_short { 4 } else { 8 }
    }

    /// Whether a lane learns of other lanes from it, by other means than LDS.
    pub fn crosses_lanes(&self) -> bool {
        self.mnemonic.ends_with("_dpp")
            || self.is_any(&[
                "v_permlane",
                "v_readlane",
                "v_mbcnt",
                "s_bcnt",
                "s_ff1",
                "s_ctz",
            ])
    }

    pub fn is_agpr_move(&self) -> bool {
        self.is_any(&["v_accvgpr"])
    }

    pub fn is_register_move(&self) -> bool {
        self.is_agpr_move() || self.is_any(&["v_mov_b", "v_dual_mov", "v_pk_mov"])
    }

    /// What it does, such as `fma` for `v_pk_fma_f32`.
    fn stem(&self) -> &str {
        let mut words = self.mnemonic.split('_').skip(1);
        words
            .find(|word| !matches!(*word, "pk" | "dual" | "s"))
            .unwrap_or_default()
    }

    fn rate(&self) -> Rate {
        let is_transcendental = matches!(
            self.stem(),
            "rcp" | "rsq" | "sqrt" | "exp" | "log" | "sin" | "cos"
        );
        let products = [
            "v_mul_lo_u32",
            "v_mul_hi_u32",
            "v_mul_hi_i32",
            "v_mad_u64",
            "v_mad_i64",
            "v_mad_co_",
        ];
        match (self.mnemonic.contains("_f64"), is_transcendental) {
            (true, true) => Rate::DoubleTranscendental,
            (true, false) => Rate::Double,
            (false, true) => Rate::Transcendental,
            _ if self.is_any(&products) && !self.mnemonic.contains("24") => Rate::IntegerProduct,
            _ => Rate::Plain,
        }
    }

    fn flops(&self) -> u32 {
        let each = match self.stem() {
            _ if !["_f16", "_f32", "_f64", "_bf16"]
                .iter()
                .any(|ty| self.mnemonic.contains(ty)) =>
            {
                0
            }
            "add" | "sub" | "subrev" | "mul" | "rcp" | "rsq" | "sqrt" | "exp" | "log" | "sin"
            | "cos" => 1,
            "fma" | "fmac" | "fmaak" | "fmamk" | "mad" | "mac" => 2,
            "dot2" | "dot2c" | "dot2acc" => 4,
            _ => 0,
        };
        each << u32::from(self.mnemonic.starts_with("v_pk_"))
    }

    /// `v_mfma_f32_32x32x8_f16`, or as gfx90a spells it, `v_mfma_f32_32x32x8f16`.
    fn matrix_work(&self) -> Work {
        let shape = self
            .mnemonic
            .split('_')
            .find(|word| word.matches('x').count() >= 2)
            .unwrap_or_default();
        let mut sides = shape
            .split(|c: char| !c.is_ascii_digit())
            .map(|side| side.parse().unwrap_or(16));
        let [m, n, k]: [u32; 3] = [(); 3].map(|()| sides.next().unwrap_or(16).clamp(1, 256));
        let is_double = self.mnemonic.contains("_f64_");
        let results = self
            .operands()
            .next()
            .map_or(0, |first| super::operand::registers(first).len());
        let blocks = match self.mnemonic.contains("mfma") {
            true => (64 * results as u32 / (m * n) / (1 + u32::from(is_double))).max(1),
            false => 1,
        };
        let is_float = self.mnemonic.ends_with("f32") && !self.mnemonic.ends_with("xf32");
        // Of gfx950's mixed formats, only those of 4 and 6 bits run at the full rate.
        let format = |name| self.modifier(name).and_then(number).unwrap_or(0);
        let is_slow = self.mnemonic.contains("f8f6f4") && format("cbsz").min(format("blgp")) < 2;
        let ends = |end| self.mnemonic.ends_with(end);
        let form = match () {
            _ if is_double => MatrixForm::Doubles,
            _ if is_float => MatrixForm::Floats,
            _ if blocks > 1 => MatrixForm::Blocks,
            _ if ends("iu4") => MatrixForm::Nibbles,
            _ if ends("8") => MatrixForm::Bytes,
            _ => MatrixForm::Halves,
        };
        let factor = f64::from(m) / 16.0 * f64::from(1 + u32::from(is_slow || is_double && m == 4));
        Work::Matrix(MatrixRate { factor, form }, 2 * m * n * k * blocks)
    }

    fn counts(&self) -> [Option<u32>; 4] {
        let count = |text: &str| Some(number(text)? as u32);
        let named = |name| count(self.arguments.split_once(name)?.1.split(')').next()?);
        let only = self.operands().last().and_then(count);
        let (high, low) = (only.map(|both| both >> 8), only.map(|both| both & 0xff));
        match self.mnemonic {
            "s_waitcnt" if only == Some(0) => [Some(0), None, Some(0), None],
            "s_waitcnt" => [named("vmcnt("), None, named("lgkmcnt("), None],
            "s_wait_loadcnt" | "s_wait_samplecnt" => [only, None, None, None],
            "s_waitcnt_vscnt" | "s_wait_storecnt" => [None, only, None, None],
            "s_wait_dscnt" => [None, None, only, None],
            "s_wait_kmcnt" => [None, None, None, only],
            "s_wait_loadcnt_dscnt" => [high, None, low, None],
            "s_wait_storecnt_dscnt" => [None, high, low, None],
            _ => [None; 4],
        }
    }
}
