//! Operands and registers, as assembly names them.

use std::ops::Range;

use half::f16;

/// Scalar registers, VGPRs and AGPRs in one numbering.
pub type Register = u16;

pub const VCC: usize = 106;
pub const FIRST_TTMP: usize = 108;
pub const M0: usize = 124;
pub const SCC: usize = 125;
pub const EXEC: usize = 126;
/// The most VGPRs that any GPU has. AGPRs are numbered from here on.
pub const FILE: usize = 1024;
pub const FIRST_VGPR: Register = 128;
pub const FIRST_AGPR: Register = FIRST_VGPR + FILE as Register;
pub const REGISTERS: Register = FIRST_AGPR + FILE as Register;

/// Where flat addresses are taken to reach LDS and scratch.
pub const LDS_APERTURE: u64 = 0x7a00 << 32;
pub const SCRATCH_APERTURE: u64 = 0x7b00 << 32;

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

    /// `gpr_idx(SRC0,DST)`, as a bit for each.
    pub(crate) fn index_modes(text: &str) -> Self {
        let names = ["SRC0", "SRC1", "SRC2", "DST"];
        let bits = (0..4).map(|bit| u64::from(text.contains(names[bit])) << bit);
        Operand::constant(number(text).map_or(bits.sum(), i64::cast_unsigned))
    }

    pub fn upper_half(&self) -> Operand {
        let words = self.words.div_ceil(2);
        match self.place {
            Place::Vector(first) => Operand::new(Place::Vector(first + self.words - words), words),
            _ => *self,
        }
    }

    /// Its registers, numbered as a [`Register`] is.
    pub fn registers(&self) -> Range<usize> {
        let first = match self.place {
            Place::Scalar(number) => number,
            Place::Scc => SCC,
            Place::Vector(number) => usize::from(FIRST_VGPR) + number,
            Place::Constant(_) | Place::Off => return 0..0,
        };
        first..first + self.words
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.place, Place::Vector(_))
    }

    /// A constant such as `1.0` has this many `bits`. So has one in hexadecimal, if it `is_float`.
    pub fn parse(text: &str, bits: u32, is_float: bool) -> Option<Self> {
        if let Some(value) = number(text)
            .map(i64::cast_unsigned)
            .or_else(|| float(text, bits))
        {
            // A double's literal is its upper half.
            let is_upper = is_float && bits == 64 && text.starts_with("0x") && text.len() <= 10;
            return Some(Operand::constant(value << (32 * u32::from(is_upper))));
        }
        let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        let mut operand;
        if let Some(inner) = within("sext(", ")") {
            operand = Operand::parse(inner, bits, is_float)?;
            operand.signed = true;
        } else if let Some(inner) = within("|", "|").or(within("abs(", ")")) {
            operand = Operand::parse(inner, bits, is_float)?;
            operand.absolute = true;
        } else if let Some(inner) = within("-", "").or(within("neg(", ")")) {
            operand = Operand::parse(inner, bits, is_float)?;
            operand.negated = true;
        } else if let Some((whole, half @ ("l" | "h"))) = text.rsplit_once('.') {
            operand = numbered(whole)?;
            operand.half = Some(16 * u32::from(half == "h"));
        } else {
            operand = named(text).or_else(|| numbered(text))?;
        }
        Some(operand)
    }
}

pub fn number(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()? as i64,
        None => digits.parse::<u64>().ok()? as i64,
    };
    Some(magnitude.wrapping_mul(if text.starts_with('-') { -1 } else { 1 }))
}

/// The registers of an operand such as `s4`, `v[2:3]` or `-|v7|`, if the compiler gives those out.
pub fn registers(text: &str) -> Range<Register> {
    let all = Operand::parse(text, 32, false).map_or(0..0, |operand| operand.registers());
    match (FIRST_TTMP..FIRST_VGPR.into()).contains(&all.start) {
        true => 0..0,
        false => all.start as Register..all.end as Register,
    }
}

/// The registers of a name in llc's comments, such as `$vgpr2_vgpr3`.
pub fn named_in_comment(word: &str) -> impl Iterator<Item = Register> {
    let parts = word.strip_prefix('$').unwrap_or_default().split('_');
    parts
        .filter_map(|part| part.split_once("gpr"))
        .flat_map(|(file, number)| registers(&format!("{file}{number}")))
}

pub fn name(register: Register) -> String {
    match register {
        FIRST_AGPR.. => format!("a{}", register - FIRST_AGPR),
        FIRST_VGPR.. => format!("v{}", register - FIRST_VGPR),
        _ if usize::from(register) >= VCC => "vcc".into(),
        _ => format!("s{register}"),
    }
}

fn float(text: &str, bits: u32) -> Option<u64> {
    // The hardware's double for 1/(2 pi) is one step below the nearest.
    if text == "0.15915494309189532" {
        return Some(0x3fc4_5f30_6dc9_c882);
    }
    let value: f64 = text.parse().ok()?;
    Some(match bits {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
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
        "off" | "null" | "flat_scratch_lo" | "flat_scratch_hi" => (Place::Off, 1),
        "src_private_base" => (Place::Constant(SCRATCH_APERTURE), 2),
        "src_shared_base" => (Place::Constant(LDS_APERTURE), 2),
        _ => return None,
    };
    Some(Operand::new(place, words))
}

/// `v7` or `s[4:5]`
fn numbered(text: &str) -> Option<Operand> {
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
