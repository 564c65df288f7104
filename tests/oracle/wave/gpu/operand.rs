//! Operands, as llc prints them.

use super::memory::{LDS_APERTURE, SCRATCH_APERTURE};

pub const VCC: usize = 106;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
/// The number of VGPRs, and of AGPRs.
pub const FILE: usize = 256;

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
            signed: false,
            absolute: false,
            negated: false,
        }
    }

    pub fn constant(bits: u64) -> Self {
        Operand::new(Place::Constant(bits), 2)
    }

    /// A constant such as `1.0` is a double if `wide`, and otherwise a float.
    pub fn parse(text: &str, wide: bool) -> Option<Self> {
        if let Some(bits) = integer(text).or_else(|| float(text, wide)) {
            return Some(Operand::constant(bits));
        }
        let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        let mut operand;
        if let Some(inner) = within("sext(", ")") {
            operand = Operand::parse(inner, wide)?;
            operand.signed = true;
        } else if let Some(inner) = within("|", "|") {
            operand = Operand::parse(inner, wide)?;
            operand.absolute = true;
        } else if let Some(inner) = within("-", "").or(within("neg(", ")")) {
            operand = Operand::parse(inner, wide)?;
            operand.negated = true;
        } else if let Some(modes) = within("gpr_idx(", ")") {
            let names = ["SRC0", "SRC1", "SRC2", "DST"];
            let bits = (0..4).map(|bit| u64::from(modes.contains(names[bit])) << bit);
            operand = Operand::constant(bits.sum());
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

fn float(text: &str, wide: bool) -> Option<u64> {
    // The hardware's double for 1/(2 pi) is one step below the nearest.
    if text == "0.15915494309189532" {
        return Some(0x3fc4_5f30_6dc9_c882);
    }
    let number: f64 = text.parse().ok()?;
    Some(match wide {
        true => number.to_bits(),
        false => (number as f32).to_bits().into(),
    })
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
        "off" => (Place::Off, 1),
        "src_private_base" => (Place::Constant(SCRATCH_APERTURE), 2),
        "src_shared_base" => (Place::Constant(LDS_APERTURE), 2),
        _ => return None,
    };
    Some(Operand::new(place, words))
}

/// `v7` or `s[4:5]`
fn registers(text: &str) -> Option<Operand> {
    let (file, numbers) = text.split_at_checked(1)?;
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    let place = match file {
        "s" => Place::Scalar(first),
        "v" => Place::Vector(first),
        "a" => Place::Vector(FILE + first),
        _ => return None,
    };
    Some(Operand::new(place, last - first + 1))
}
