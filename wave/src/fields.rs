//! An instruction's operands and modifiers, as numbers. Anything unknown is an error.

use anyhow::{Context, Result, bail, ensure};
use isa::instruction::{Instruction, Traits};
use isa::operand::{EXEC, Operand, Place, VCC, number};

use crate::cross_lane::{Dpp, swizzle_offset};

/// The tables lack what an instruction does.
#[derive(Debug, thiserror::Error)]
#[error("unknown")]
pub struct Unknown;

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
    /// `idxen`: a buffer's address starts with the number of a record.
    pub is_indexed: bool,
    pub truth_table: u64,
    pub dpp: Option<Dpp>,
}

pub struct Fields {
    pub operands: Vec<Operand>,
    pub modifiers: Modifiers,
    pub traits: Traits,
}

impl Fields {
    /// `resolve` gives the value of a label or a relocation.
    pub fn of(
        instruction: &Instruction,
        name: &str,
        resolve: impl Fn(&str) -> Option<u64>,
    ) -> Result<Fields> {
        let resolved = |text| {
            resolve(text)
                .map(Operand::constant)
                .with_context(|| format!("the operand {text}"))
        };
        let operands = instruction.decoded_operands().into_iter();
        let mut fields = Fields {
            operands: operands
                .map(|operand| operand.or_else(resolved))
                .collect::<Result<_>>()?,
            modifiers: Modifiers::default(),
            traits: instruction.traits(),
        };
        fields.add_implied_operands(name);
        for (key, value) in instruction.modifiers() {
            (fields.modify(key, value, name)).with_context(|| format!("the modifier {key}"))?;
        }
        Ok(fields)
    }

    fn add_implied_operands(&mut self, name: &str) {
        let operands = &mut self.operands;
        match operands.len() {
            2 if self.traits.sets_exec => operands.insert(0, Operand::new(Place::Scalar(EXEC), 2)),
            3 if name.starts_with("v_cndmask") => {
                operands.push(Operand::new(Place::Scalar(VCC), 1))
            }
            3 if name.contains("mac_") => operands.push(operands[0]),
            _ => {}
        }
    }

    fn modify(&mut self, key: &str, value: &str, name: &str) -> Result<()> {
        let flags = || {
            let digits = value.bytes().filter(u8::is_ascii_digit).rev();
            digits.fold(0, |flags, digit| flags << 1 | u32::from(digit & 1))
        };
        let number = || number(value).map(i64::cast_unsigned).context("no number");
        let modifiers = &mut self.modifiers;
        if let Some(dpp) = Dpp::with(modifiers.dpp, key, value) {
            modifiers.dpp = Some(dpp);
            return Ok(());
        }
        match (key, value) {
            ("offset", _) if value.starts_with("swizzle") => {
                modifiers.offsets[0] = swizzle_offset(&value["swizzle".len()..])?;
            }
            ("offset" | "offset0", _) => modifiers.offsets[0] = number()?,
            ("offset1", _) => modifiers.offsets[1] = number()?,
            ("src0_sel", _) => modifiers.sources[0] = Some(field(value)?),
            ("src1_sel", _) => modifiers.sources[1] = Some(field(value)?),
            ("dst_sel", _) => modifiers.destination = Some(field(value)?),
            ("dst_unused", "UNUSED_PAD") => modifiers.unused = Unused::Zero,
            ("dst_unused", "UNUSED_SEXT") => modifiers.unused = Unused::SignExtend,
            ("dst_unused", "UNUSED_PRESERVE") => modifiers.unused = Unused::Preserve,
            ("op_sel", _) => modifiers.op_sel = flags(),
            ("op_sel_hi", _) => modifiers.op_sel_hi = Some(flags()),
            ("idxen", _) => modifiers.is_indexed = true,
            ("bitop3", _) => modifiers.truth_table = number()? & 0xff,
            ("neg_lo", _) => modifiers.negated[0] = flags(),
            ("neg_hi", _) => modifiers.negated[1] = flags(),
            // The instruction's access and its traits have these.
            ("sc0" | "sc1" | "glc" | "scope" | "th" | "lds", _) => {}
            ("mul" | "div" | "clamp", _) if self.traits.float_bits.is_some() => {
                ensure!(!name.contains("_pk_") && !name.contains("cvt"), Unknown);
                let output = modifiers.output.get_or_insert((
                    self.traits.float_bits.unwrap_or(32),
                    1.0,
                    false,
                ));
                match key {
                    "mul" => output.1 = number()? as f64,
                    "div" => output.1 = 0.5,
                    _ => output.2 = true,
                }
            }
            _ => ensure!(
                matches!(key, "clamp" | "nt" | "slc" | "dlc" | "offen"),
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
