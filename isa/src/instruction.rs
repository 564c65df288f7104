//! Functions and their instructions, whether read from text or from bytes.
//!
//! A fact about an instruction is a method of [`Instruction`]: here, in `work` for what it keeps busy, and
//! in `roles` for the registers that it reads and writes.

use std::mem::replace;

use crate::access::{Access, Direction, Unit};
use crate::operand::Operand;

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

/// Compilers write `or` for a sum of numbers that share no bit.
const SUMS_AND_COPIES: [&str; 16] = [
    "add",
    "sub",
    "or",
    "not",
    "min",
    "max",
    "sext",
    "mov",
    "pk_mov",
    "swap",
    "cndmask",
    "cselect",
    "readlane",
    "readfirstlane",
    "writelane",
    "accvgpr",
];

/// The mnemonic that stands for a comment in which llc says that registers hold nothing yet.
pub const HINT: &str = ";";

pub struct Function<'a> {
    pub name: &'a str,
    /// Without the padding that an assembler adds.
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Instruction<'a> {
    pub operation: Operation,
    /// The index, in its function, of the instruction that it may jump to.
    pub branch: Option<u32>,
    pub flow: Flow,
    /// Its line in assembly, or its offset in its function's bytes.
    pub position: u32,
    /// Empty for an instruction that was decoded and not disassembled.
    pub mnemonic: &'a str,
    /// All that stands between the mnemonic and the comment.
    pub arguments: &'a str,
    /// Whether the compiler marked it as a spill or a reload.
    pub is_spill: bool,
}

impl<'a> Instruction<'a> {
    /// Leaves `branch` for the caller, who knows the labels.
    pub fn parse(mnemonic: &'a str, arguments: &'a str) -> Instruction<'a> {
        let mut instruction = Instruction {
            mnemonic,
            arguments,
            ..Instruction::default()
        };
        instruction.flow = Flow::of(&instruction);
        instruction.operation = Operation::of(&instruction);
        instruction
    }

    pub fn without_encoding(&self) -> &'a str {
        let suffixes = ["_dpp", "_sdwa", "_e32", "_e64"].into_iter();
        suffixes.fold(self.mnemonic, str::trim_end_matches)
    }

    /// Its mnemonic as gfx9 spells it, whatever its encoding.
    pub fn name(&self) -> String {
        let mut name = self.without_encoding().to_owned();
        for (new, old) in SPELLINGS {
            if name.contains(new) {
                name = name.replace(new, old);
            }
        }
        match name.starts_with("s_") {
            true => name.replace("_co_", "_"),
            false => name,
        }
    }

    pub fn access(&self) -> Option<Access> {
        Access::of(self.mnemonic, self.arguments)
    }

    pub fn traits(&self) -> Traits {
        let name = self.name();
        let is_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let float_bits = match name.rsplit('_').next() {
            Some(ty @ ("f16" | "f32" | "f64")) => ty[1..].parse().ok(),
            _ => None,
        };
        let is_sum = name.contains("_u32") && (name.contains("_add_") || name.contains("_sub"));
        let carries = name.starts_with("s_") || name.contains("_co_");
        let operation = name.get(2..).unwrap_or_default();
        let is_kind = |starts: &[&str]| starts.iter().any(|start| operation.starts_with(start));
        let extends_sign = is_kind(&["ashr"]) && self.operands().any(|text| text == "31");
        let says = |word| self.modifiers().any(|(key, _)| key == word);
        Traits {
            float_bits,
            sets_exec: is_any(&["v_cmpx"]),
            reads_scc: is_any(&["s_cselect", "s_addc", "s_subb"]),
            writes_scc: !is_any(&["s_cselect", "s_mov", "s_mul", "s_sext", "s_pack"]),
            compares_second: name.contains("cmpstore"),
            is_reversed: float_bits.is_none() && name.contains("rev_") && !name.contains("bfrev"),
            is_coherent: says("glc") || says("sc1") || says("scope"),
            counts: is_sum && carries && self.operands().any(|text| text == "1" || text == "-1"),
            widens: name == "v_cvt_f64_f32",
            growth: match () {
                _ if float_bits.is_some() || is_kind(&["mul_hi"]) => Growth::Other,
                _ if is_kind(&["mul", "mad", "lshl", "add_lshl"]) => Growth::Product,
                _ if is_kind(&SUMS_AND_COPIES) || extends_sign => Growth::Linear,
                _ => Growth::Other,
            },
            is_bitwise: is_kind(&["and", "or", "xor", "not", "nand", "nor", "xnor", "mov_"]),
            takes_integers: float_bits.is_none()
                && is_kind(&[
                    "cmp", "mul", "mad", "add", "sub", "ashr", "min", "max", "cvt",
                ]),
        }
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.flow, Flow::Jump | Flow::End)
    }

    /// Whether the mnemonic starts with one of these.
    pub fn is_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.mnemonic.starts_with(start))
    }

    pub fn is_call(&self) -> bool {
        self.flow == Flow::Call
    }

    /// Whether its operand is the place that it may jump to.
    pub fn has_label(&self) -> bool {
        self.flow == Flow::Branch || self.mnemonic == "s_branch"
    }

    /// Whether it is what an assembler fills gaps with.
    pub fn is_padding(&self) -> bool {
        self.is_any(&["s_nop", "s_code_end"])
    }

    pub fn is_barrier(&self) -> bool {
        self.is_any(&["s_barrier"])
    }

    pub fn is_trap(&self) -> bool {
        self.is_any(&["s_trap"])
    }

    /// What it does to `exec`, if anything.
    pub fn mask_change(&self) -> Option<MaskChange> {
        let saves = self.mnemonic.contains("saveexec");
        (self.arguments.starts_with("exec") || saves || self.is_any(&["v_cmpx"])).then_some(())?;
        let narrows = [
            "s_and_b",
            "s_and_saveexec",
            "s_andn2_b",
            "s_and_not1_b",
            "v_cmpx",
        ];
        Some(match () {
            _ if self.arguments.ends_with("-1") => MaskChange::AllOn { saves },
            _ if self.is_any(&["s_or_"]) => MaskChange::Widens,
            _ if self.is_any(&["s_andn2_saveexec", "s_and_not1_saveexec"]) => MaskChange::Else,
            _ if self.is_any(&narrows) => MaskChange::Narrows,
            _ => MaskChange::Other,
        })
    }

    pub fn is_copy(&self) -> bool {
        self.is_any(&["v_mov_", "s_mov_"])
    }

    /// Whether gfx9 may run it again, with the loads around it, after a page fault.
    pub fn is_replayed_load(&self) -> bool {
        self.is_any(&["global_load_", "flat_load_", "buffer_load_"])
            && !self.mnemonic.contains("load_b")
    }

    /// The operands that are offset by an index from here on, such as `gpr_idx(SRC0)`, or none.
    pub fn index_mode(&self) -> Option<&'a str> {
        match self.mnemonic {
            "s_set_gpr_idx_on" => Some(self.arguments),
            "s_set_gpr_idx_off" => Some(""),
            _ => None,
        }
    }

    /// Whether it offsets its source by an index, and whether its destination.
    pub fn indexes(&self) -> (bool, bool) {
        let has = |word| self.mnemonic.contains(word);
        (has("movrels"), has("movreld") || has("movrelsd"))
    }

    /// The operands, without the modifiers that follow the last.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut has_more = true;
        let pieces = self.arguments.split(',').map(str::trim);
        // Commas also stand inside modifiers, which follow a space.
        let operands = pieces.take_while(move |piece| replace(&mut has_more, !piece.contains(' ')));
        operands.filter_map(|piece| piece.split_whitespace().next())
    }

    /// Each operand, or else its text, as that of a label.
    pub fn decoded_operands(&self) -> Vec<Result<Operand, &'a str>> {
        if let Some((index, modes)) = self.index_mode().and_then(|text| text.split_once(", ")) {
            return vec![
                Operand::parse(index, 32, false).ok_or(index),
                Ok(Operand::index_modes(modes)),
            ];
        }
        let (name, count) = (self.name(), self.operands().count());
        let bits = match () {
            _ if name.ends_with("64") => 64,
            _ if name.ends_with("f16") => 16,
            _ => 32,
        };
        // The last source of these is an integer, whatever the first is.
        let floats =
            count.saturating_sub((name.contains("ldexp") || name.contains("class")).into());
        let has_floats = ["_f16", "_f32", "_f64"].iter().any(|ty| name.ends_with(ty));
        let decode = |(at, text)| Operand::parse(text, bits, has_floats && at < floats).ok_or(text);
        self.operands().enumerate().map(decode).collect()
    }

    /// What follows the operands, such as `offset:16` and `glc`, as keys and values.
    pub fn modifiers(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let last = self.arguments.rsplit(", ").next().unwrap_or_default();
        let words = last.split_whitespace().skip(1);
        words.map(|word| word.split_once(':').unwrap_or((word, "")))
    }

    /// The value of a modifier such as `offset:16`.
    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        self.modifiers()
            .find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The symbol whose address it takes.
    pub fn symbol(&self) -> Option<&'a str> {
        let (before, _) = self.arguments.split_once('@')?;
        Some(before.rsplit(", ").next()?.trim().trim_matches('"'))
    }

    /// The instruction itself, or the two of a dual-issue pair, which both read before either writes.
    pub fn halves(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let (arguments, rest) = self
            .arguments
            .split_once("::")
            .unwrap_or((self.arguments, ""));
        let second = rest.trim().split_once(' ');
        let second = second.map(|(mnemonic, arguments)| Instruction::parse(mnemonic, arguments));
        [Instruction { arguments, ..*self }]
            .into_iter()
            .chain(second)
    }

    pub fn text(&self) -> String {
        format!("{} {}", self.mnemonic, self.arguments)
    }
}

/// Where a wave may go after an instruction.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Flow {
    #[default]
    Next,
    /// To a label, or on to the next instruction.
    Branch,
    /// To a label, or to the address in a register, as a return does.
    Jump,
    Call,
    End,
}

impl Flow {
    fn of(instruction: &Instruction) -> Flow {
        let is_any = |starts| instruction.is_any(starts);
        match () {
            _ if is_any(&["s_cbranch"]) => Flow::Branch,
            _ if is_any(&["s_branch", "s_setpc", "s_set_pc", "s_add_pc"]) => Flow::Jump,
            _ if is_any(&["s_swappc", "s_swap_pc", "s_call"]) => Flow::Call,
            _ if is_any(&["s_endpgm"]) => Flow::End,
            _ => Flow::Next,
        }
    }
}

/// What an instruction does that its operands do not show.
#[derive(Clone, Copy)]
pub struct Traits {
    /// The width of its sources, if they are floating-point.
    pub float_bits: Option<u32>,
    pub sets_exec: bool,
    pub reads_scc: bool,
    pub writes_scc: bool,
    /// Whether an LDS compare-and-swap has the value to compare with last, as from gfx11 on.
    pub compares_second: bool,
    /// Whether the hardware swaps the sources of an integer operation first, so that DPP moves the second.
    pub is_reversed: bool,
    /// Whether an access goes past the caches of its compute unit, as a volatile one does.
    pub is_coherent: bool,
    /// Whether it adds or subtracts 1 with a carry, which can end a loop.
    pub counts: bool,
    /// Whether it makes a float a double.
    pub widens: bool,
    pub growth: Growth,
    /// Whether each bit of its result comes from the same bit of its sources.
    pub is_bitwise: bool,
    /// Whether it would make no sense of the bits of a float.
    pub takes_integers: bool,
}

/// How a result follows a source that rises in equal steps.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Linear,
    /// Linear, unless its first two sources both rise.
    Product,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MaskChange {
    Narrows,
    Widens,
    /// The lanes that sat out an `if` take over.
    Else,
    /// For a moment, to save or restore a register.
    AllOn {
        saves: bool,
    },
    Other,
}

/// What an instruction does, as far as the counts are concerned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Operation {
    Scratch(Direction),
    /// A buffer access, through the descriptor that starts at this SGPR.
    Buffer(Direction, u32),
    Lds(Direction),
    Flat {
        has_offset: bool,
    },
    Matrix,
    /// `s_add_u32 sN, sN, ...`, with which a prologue moves the scratch descriptor to its wave.
    AddToSgpr(u32),
    #[default]
    Other,
}

impl Operation {
    fn of(instruction: &Instruction) -> Operation {
        let mut operands = instruction.operands();
        let operation = match instruction
            .access()
            .map(|access| (access.unit, access.direction))
        {
            // A prefetch counts too.
            _ if instruction.mnemonic.starts_with("flat_") => {
                let offset = instruction.modifier("offset");
                let has_offset = offset.is_some_and(|offset| offset != "0");
                Some(Operation::Flat { has_offset })
            }
            Some((_, Direction::Atomic)) => None,
            Some((Unit::Scratch, direction)) => Some(Operation::Scratch(direction)),
            Some((Unit::Lds, direction)) => Some(Operation::Lds(direction)),
            Some((Unit::Buffer, direction)) => operands
                .find_map(|operand| operand.strip_prefix("s[")?.split_once(':')?.0.parse().ok())
                .map(|sgpr| Operation::Buffer(direction, sgpr)),
            _ if instruction.mnemonic == "s_add_u32" => {
                let sum = operands.next().filter(|&sum| operands.next() == Some(sum));
                sum.and_then(|sum| sum.strip_prefix('s')?.parse().ok())
                    .map(Operation::AddToSgpr)
            }
            _ => instruction
                .is_any(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"])
                .then_some(Operation::Matrix),
        };
        operation.unwrap_or(Operation::Other)
    }
}
