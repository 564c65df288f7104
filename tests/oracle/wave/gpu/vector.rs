//! How vector instructions find their sources and write their results, in the active lanes.

use super::decode::{Comparison, Field, Instruction, Unused, extend};
use super::operand::{EXEC, FILE, M0, Operand, Place};
use super::vector_table::{CarryRow, Row, carry_row, row};
use super::{LANES, Wave, lanes};

#[derive(Clone, Copy)]
pub enum Operation {
    Plain(Row),
    /// The last source is a mask, of which each lane sees its own bit.
    Select(Row),
    /// Writes a mask of carries to its second operand. `reads` a mask as its last source.
    Carry {
        row: CarryRow,
        reads: bool,
    },
    /// Writes the half of the destination that `op_sel` names, and keeps the other.
    Half(Row),
    Packed(Row),
    PackedMove,
    Compare(Comparison),
    /// Counts the bits of a mask's half, starting at this lane, that lie below each lane.
    CountBelow(usize),
    ReadFirstLane,
    ReadLane,
    WriteLane,
    Swap,
}

type Column = [u64; LANES];

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.strip_prefix("v_")?;
        match name.split_once('_')? {
            ("readfirstlane", _) => Some(Operation::ReadFirstLane),
            ("readlane", _) => Some(Operation::ReadLane),
            ("writelane", _) => Some(Operation::WriteLane),
            ("swap", "b32") => Some(Operation::Swap),
            ("mbcnt", "lo_u32_b32") => Some(Operation::CountBelow(0)),
            ("mbcnt", "hi_u32_b32") => Some(Operation::CountBelow(32)),
            ("pk", "mov_b32") => Some(Operation::PackedMove),
            ("pk", rest) => row(rest).map(Operation::Packed),
            ("cmp", rest) => Comparison::named(rest).map(Operation::Compare),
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
}

impl Wave {
    pub(super) fn vector_operation(&mut self, operation: Operation, instruction: &Instruction) {
        let (operands, modifiers) = (&instruction.operands, &instruction.modifiers);
        let exec = self.pair(EXEC);
        let first_source = match operation {
            Operation::Carry { .. } => 2,
            _ => 1,
        };
        let destination = &self.indexed(operands[0], 3);
        let [a, b, mut c] = [0, 1, 2].map(|at| {
            let operand = operands.get(first_source + at).unwrap_or(&Operand::OFF);
            self.source(&self.indexed(*operand, at), modifiers.sources[at])
        });
        if let Operation::Select(_) | Operation::Carry { reads: true, .. } = operation {
            c = std::array::from_fn(|lane| c[lane] >> lane & 1);
        }
        // Runs a row on the halves of its sources that `chosen` names.
        let on_halves = |row: Row, chosen: u32, lane: usize| {
            let half = |column: &Column, at: u32| column[lane] >> (16 * (chosen >> at & 1));
            row(half(&a, 0), half(&b, 1), half(&c, 2))
        };
        let op_sel = modifiers.op_sel;
        let (field, unused) = match operation {
            Operation::Half(_) => {
                let (shift, bits) = (16 * (op_sel >> 3), 16);
                (Some(Field { shift, bits }), Unused::Preserve)
            }
            _ => (modifiers.destination, modifiers.unused),
        };
        let mut write = |result: &mut dyn FnMut(usize) -> u64| {
            for lane in lanes(exec) {
                let mut value = result(lane);
                if let Some(field) = field {
                    value = deposit(value, field, unused, self.value(destination, lane));
                }
                self.set_value(destination, lane, value);
            }
        };
        match operation {
            Operation::Plain(row) | Operation::Select(row) | Operation::Half(row) => {
                write(&mut |lane| on_halves(row, op_sel, lane));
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
            Operation::Packed(row) => write(&mut |lane| {
                let high = on_halves(row, modifiers.op_sel_hi.unwrap_or(7), lane);
                on_halves(row, op_sel, lane) | high << 16
            }),
            Operation::PackedMove => write(&mut |lane| {
                let low = a[lane] >> (32 * (op_sel & 1)) & 0xffff_ffff;
                low | b[lane] >> (32 * (op_sel >> 1 & 1)) << 32
            }),
            Operation::CountBelow(first) => write(&mut |lane| {
                let below = extend(a[lane], lane.saturating_sub(first).min(32) as u32, false);
                b[lane].wrapping_add(below.count_ones().into())
            }),
            Operation::Compare(test) => {
                let holds = lanes(exec).filter(|&lane| test.of(a[lane], b[lane]));
                self.set_scalar(destination, holds.map(|lane| 1 << lane).sum());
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
        }
    }

    /// Applies `s_set_gpr_idx_on` to source `position`, or to the destination if that is 3.
    /// Past the last VGPR, a source is `v0` and a write is dropped.
    fn indexed(&self, mut operand: Operand, position: usize) -> Operand {
        let m0 = self.scalars[M0] as usize;
        if let Place::Vector(number) = operand.place
            && self.indexing
            && m0 >> (12 + position) & 1 == 1
        {
            operand.place = match number + (m0 & 0xff) {
                number if number + operand.words <= FILE => Place::Vector(number),
                _ if position == 3 => Place::Off,
                _ => Place::Vector(0),
            };
        }
        operand
    }

    fn source(&self, operand: &Operand, field: Option<Field>) -> Column {
        const SIGN: u64 = 1 << 31;
        let read = |lane| {
            let mut value = self.value(operand, lane);
            if let Some(Field { shift, bits }) = field {
                value = extend(value >> shift, bits, operand.signed);
            }
            if operand.absolute {
                value &= !SIGN;
            }
            if operand.negated { value ^ SIGN } else { value }
        };
        match operand.place {
            Place::Vector(_) => std::array::from_fn(read),
            _ => [read(0); LANES],
        }
    }
}

fn deposit(value: u64, Field { shift, bits }: Field, unused: Unused, old: u64) -> u64 {
    let placed = extend(value, bits, matches!(unused, Unused::SignExtend)) << shift;
    match unused {
        Unused::Preserve => placed | old & !(extend(!0, bits, false) << shift),
        _ => placed,
    }
}
