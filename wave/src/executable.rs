//! An instruction with the row of the tables that says what it computes.

use anyhow::{Context, Result, ensure};
use isa::access::Access;
use isa::instruction::{Flow, Instruction};
use isa::operand::{M0, VCC};

use crate::access::{Memory, Reach, Update, update};
use crate::fields::Fields;
use crate::state::Wave;
use crate::{float_table, scalar, vector};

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
    /// Without an update, only where an atomic goes is known.
    Access(Access, Option<Update>),
}

pub struct Executable {
    pub semantics: Semantics,
    pub(crate) fields: Fields,
}

/// Where a wave went after an instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Following,
    Jump(u64),
    End,
    Trap,
}

impl Executable {
    /// `resolve` gives the value of a label or a relocation. Anything unknown is an error.
    pub fn of(instruction: &Instruction, resolve: impl Fn(&str) -> Option<u64>) -> Result<Self> {
        let mut name = instruction.name();
        // Scalar floating point is the vector unit's, on one lane.
        if name.starts_with("s_") && name.contains("_f") && float_table::row(&name[2..]).is_some() {
            name.replace_range(..1, "v");
        }
        // For integers, saturation is another operation, with its own row in the table.
        let saturates =
            instruction.modifier("clamp").is_some() && instruction.traits().float_bits.is_none();
        let row = name.clone() + if saturates { " clamp" } else { "" };
        let semantics = semantics(instruction, &row).with_context(|| row.clone())?;
        let (instruction, fewest_operands) = match semantics {
            Semantics::Nothing | Semantics::End | Semantics::Trap | Semantics::IndexOff => {
                (&Instruction::default(), 0)
            }
            Semantics::Branch(_) | Semantics::GetPc => (instruction, 1),
            _ => (instruction, 2),
        };
        let fields = Fields::of(instruction, &name, resolve)?;
        ensure!(fields.operands.len() >= fewest_operands, "too few operands");
        Ok(Executable { semantics, fields })
    }

    /// Where it would go, if it is an access.
    pub fn reach(&self, wave: &Wave) -> Option<Reach> {
        match self.semantics {
            Semantics::Access(access, _) => Some(wave.reach(access, &self.fields)),
            _ => None,
        }
    }

    /// `following` is the address of the next instruction.
    pub fn run(&self, wave: &mut Wave, following: u64, memory: &mut dyn Memory) -> Result<Next> {
        let (fields, operands) = (&self.fields, &self.fields.operands[..]);
        match self.semantics {
            Semantics::Nothing => {}
            Semantics::End => return Ok(Next::End),
            Semantics::Trap => return Ok(Next::Trap),
            Semantics::Branch(condition) if condition.holds(wave) => {
                return Ok(Next::Jump(wave.scalar(&operands[0])));
            }
            Semantics::Branch(_) => {}
            Semantics::GetPc => wave.set_scalar(&operands[0], following),
            Semantics::Call => {
                let callee = wave.scalar(&operands[1]);
                wave.set_scalar(&operands[0], following);
                return Ok(Next::Jump(callee));
            }
            Semantics::IndexOn => {
                let [index, mode] = [0, 1].map(|at| wave.scalar(&operands[at]) as u32);
                wave.scalars[M0] = wave.scalars[M0] & !0xf0ff | mode << 12 | index & 0xff;
                wave.indexing = true;
            }
            Semantics::IndexOff => wave.indexing = false,
            Semantics::Scalar(operation) => wave.scalar_operation(operation, operands),
            Semantics::Vector(operation) => wave.vector_operation(operation, fields),
            Semantics::Access(access, update) => {
                wave.transfer(access, update, fields, &wave.reach(access, fields), memory)?
            }
        }
        Ok(Next::Following)
    }
}

impl Condition {
    fn holds(self, wave: &Wave) -> bool {
        match self {
            Condition::Always => true,
            Condition::Scc(set) => wave.scc == set,
            Condition::Vcc(any) => (wave.pair(VCC) & wave.all_lanes() != 0) == any,
            Condition::Exec(any) => (wave.active() != 0) == any,
        }
    }
}

fn semantics(instruction: &Instruction, name: &str) -> Option<Semantics> {
    Some(match name {
        _ if instruction.flow == Flow::End => Semantics::End,
        _ if instruction.flow == Flow::Jump => Semantics::Branch(Condition::Always),
        _ if instruction.flow == Flow::Call => Semantics::Call,
        _ if INERT.iter().any(|start| name.starts_with(start)) => Semantics::Nothing,
        "s_trap" => Semantics::Trap,
        "s_cbranch_scc0" => Semantics::Branch(Condition::Scc(false)),
        "s_cbranch_scc1" => Semantics::Branch(Condition::Scc(true)),
        "s_cbranch_vccz" => Semantics::Branch(Condition::Vcc(false)),
        "s_cbranch_vccnz" => Semantics::Branch(Condition::Vcc(true)),
        "s_cbranch_execz" => Semantics::Branch(Condition::Exec(false)),
        "s_cbranch_execnz" => Semantics::Branch(Condition::Exec(true)),
        "s_getpc_b64" => Semantics::GetPc,
        "s_set_gpr_idx_on" => Semantics::IndexOn,
        "s_set_gpr_idx_off" => Semantics::IndexOff,
        _ => {
            let access = instruction.access().filter(|access| access.bytes > 0);
            return (access.map(|access| Semantics::Access(access, update(name))))
                .or_else(|| scalar::Operation::named(name).map(Semantics::Scalar))
                .or_else(|| vector::Operation::named(name).map(Semantics::Vector));
        }
    })
}
