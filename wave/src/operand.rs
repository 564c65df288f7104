//! Operands, as llc prints them.

use std::ops::Range;

use crate::float_table;

/// Where flat addresses reach LDS and scratch.
pub const LDS_APERTURE: u64 = 0x7a00 << 32;
pub const SCRATCH_APERTURE: u64 = 0x7b00 << 32;

pub const VCC: usize = 106;
pub const FIRST_TTMP: usize = 108;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
/// The number of VGPRs, and of AGPRs.
pub const FILE: usize = 256;
pub const SCC: usize = 128;
pub const FIRST_VECTOR: usize = SCC + 1;

#[derive(Clone, Copy)]
pub enum Place {
    Scalar(usize),
    Vector(usize),
    Constant(u64),
    Scc,
    Off,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub place: Place,
    /// How many registers it spans.
    pub words: usize,
    /// `v0.l` and `v0.h`: the bit at which that half starts.
    pub half: Option<u32>,
    /// `sext(v0)`
    pub signed: bool,
    /// `|v0|`
    pub absolute: bool,
    /// `-v0`
    pub negated: bool,
}

impl Operand {
    pub const OFF: Operand = Operand::new(Place::Off, 1);

    pub const fn new(place: Place, words: usize) -> Self {
        Operand {
            place,
            words,
            half: None,
            signed: false,
            absolute: false,
            negated: false,
        }
    }

    pub fn constant(bits: u64) -> Self {
        Operand::new(Place::Constant(bits), 2)
    }

    pub fn upper_half(&self) -> Operand {
        let words = self.words.div_ceil(2);
        match self.place {
            Place::Vector(first) => Operand::new(Place::Vector(first + self.words - words), words),
            _ => *self,
        }
    }

    /// Its registers in one numbering: the scalar ones, `scc`, and then the vector ones.
    pub fn registers(&self) -> Range<usize> {
        match self.place {
            Place::Scalar(first) => first..first + self.words,
            Place::Scc => SCC..SCC + 1,
            Place::Vector(first) => FIRST_VECTOR + first..FIRST_VECTOR + first + self.words,
            Place::Constant(_) | Place::Off => 0..0,
        }
    }

    /// A constant such as `1.0` has this many `bits`. So has one in hexadecimal, if it `is_float`.
    pub fn parse(text: &str, bits: u32, is_float: bool) -> Option<Self> {
        if let Some(value) = integer(text).or_else(|| float(text, bits)) {
            // A double's literal is its upper half.
            let is_upper = is_float && bits == 64 && text.starts_with("0x") && text.len() <= 10;
            return Some(Operand::constant(value << (32 * u32::from(is_upper))));
        }
        let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        let mut operand;
        if let Some(inner) = within("sext(", ")") {
            operand = Operand::parse(inner, bits, is_float)?;
            operand.signed = true;
        } else if let Some(inner) = within("|", "|") {
            operand = Operand::parse(inner, bits, is_float)?;
            operand.absolute = true;
        } else if let Some(inner) = within("-", "").or(within("neg(", ")")) {
            operand = Operand::parse(inner, bits, is_float)?;
            operand.negated = true;
        } else if let Some(modes) = within("gpr_idx(", ")") {
            let names = ["SRC0", "SRC1", "SRC2", "DST"];
            let bits = (0..4).map(|bit| u64::from(modes.contains(names[bit])) << bit);
            operand = Operand::constant(bits.sum());
        } else if let Some((whole, half @ ("l" | "h"))) = text.rsplit_once('.') {
            operand = registers(whole)?;
            operand.half = Some(16 * u32::from(half == "h"));
        } else {
            operand = named(text).or_else(|| registers(text))?;
        }
        Some(operand)
    }
}

pub fn integer(text: &str) -> Option<u64> {
    let magnitude = |digits: &str| match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => digits.parse().ok(),
    };
    match text.strip_prefix('-') {
        Some(digits) => magnitude(digits).map(u64::wrapping_neg),
        None => magnitude(text),
    }
}

fn float(text: &str, bits: u32) -> Option<u64> {
    // The hardware's double for 1/(2 pi) is one step below the nearest.
    if text == "0.15915494309189532" {
        return Some(0x3fc4_5f30_6dc9_c882);
    }
    Some(float_table::write(text.parse().ok()?, bits))
}

fn named(text: &str) -> Option<Operand> {
    let (place, words) = match text {
        "vcc" => (Place::Scalar(VCC), 2),
        "vcc_lo" => (Place::Scalar(VCC), 1),
        "vcc_hi" => (Place::Scalar(VCC + 1), 1),
        "exec" => (Place::Scalar(EXEC), 2),
        "exec_lo" => (Place::Scalar(EXEC), 1),
        "exec_hi" => (Place::Scalar(EXEC + 1), 1),
        "m0" => (Place::Scalar(M0), 1),
        "scc" | "src_scc" => (Place::Scc, 1),
        "off" | "null" | "flat_scratch_lo" | "flat_scratch_hi" => (Place::Off, 1),
        "src_private_base" => (Place::Constant(SCRATCH_APERTURE), 2),
        "src_shared_base" => (Place::Constant(LDS_APERTURE), 2),
        _ => return None,
    };
    Some(Operand::new(place, words))
}

/// `v7` or `s[4:5]`
fn registers(text: &str) -> Option<Operand> {
    let (file, numbers) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    let (place, count) = match file {
        "s" => (Place::Scalar(first), VCC),
        "ttmp" => (Place::Scalar(FIRST_TTMP + first), M0 - FIRST_TTMP),
        "v" => (Place::Vector(first), FILE),
        "a" => (Place::Vector(FILE + first), FILE),
        _ => return None,
    };
    (first <= last && last < count).then(|| Operand::new(place, last - first + 1))
}
