//! From a line of assembly to its semantics, operands and modifiers. Anything unknown is an error.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};

use crate::access::Access;
use crate::cross_lane::{Dpp, swizzle_offset};
use crate::operand::{EXEC, Operand, Place, VCC, integer};
use crate::{float_table, scalar, vector};

/// The tables lack what an instruction does.
#[derive(Debug, thiserror::Error)]
#[error("unknown")]
pub struct Unknown;

/// What gfx10 to gfx12 call things, and what gfx9 and the tables do.
const SPELLINGS: [(&str, &str); 16] = [
    ("v_dual_", "v_"),
    ("v_s_", "v_"),
    ("_nc_", "_"),
    ("_num_", "_"),
    ("_not1_", "n2_"),
    ("_not0_", "n1_"),
    ("s_add_co_ci_", "s_addc_"),
    ("s_sub_co_ci_", "s_subb_"),
    ("v_add_co_ci_", "v_addc_co_"),
    ("v_sub_co_ci_", "v_subb_co_"),
    ("v_subrev_co_ci_", "v_subbrev_co_"),
    ("v_mad_co_", "v_mad_"),
    ("s_ctz_", "s_ff1_"),
    ("s_clz_i32_u", "s_flbit_i32_b"),
    ("v_ctz_i32_", "v_ffbl_"),
    ("v_clz_i32_", "v_ffbh_"),
];

/// The starts of instructions that wait, or give hints, or manage caches.
const INERT: [&str; 16] = [
    "s_nop",
    "s_wait",
    "s_barrier",
    "s_setprio",
    "v_nop",
    "buffer_wb",
    "buffer_inv",
    "buffer_gl",
    "global_inv",
    "global_wb",
    "s_clause",
    "s_delay_alu",
    "s_sleep",
    "s_sendmsg",
    "s_set_inst_prefetch",
    "s_inst_prefetch",
];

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
    /// `neg_lo` and `neg_hi`: a bit for each source.
    pub negated: [u32; 2],
    /// The bits of a floating-point result, its factor, and whether it is clamped.
    pub output: Option<(u32, f64, bool)>,
    pub truth_table: u64,
    pub dpp: Option<Dpp>,
    /// Whether an atomic gives back what memory held.
    pub returns: bool,
    /// Whether an access goes past the caches of a compute unit.
    pub is_coherent: bool,
}

pub struct Instruction {
    pub semantics: Semantics,
    pub(crate) operands: Vec<Operand>,
    pub(crate) modifiers: Modifiers,
    /// The width of its sources, if they are floating-point.
    pub(crate) float_bits: Option<u32>,
    /// `v_cmpx`
    pub(crate) sets_exec: bool,
    pub(crate) reads_scc: bool,
    pub(crate) writes_scc: bool,
    /// Whether an LDS compare-and-swap has the value to compare with last, as from gfx11 on.
    pub(crate) compares_second: bool,
    /// Whether the hardware swaps the sources of an integer operation first, so that DPP moves the second.
    pub(crate) is_reversed: bool,
}

/// `resolve` gives the value of a label or a relocation.
pub fn decode(
    mnemonic: &str,
    arguments: &str,
    resolve: impl Fn(&str) -> Option<u64>,
) -> Result<Instruction> {
    let name = canonical(mnemonic);
    let float_bits = match name.rsplit('_').next() {
        Some(ty @ ("f16" | "f32" | "f64")) => ty[1..].parse().ok(),
        _ => None,
    };
    // For integers, saturation is another operation, with its own row in the table.
    let saturates = float_bits.is_none() && arguments.split(' ').any(|word| word == "clamp");
    let row = if saturates {
        format!("{name} clamp")
    } else {
        name.clone()
    };
    let mut instruction = Instruction {
        semantics: semantics(&row).with_context(|| row.clone())?,
        operands: Vec::new(),
        modifiers: Modifiers::default(),
        float_bits,
        sets_exec: name.starts_with("v_cmpx"),
        reads_scc: ["s_cselect", "s_addc", "s_subb"]
            .iter()
            .any(|start| name.starts_with(start)),
        writes_scc: !["s_cselect", "s_mov", "s_mul", "s_sext", "s_pack"]
            .iter()
            .any(|start| name.starts_with(start)),
        compares_second: name.contains("cmpstore"),
        is_reversed: float_bits.is_none() && name.contains("rev_") && !name.contains("bfrev"),
    };
    if matches!(instruction.semantics, Semantics::Nothing) {
        return Ok(instruction);
    }
    let mut is_operand = true;
    for word in arguments.split_whitespace() {
        if !is_operand {
            let read = instruction.modify(word, &name);
            read.with_context(|| format!("the modifier {word}"))?;
            continue;
        }
        is_operand = word.ends_with(',');
        let word = word.trim_end_matches(',');
        // The last source of these is an integer, whatever the first is.
        let is_count = !is_operand && (name.contains("ldexp") || name.contains("class"));
        let bits = if name.ends_with("64") {
            64
        } else if name.ends_with("f16") {
            16
        } else {
            32
        };
        let operand = Operand::parse(word, bits, float_bits.is_some() && !is_count);
        let operand = operand.or_else(|| resolve(word).map(Operand::constant));
        let operand = operand.with_context(|| format!("the operand {word}"))?;
        instruction.operands.push(operand);
    }
    instruction.add_implied_operands(&name);
    let least = match instruction.semantics {
        Semantics::End | Semantics::Trap | Semantics::IndexOff => 0,
        Semantics::Branch(_) | Semantics::GetPc => 1,
        _ => 2,
    };
    ensure!(instruction.operands.len() >= least, "too few operands");
    Ok(instruction)
}

fn canonical(mnemonic: &str) -> String {
    let suffixes = ["_dpp", "_e32", "_e64", "_sdwa"].into_iter();
    let mut name = suffixes.fold(mnemonic, str::trim_end_matches).to_owned();
    for (new, old) in SPELLINGS {
        if name.contains(new) {
            name = name.replace(new, old);
        }
    }
    match name.starts_with("s_") {
        // Scalar floating point is the vector unit's, on one lane.
        true if name.contains("_f") && float_table::row(&name[2..]).is_some() => {
            name.replacen('s', "v", 1)
        }
        true => name.replace("_co_", "_"),
        false => name,
    }
}

fn semantics(name: &str) -> Option<Semantics> {
    Some(match name {
        _ if INERT.iter().any(|start| name.starts_with(start)) => Semantics::Nothing,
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

impl Instruction {
    /// Whether it is an access that goes past the caches of its compute unit, as a volatile one does.
    pub fn is_coherent(&self) -> bool {
        self.modifiers.is_coherent
    }

    fn add_implied_operands(&mut self, name: &str) {
        let operands = &mut self.operands;
        match operands.len() {
            2 if self.sets_exec => operands.insert(0, Operand::new(Place::Scalar(EXEC), 2)),
            3 if name.starts_with("v_cndmask") => {
                operands.push(Operand::new(Place::Scalar(VCC), 1))
            }
            3 if name.contains("mac_") => operands.push(operands[0]),
            _ => {}
        }
    }

    fn modify(&mut self, word: &str, name: &str) -> Result<()> {
        let (key, value) = word.split_once(':').unwrap_or((word, ""));
        let flags = || {
            let digits = value.bytes().filter(u8::is_ascii_digit).rev();
            digits.fold(0, |flags, digit| flags << 1 | u32::from(digit & 1))
        };
        let number = || integer(value).context("no number");
        let own = &mut self.modifiers;
        if let Some(dpp) = Dpp::with(own.dpp, key, value) {
            own.dpp = Some(dpp);
            return Ok(());
        }
        match (key, value) {
            ("offset", _) if value.starts_with("swizzle") => {
                own.offsets[0] = swizzle_offset(&value["swizzle".len()..])?;
            }
            ("offset" | "offset0", _) => own.offsets[0] = number()?,
            ("offset1", _) => own.offsets[1] = number()?,
            ("src0_sel", _) => own.sources[0] = Some(field(value)?),
            ("src1_sel", _) => own.sources[1] = Some(field(value)?),
            ("dst_sel", _) => own.destination = Some(field(value)?),
            ("dst_unused", "UNUSED_PAD") => own.unused = Unused::Zero,
            ("dst_unused", "UNUSED_SEXT") => own.unused = Unused::SignExtend,
            ("dst_unused", "UNUSED_PRESERVE") => own.unused = Unused::Preserve,
            ("op_sel", _) => own.op_sel = flags(),
            ("op_sel_hi", _) => own.op_sel_hi = Some(flags()),
            ("bitop3", _) => own.truth_table = number()? & 0xff,
            ("neg_lo", _) => own.negated[0] = flags(),
            ("neg_hi", _) => own.negated[1] = flags(),
            ("sc0" | "glc", _) => {
                (own.returns, own.is_coherent) = (true, own.is_coherent || key == "glc")
            }
            ("sc1" | "scope", _) => own.is_coherent = true,
            ("th", _) => own.returns = value.contains("RETURN"),
            ("lds", _) => match &mut self.semantics {
                Semantics::Access(access) => access.to_lds = true,
                _ => bail!(Unknown),
            },
            ("mul" | "div" | "clamp", _) if self.float_bits.is_some() => {
                ensure!(!name.contains("_pk_") && !name.contains("cvt"), Unknown);
                let output = own
                    .output
                    .get_or_insert((self.float_bits.unwrap_or(32), 1.0, false));
                match key {
                    "mul" => output.1 = number()? as f64,
                    "div" => output.1 = 0.5,
                    _ => output.2 = true,
                }
            }
            _ => ensure!(
                matches!(key, "clamp" | "nt" | "slc" | "dlc" | "offen" | "idxen"),
                Unknown
            ),
        }
        Ok(())
    }
}

fn field(name: &str) -> Result<Field> {
    let (bits, position) = match name.split_once('_') {
        Some(("BYTE", position @ ("0" | "1" | "2" | "3"))) => (8, position.parse()?),
        Some(("WORD", position @ ("0" | "1"))) => (16, position.parse()?),
        None if name == "DWORD" => (32, 0),
        _ => bail!(Unknown),
    };
    let shift = bits * position;
    Ok(Field { shift, bits })
}

/// A comparison, which scalar and vector instructions name alike.
#[derive(Clone, Copy)]
pub struct Comparison {
    /// A bit for each outcome that makes it true: less, equal, greater and unordered. None is a test of class.
    outcomes: Option<u8>,
    pub signed: bool,
    pub is_float: bool,
    pub bits: u32,
}

impl Comparison {
    /// `lt_u32`
    pub fn named(name: &str) -> Option<Self> {
        let (predicate, ty) = name.split_once('_')?;
        let ordered = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o"];
        let place = |word| {
            ordered
                .iter()
                .position(|&each| each == word)
                .map(|at| at as u8)
        };
        let outcomes = match predicate {
            "class" => None,
            "ne" => Some(5),
            "u" => Some(8),
            _ => {
                Some(place(predicate).or_else(|| Some(15 - place(predicate.strip_prefix('n')?)?))?)
            }
        };
        Some(Comparison {
            outcomes,
            signed: ty.starts_with('i'),
            is_float: ty.starts_with('f'),
            bits: ty
                .get(1..)?
                .parse()
                .ok()
                .filter(|bits| [16, 32, 64].contains(bits))?,
        })
    }

    /// Whether it only asks if the two are the same.
    pub fn is_equality(self) -> bool {
        matches!(self.outcomes, Some(2 | 5))
    }

    pub fn number(self, value: u64) -> i128 {
        match self.signed {
            true => i128::from(extend(value, self.bits, true) as i64),
            false => i128::from(extend(value, self.bits, false)),
        }
    }

    pub fn of(self, left: u64, right: u64) -> bool {
        let Some(outcomes) = self.outcomes else {
            return float_table::class(left, self.bits) & right != 0;
        };
        let order = match self.is_float {
            true => {
                float_table::read(left, self.bits).partial_cmp(&float_table::read(right, self.bits))
            }
            false => Some(self.number(left).cmp(&self.number(right))),
        };
        let bit = match order {
            Some(Ordering::Less) => 1,
            Some(Ordering::Equal) => 2,
            Some(Ordering::Greater) => 4,
            None => 8,
        };
        outcomes & bit != 0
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
