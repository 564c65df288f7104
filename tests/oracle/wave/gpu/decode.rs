//! From a line of assembly to its semantics, operands and modifiers. Anything unknown is an error.

use anyhow::{Context, Result, bail, ensure};

use super::access::Access;
use super::operand::{Operand, integer};
use super::{scalar, vector};

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Scc(bool),
    /// Whether any bit is set.
    Vcc(bool),
    Exec(bool),
}

#[derive(Clone, Copy)]
pub enum Semantics {
    Nothing,
    End,
    Trap,
    Branch(Condition),
    GetPc,
    Call,
    IndexOn,
    IndexOff,
    Scalar(scalar::Operation),
    Vector(vector::Operation),
    Access(Access),
}

/// The bits of a register that SDWA or `op_sel` selects.
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

/// What SDWA does with the rest of its destination.
#[derive(Clone, Copy, Default)]
pub enum Unused {
    #[default]
    Zero,
    SignExtend,
    Preserve,
}

#[derive(Default)]
pub struct Modifiers {
    /// `offset` or `offset0`, and `offset1`.
    pub offsets: [u64; 2],
    pub sources: [Option<Field>; 3],
    pub destination: Option<Field>,
    pub unused: Unused,
    /// A bit for each source, then one for the destination.
    pub op_sel: u32,
    pub op_sel_hi: Option<u32>,
    /// A volatile access has both cache bits.
    pub sc0: bool,
    pub sc1: bool,
}

pub struct Instruction {
    pub semantics: Semantics,
    pub operands: Vec<Operand>,
    pub modifiers: Modifiers,
}

/// `resolve` gives the value of a label or a relocation.
pub fn decode(text: &str, resolve: impl Fn(&str) -> Option<u64>) -> Result<Instruction> {
    let mut words = text.split_whitespace();
    let mnemonic = words.next().unwrap_or_default();
    let suffixes = ["_e32", "_e64", "_sdwa"].into_iter();
    let mut name = suffixes.fold(mnemonic, str::trim_end_matches).to_owned();
    // Saturation is another operation, with its own row in the table.
    if text.split(' ').any(|word| word == "clamp") {
        name += " clamp";
    }
    let mut instruction = Instruction {
        semantics: semantics(&name).with_context(|| name.clone())?,
        operands: Vec::new(),
        modifiers: Modifiers::default(),
    };
    if matches!(instruction.semantics, Semantics::Nothing) {
        return Ok(instruction);
    }
    let mut is_operand = true;
    for word in words {
        if !is_operand {
            let read = instruction.modifiers.read(word);
            read.with_context(|| format!("the modifier {word}"))?;
            continue;
        }
        is_operand = word.ends_with(',');
        let word = word.trim_end_matches(',');
        let operand = Operand::parse(word, name.ends_with("64"));
        let operand = operand.or_else(|| resolve(word).map(Operand::constant));
        let operand = operand.with_context(|| format!("the operand {word}"))?;
        instruction.operands.push(operand);
    }
    Ok(instruction)
}

fn semantics(name: &str) -> Option<Semantics> {
    Some(match name {
        "s_nop" | "s_waitcnt" | "s_barrier" | "s_setprio" | "v_nop" => Semantics::Nothing,
        "buffer_wbl2" | "buffer_inv" => Semantics::Nothing,
        "s_endpgm" => Semantics::End,
        "s_trap" => Semantics::Trap,
        "s_branch" | "s_setpc_b64" => Semantics::Branch(Condition::Always),
        "s_cbranch_scc0" => Semantics::Branch(Condition::Scc(false)),
        "s_cbranch_scc1" => Semantics::Branch(Condition::Scc(true)),
        "s_cbranch_vccz" => Semantics::Branch(Condition::Vcc(false)),
        "s_cbranch_vccnz" => Semantics::Branch(Condition::Vcc(true)),
        "s_cbranch_execz" => Semantics::Branch(Condition::Exec(false)),
        "s_cbranch_execnz" => Semantics::Branch(Condition::Exec(true)),
        "s_getpc_b64" => Semantics::GetPc,
        "s_swappc_b64" => Semantics::Call,
        "s_set_gpr_idx_on" => Semantics::IndexOn,
        "s_set_gpr_idx_off" => Semantics::IndexOff,
        _ => {
            return (Access::named(name).map(Semantics::Access))
                .or_else(|| scalar::Operation::named(name).map(Semantics::Scalar))
                .or_else(|| vector::Operation::named(name).map(Semantics::Vector));
        }
    })
}

impl Modifiers {
    fn read(&mut self, word: &str) -> Result<()> {
        let (key, value) = word.split_once(':').unwrap_or((word, ""));
        let flags = || {
            let digits = value.bytes().filter(u8::is_ascii_digit).rev();
            digits.fold(0, |flags, digit| flags << 1 | u32::from(digit & 1))
        };
        match (key, value) {
            ("offset" | "offset0", _) => self.offsets[0] = integer(value).context("no number")?,
            ("offset1", _) => self.offsets[1] = integer(value).context("no number")?,
            ("src0_sel", _) => self.sources[0] = Some(field(value)?),
            ("src1_sel", _) => self.sources[1] = Some(field(value)?),
            ("dst_sel", _) => self.destination = Some(field(value)?),
            ("dst_unused", "UNUSED_PAD") => self.unused = Unused::Zero,
            ("dst_unused", "UNUSED_SEXT") => self.unused = Unused::SignExtend,
            ("dst_unused", "UNUSED_PRESERVE") => self.unused = Unused::Preserve,
            ("op_sel", _) => self.op_sel = flags(),
            ("op_sel_hi", _) => self.op_sel_hi = Some(flags()),
            ("sc0", _) => self.sc0 = true,
            ("sc1", _) => self.sc1 = true,
            _ => ensure!(matches!(key, "clamp" | "nt" | "glc"), "unknown"),
        }
        Ok(())
    }
}

fn field(name: &str) -> Result<Field> {
    let (bits, position) = match name.split_once('_') {
        Some(("BYTE", position)) => (8, position.parse()?),
        Some(("WORD", position)) => (16, position.parse()?),
        None if name == "DWORD" => (32, 0),
        _ => bail!("unknown"),
    };
    let shift = bits * position;
    Ok(Field { shift, bits })
}

/// An integer comparison, which scalar and vector instructions name alike.
#[derive(Clone, Copy)]
pub struct Comparison {
    holds: fn(&i128, &i128) -> bool,
    pub signed: bool,
    bits: u32,
}

impl Comparison {
    /// `lt_u32`
    pub fn named(name: &str) -> Option<Self> {
        let (predicate, ty) = name.split_once('_')?;
        let holds = match predicate {
            "eq" => i128::eq,
            "ne" | "lg" => i128::ne,
            "lt" => i128::lt,
            "le" => i128::le,
            "gt" => i128::gt,
            "ge" => i128::ge,
            _ => return None,
        };
        Some(Comparison {
            holds,
            signed: ty.starts_with('i'),
            bits: ty.strip_prefix(['i', 'u'])?.parse().ok()?,
        })
    }

    pub fn of(self, left: u64, right: u64) -> bool {
        let number = |value| match self.signed {
            true => i128::from(extend(value, self.bits, true) as i64),
            false => i128::from(extend(value, self.bits, false)),
        };
        (self.holds)(&number(left), &number(right))
    }
}

/// The low `bits` bits of `value`, extended by their sign or by zeros.
pub fn extend(value: u64, bits: u32, signed: bool) -> u64 {
    let spare = 64 - bits.min(64);
    match (bits, signed) {
        (0, _) => 0,
        (_, true) => ((value << spare) as i64 >> spare) as u64,
        (_, false) => value << spare >> spare,
    }
}
