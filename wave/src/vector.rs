//! How vector instructions find their sources and write their results, in the active lanes.

use isa::operand::{EXEC, M0, Operand, Place};

use crate::bits::{Column, Formula, LANES, extend, lanes};
use crate::comparison::Comparison;
use crate::cross_lane::Shuffle;
use crate::fields::{Field, Fields, Modifiers, Unused};
use crate::float_table;
use crate::state::Wave;
use crate::vector_table::{CarryRow, carry_row, row};

/// The VGPRs that an index can reach.
const INDEXABLE: usize = 256;

#[derive(Clone, Copy)]
pub enum Operation {
    Plain(Formula),
    /// The last source is a mask, of which each lane sees its own bit.
    Select(Formula),
    /// Writes a mask of carries to its second operand. `reads` a mask as its last source.
    Carry {
        row: CarryRow,
        reads: bool,
    },
    /// Writes the half of the destination that `op_sel` names, and keeps the other.
    Half(Formula),
    /// Works on two elements of this many bits.
    Packed(Formula, u32),
    PackedMove,
    /// Any function of three bits, from a truth table.
    Logic,
    Compare(Comparison),
    /// Counts the bits of a mask's half, starting at this lane, that lie below each lane.
    CountBelow(usize),
    ReadFirstLane,
    ReadLane,
    WriteLane,
    Swap,
    Shuffle(Shuffle),
    /// A move whose source, or else whose destination, is offset by `m0`.
    Relative {
        source: bool,
    },
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "ds_bpermute_b32" => return Some(Operation::Shuffle(Shuffle::ByAddress)),
            "ds_swizzle_b32" => return Some(Operation::Shuffle(Shuffle::Swizzle)),
            _ => name.strip_prefix("v_")?,
        };
        match name.split_once('_')? {
            ("readfirstlane", _) => Some(Operation::ReadFirstLane),
            ("readlane", _) => Some(Operation::ReadLane),
            ("writelane", _) => Some(Operation::WriteLane),
            (stem @ ("permlane16" | "permlanex16"), "b32") => {
                let of_other = stem.contains('x');
                Some(Operation::Shuffle(Shuffle::InRow { of_other }))
            }
            ("bitop3", _) => Some(Operation::Logic),
            ("swap", "b32") => Some(Operation::Swap),
            ("movrels", _) => Some(Operation::Relative { source: true }),
            ("movreld", _) => Some(Operation::Relative { source: false }),
            ("mbcnt", "lo_u32_b32") => Some(Operation::CountBelow(0)),
            ("mbcnt", "hi_u32_b32") => Some(Operation::CountBelow(32)),
            ("pk", "mov_b32") => Some(Operation::PackedMove),
            ("pk", rest) => {
                let bits = if rest.ends_with("f32") { 32 } else { 16 };
                row(rest).map(|row| Operation::Packed(row, bits))
            }
            ("cmp" | "cmpx", rest) => Comparison::named(rest).map(Operation::Compare),
            ("cndmask", _) => row(name).map(Operation::Select),
            ("mad" | "min3" | "max3" | "med3", "u16" | "i16") | ("add" | "sub", "i16") => {
                row(name).map(Operation::Half)
            }
            (stem, _) => row(name).map(Operation::Plain).or_else(|| {
                let reads = matches!(stem, "addc" | "subb" | "subbrev");
                carry_row(name).map(|row| Operation::Carry { row, reads })
            }),
        }
    }

    /// How many operands, from the first on, it writes.
    pub fn results(self) -> usize {
        1 + usize::from(matches!(self, Operation::Carry { .. }))
    }
}

impl Wave {
    pub(crate) fn vector_operation(&mut self, operation: Operation, fields: &Fields) {
        let (operands, modifiers) = (&fields.operands, &fields.modifiers);
        let destination = &self.indexed(operands[0], 3);
        // Newer GPUs do some of this on the scalar unit, whichever lanes are on.
        let mut exec = match (operation, destination.place) {
            (Operation::Plain(_), Place::Scalar(_)) => 1,
            _ => self.active(),
        };
        let mut sources = [[0; LANES]; 3];
        self.read_sources(operation, fields, &mut sources);
        if let Operation::Shuffle(shuffle) = operation {
            exec = shuffle.apply(
                &mut sources,
                modifiers.offsets[0],
                modifiers.op_sel,
                exec,
                self.lanes,
            );
        } else if let Some(dpp) = modifiers.dpp {
            exec = dpp.apply(&mut sources[usize::from(fields.traits.is_reversed)], exec);
        }
        let [a, b, c] = &mut sources;
        if let Operation::Select(_) | Operation::Carry { reads: true, .. } = operation {
            c.iter_mut()
                .zip(0..)
                .for_each(|(mask, lane)| *mask = *mask >> lane & 1);
        }
        let (a, b, c) = (&*a, &*b, &*c);
        let op_sel = modifiers.op_sel;
        // Runs a row on the elements of its sources that `chosen` names.
        let on_elements = |row: Formula, bits: u32, (chosen, negated): (u32, u32), lane: usize| {
            let element = |column: &Column, at: u32| {
                column[lane] >> (bits * (chosen >> at & 1))
                    ^ u64::from(negated >> at & 1) << (bits - 1)
            };
            row(element(a, 0), element(b, 1), element(c, 2))
        };
        let (field, unused) = match (operation, destination.half) {
            (_, Some(shift)) => (Some(Field { shift, bits: 16 }), Unused::Preserve),
            (Operation::Half(_), _) => {
                let (shift, bits) = (16 * (op_sel >> 3), 16);
                (Some(Field { shift, bits }), Unused::Preserve)
            }
            _ => (modifiers.destination, modifiers.unused),
        };
        // Most instructions are of this kind, and a dry run spends its time in them.
        if let (Operation::Plain(row) | Operation::Select(row), Place::Vector(number)) =
            (operation, destination.place)
            && op_sel == 0
            && field.is_none()
            && modifiers.output.is_none()
        {
            let (low, high) = self.vectors[number..]
                .split_first_mut()
                .expect("it is a register");
            for lane in lanes(exec) {
                let value = row(a[lane], b[lane], c[lane]);
                low[lane] = value as u32;
                if destination.words > 1 {
                    high[0][lane] = (value >> 32) as u32;
                }
            }
            return;
        }
        let mut write = |result: &mut dyn FnMut(usize) -> u64| {
            for lane in lanes(exec) {
                let mut value = modifiers.finish(result(lane));
                if let Some(field) = field {
                    value = deposit(value, field, unused, self.value(destination, lane));
                }
                self.set_value(destination, lane, value);
            }
        };
        match operation {
            Operation::Plain(row) | Operation::Select(row) | Operation::Half(row) => {
                write(&mut |lane| on_elements(row, 16, (op_sel, 0), lane));
            }
            Operation::Carry { row, .. } => {
                let mut carries = 0;
                write(&mut |lane| {
                    let (value, carry) = row(a[lane], b[lane], c[lane]);
                    carries |= u64::from(carry) << lane;
                    value
                });
                self.set_scalar(&operands[1], carries);
            }
            Operation::Packed(row, bits) => write(&mut |lane| {
                let [low, high] = [op_sel, modifiers.op_sel_hi.unwrap_or(7)];
                let high = on_elements(row, bits, (high, modifiers.negated[1]), lane);
                on_elements(row, bits, (low, modifiers.negated[0]), lane) | high << bits
            }),
            Operation::Shuffle(_) => write(&mut |lane| a[lane]),
            Operation::PackedMove => write(&mut |lane| {
                let low = a[lane] >> (32 * (op_sel & 1)) & 0xffff_ffff;
                low | b[lane] >> (32 * (op_sel >> 1 & 1)) << 32
            }),
            Operation::Logic => write(&mut |lane| {
                let term = |row: usize| {
                    let side =
                        |value: u64, bit: usize| if row >> bit & 1 == 1 { value } else { !value };
                    side(a[lane], 2) & side(b[lane], 1) & side(c[lane], 0)
                };
                lanes(modifiers.truth_table).fold(0, |all, row| all | term(row))
            }),
            Operation::CountBelow(first) => write(&mut |lane| {
                let below = extend(a[lane], lane.saturating_sub(first).min(32) as u32, false);
                b[lane].wrapping_add(below.count_ones().into())
            }),
            Operation::Compare(test) => {
                let holds = lanes(exec).filter(|&lane| test.of(a[lane], b[lane]));
                let mask = holds.map(|lane| 1 << lane).sum();
                self.set_scalar(destination, mask);
                if fields.traits.sets_exec {
                    self.set_pair(EXEC, mask);
                }
            }
            Operation::ReadFirstLane => {
                self.set_scalar(destination, a[lanes(exec).next().unwrap_or(0)]);
            }
            Operation::ReadLane => self.set_scalar(destination, a[b[0] as usize % LANES]),
            Operation::WriteLane => self.set_value(destination, b[0] as usize % LANES, a[0]),
            Operation::Swap => {
                for lane in lanes(exec) {
                    self.set_value(&operands[1], lane, self.value(destination, lane));
                    self.set_value(destination, lane, a[lane]);
                }
            }
            Operation::Relative { source } => {
                let mut pair = [operands[0], operands[1]];
                shift(
                    &mut pair[usize::from(source)],
                    self.scalars[M0] as usize,
                    source,
                );
                for lane in lanes(exec) {
                    self.set_value(&pair[0], lane, self.value(&pair[1], lane));
                }
            }
        }
    }

    pub(crate) fn read_sources(
        &self,
        operation: Operation,
        fields: &Fields,
        columns: &mut [Column],
    ) {
        let operands = fields.operands.iter().skip(operation.results());
        for (at, (column, operand)) in columns.iter_mut().zip(operands).enumerate() {
            self.read_source(&self.indexed(*operand, at), fields, at, column);
        }
    }

    /// Applies `s_set_gpr_idx_on` to source `position`, or to the destination if that is 3.
    fn indexed(&self, mut operand: Operand, position: usize) -> Operand {
        let m0 = self.scalars[M0] as usize;
        if self.indexing && m0 >> (12 + position) & 1 == 1 {
            shift(&mut operand, m0 & 0xff, position != 3);
        }
        operand
    }

    fn read_source(
        &self,
        operand: &Operand,
        fields: &Fields,
        position: usize,
        column: &mut Column,
    ) {
        let half = operand.half.map(|shift| Field { shift, bits: 16 });
        let field = fields.modifiers.sources[position].or(half);
        let sign = 1 << (fields.traits.float_bits.unwrap_or(32) - 1);
        let read = |lane| {
            let mut value = self.value(operand, lane);
            if let Some(Field { shift, bits }) = field {
                value = extend(value >> shift, bits, operand.signed);
            }
            if operand.absolute {
                value &= !sign;
            }
            if operand.negated { value ^ sign } else { value }
        };
        let is_plain = field.is_none() && !operand.absolute && !operand.negated;
        match operand.place {
            Place::Vector(number) if is_plain => {
                let (low, high) = (
                    &self.vectors[number],
                    self.vectors.get(number + 1).filter(|_| operand.words > 1),
                );
                column
                    .iter_mut()
                    .zip(low)
                    .for_each(|(value, &word)| *value = word.into());
                column
                    .iter_mut()
                    .zip(high.into_iter().flatten())
                    .for_each(|(value, &word)| *value |= u64::from(word) << 32);
            }
            Place::Vector(_) => *column = std::array::from_fn(read),
            _ => column.fill(read(0)),
        }
    }
}

/// Past the last VGPR, a source is `v0` and a write is dropped.
fn shift(operand: &mut Operand, by: usize, is_source: bool) {
    if let Place::Vector(number) = operand.place {
        operand.place = match number + by {
            number if number + operand.words <= INDEXABLE => Place::Vector(number),
            _ if is_source => Place::Vector(0),
            _ => Place::Off,
        };
    }
}

impl Modifiers {
    /// Scales and clamps a floating-point result.
    fn finish(&self, result: u64) -> u64 {
        let Some((bits, scale, clamps)) = self.output else {
            return result;
        };
        let value = float_table::read(result, bits) * scale;
        let value = match clamps {
            true if value.is_nan() => 0.0,
            true => value.clamp(0.0, 1.0),
            false => value,
        };
        float_table::write(value, bits)
    }
}

fn deposit(value: u64, Field { shift, bits }: Field, unused: Unused, old: u64) -> u64 {
    let placed = extend(value, bits, matches!(unused, Unused::SignExtend)) << shift;
    match unused {
        Unused::Preserve => placed | old & !(extend(!0, bits, false) << shift),
        _ => placed,
    }
}
