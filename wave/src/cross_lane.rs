//! Instructions that read another lane's register: DPP operands, `ds_bpermute`, `ds_swizzle` and `permlane`.

use anyhow::{Context, Result, bail};
use isa::operand;

use crate::bits::{Column, LANES};

/// The lanes of a row.
const ROW: usize = 16;

#[derive(Clone, Copy)]
pub enum Shuffle {
    /// `ds_bpermute`: the first source names the lane, in bytes.
    ByAddress,
    /// `ds_swizzle`: the offset names it.
    Swizzle,
    /// `permlane16` and `permlanex16`: the last two sources name a lane of this row, or of the other of a pair.
    InRow { of_other: bool },
}

/// The lane that each lane reads.
#[derive(Clone, Copy)]
enum Pattern {
    /// The same in each group of so many.
    InGroups(usize, [u8; 8]),
    /// Further on in a group of so many, and round its end or not.
    Shift {
        group: usize,
        by: isize,
        wraps: bool,
    },
    Xor(usize),
    /// This lane of the row.
    Share(usize),
    /// The last lane of the previous group of so many.
    Broadcast(usize),
}

#[derive(Clone, Copy)]
pub struct Dpp {
    pattern: Pattern,
    row_mask: u64,
    bank_mask: u64,
    /// Whether a lane that has no source reads zero. Otherwise it keeps its old result.
    reads_zero: bool,
    reads_inactive: bool,
}

impl Default for Dpp {
    fn default() -> Dpp {
        Dpp {
            pattern: Pattern::Xor(0),
            row_mask: 15,
            bank_mask: 15,
            reads_zero: false,
            reads_inactive: false,
        }
    }
}

impl Pattern {
    fn named(key: &str, value: &str) -> Option<Pattern> {
        let number = integer(value).map(|number| number as isize);
        let shift = |group, by, wraps| Pattern::Shift { group, by, wraps };
        Some(match key {
            "quad_perm" | "dpp8" => {
                let mut lanes = [0; 8];
                let digits = value.bytes().filter(u8::is_ascii_digit);
                (lanes.iter_mut().zip(digits)).for_each(|(lane, digit)| *lane = digit - b'0');
                Pattern::InGroups(if key == "dpp8" { 8 } else { 4 }, lanes)
            }
            "row_shl" => shift(ROW, number?, false),
            "row_shr" => shift(ROW, -number?, false),
            "row_ror" => shift(ROW, -number?, true),
            "wave_shl" => shift(LANES, 1, false),
            "wave_shr" => shift(LANES, -1, false),
            "wave_rol" => shift(LANES, 1, true),
            "wave_ror" => shift(LANES, -1, true),
            "row_mirror" => Pattern::Xor(15),
            "row_half_mirror" => Pattern::Xor(7),
            "row_xmask" => Pattern::Xor(number? as usize),
            "row_share" | "row_newbcast" => Pattern::Share(number? as usize),
            "row_bcast" => {
                Pattern::Broadcast(number.filter(|last| [15, 31].contains(last))? as usize + 1)
            }
            _ => return None,
        })
    }

    fn source(self, lane: usize) -> Option<usize> {
        let start = |group: usize| lane - lane % group;
        let source = match self {
            Pattern::InGroups(group, lanes) => start(group) + usize::from(lanes[lane % group]),
            Pattern::Shift { group, by, wraps } => {
                let within = (lane % group) as isize + by;
                (wraps || (0..group as isize).contains(&within)).then_some(())?;
                start(group) + within.rem_euclid(group as isize) as usize
            }
            Pattern::Xor(mask) => lane ^ mask,
            Pattern::Share(within) => start(ROW) + within,
            Pattern::Broadcast(group) => start(group).checked_sub(1)?,
        };
        (source < LANES).then_some(source)
    }
}

impl Dpp {
    /// What a modifier makes of the ones before it. Absent if it is none of DPP's.
    pub fn with(earlier: Option<Dpp>, key: &str, value: &str) -> Option<Dpp> {
        let mut dpp = earlier.unwrap_or_default();
        match key {
            "row_mask" => dpp.row_mask = integer(value)?,
            "bank_mask" => dpp.bank_mask = integer(value)?,
            // Older assemblers print `bound_ctrl:0` for the same bit.
            "bound_ctrl" => dpp.reads_zero = true,
            "fi" => dpp.reads_inactive = value == "1",
            _ => {
                dpp.pattern = Pattern::named(key, value)?;
                dpp.reads_zero |= key == "dpp8";
            }
        }
        Some(dpp)
    }

    /// Moves a source between lanes. Returns the lanes that then write a result.
    pub fn apply(self, source: &mut Column, exec: u64) -> u64 {
        let is_enabled = |lane: &usize| {
            self.row_mask >> (lane / ROW) & self.bank_mask >> (lane / 4 % 4) & 1 == 1
        };
        let enabled: u64 = crate::lanes(exec)
            .filter(is_enabled)
            .map(|lane| 1 << lane)
            .sum();
        let readable = if self.reads_inactive { !0 } else { exec };
        let served = gather(source, readable, |lane| self.pattern.source(lane));
        enabled & if self.reads_zero { !0 } else { served }
    }
}

impl Shuffle {
    /// Leaves the result in `first`. Returns the lanes that write it.
    pub fn apply(
        self,
        [first, second, third]: &mut [Column; 3],
        offset: u64,
        op_sel: u32,
        exec: u64,
        wave_size: usize,
    ) -> u64 {
        match self {
            Shuffle::ByAddress => {
                let addresses = std::mem::replace(first, *second);
                gather(first, exec, |lane| {
                    Some(addresses[lane].wrapping_add(offset) as usize / 4 % wave_size)
                });
                exec
            }
            Shuffle::Swizzle => {
                gather(first, exec, |lane| Some(swizzled(offset as usize, lane)));
                exec
            }
            Shuffle::InRow { of_other } => {
                let selectors = second[0] & 0xffff_ffff | third[0] << 32;
                let row = |lane: usize| ((lane / ROW) ^ usize::from(of_other)) * ROW;
                let source =
                    |lane: usize| Some(row(lane) + (selectors >> (lane % ROW * 4) & 15) as usize);
                // These two bits of `op_sel` do what DPP's `fi` and `bound_ctrl` do.
                let served = gather(first, if op_sel & 1 == 1 { !0 } else { exec }, source);
                exec & if op_sel & 2 == 2 { !0 } else { served }
            }
        }
    }
}

/// A lane whose source is absent or not readable gets zero. Returns the others.
fn gather(values: &mut Column, readable: u64, source: impl Fn(usize) -> Option<usize>) -> u64 {
    let (before, mut served) = (*values, 0);
    for (lane, value) in values.iter_mut().enumerate() {
        let source = source(lane).filter(|source| readable >> source & 1 == 1);
        *value = source.map_or(0, |source| before[source]);
        served |= u64::from(source.is_some()) << lane;
    }
    served
}

fn swizzled(offset: usize, lane: usize) -> usize {
    let [and, or, xor] = [0, 5, 10].map(|shift| offset >> shift & 31);
    match offset >> 15 {
        0 => (lane & (32 | and) | or) ^ xor,
        _ => lane & !3 | offset >> (lane % 4 * 2) & 3,
    }
}

/// The offset that `swizzle(SWAP,16)` and its like stand for.
pub fn swizzle_offset(text: &str) -> Result<u64> {
    let mut words = text.trim_matches(['(', ')']).split(',');
    let (mode, rest) = (words.next().unwrap_or_default(), Vec::from_iter(words));
    let number = |at: usize| {
        rest.get(at)
            .and_then(|word| integer(word))
            .context("no number")
    };
    Ok(match mode {
        "SWAP" => 31 | number(0)? << 10,
        "REVERSE" => 31 | number(0)?.wrapping_sub(1) << 10,
        "BROADCAST" => 32u64.wrapping_sub(number(0)?) | number(1)? << 5,
        "QUAD_PERM" => 0x8000 | number(0)? | number(1)? << 2 | number(2)? << 4 | number(3)? << 6,
        "BITMASK_PERM" => rest
            .concat()
            .trim_matches('"')
            .bytes()
            .fold(0, |masks, bit| {
                let [and, or, xor] =
                    [b"pi".contains(&bit), bit == b'1', bit == b'i'].map(u64::from);
                masks << 1 | and | or << 5 | xor << 10
            }),
        _ => bail!("unknown"),
    })
}

fn integer(text: &str) -> Option<u64> {
    operand::number(text).map(i64::cast_unsigned)
}
