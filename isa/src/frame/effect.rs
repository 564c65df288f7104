//! What an instruction does to registers, as far as stack addresses are concerned.

use crate::instruction::Instruction;
use crate::operand::{Register, number, registers};

pub const SP: Register = 32;
pub const FP: Register = 33;
pub const BP: Register = 34;

pub enum Formula {
    Register(Register),
    Constant(i32),
    /// The high half of a flat pointer into scratch.
    PrivateAperture,
    Unknown,
    Binary(Operator, Box<Formula>, Box<Formula>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Or,
    And,
    AndNot,
    ShiftLeft,
    ShiftRight,
}

/// One operation. A dual-issue instruction has two, which both read before either writes.
pub struct Effect {
    pub writes: Vec<Register>,
    pub reads: Vec<Register>,
    /// The value of the first register written, if this is integer arithmetic.
    pub formula: Option<Formula>,
}

pub fn effects(instruction: &Instruction, next: Option<&Instruction>) -> Vec<Effect> {
    if let Some(halves) = wide_move(instruction) {
        return halves.into();
    }
    instruction
        .halves()
        .map(|half| effect(&half, next))
        .collect()
}

/// A 64-bit move, as a move of each half.
fn wide_move(instruction: &Instruction) -> Option<[Effect; 2]> {
    let mut operands = instruction.operands();
    let (to, source) = (registers(operands.next()?), operands.next()?);
    let from = registers(source);
    let half = |at: Register| {
        let formula = match operand(source) {
            _ if from.len() == 2 => Formula::Register(from.start + at),
            Formula::Constant(low) if at == 0 => Formula::Constant(low),
            Formula::PrivateAperture if at == 1 => Formula::PrivateAperture,
            _ => Formula::Unknown,
        };
        Effect {
            writes: vec![to.start + at],
            reads: from.clone().nth(at.into()).into_iter().collect(),
            formula: Some(formula),
        }
    };
    let is_packed_copy = instruction.mnemonic == "v_pk_mov_b32"
        && operands.next() == Some(source)
        && instruction.modifier("op_sel") == Some("[0,1]");
    let is_move = is_packed_copy || instruction.mnemonic.contains("_mov_b64");
    (is_move && to.len() == 2).then(|| [0, 1].map(half))
}

fn effect(instruction: &Instruction, next: Option<&Instruction>) -> Effect {
    let name = instruction
        .mnemonic
        .trim_end_matches("_e32")
        .trim_end_matches("_e64");
    let name = name.replace("v_dual_", "v_");
    let operands: Vec<&str> = instruction.operands().collect();
    let (targets, sources) = operands.split_at(instruction.written_operands().min(operands.len()));
    Effect {
        writes: instruction.writes().collect(),
        reads: instruction.reads().collect(),
        formula: (targets.first()).and_then(|target| formula(&name, target, sources, next)),
    }
}

fn formula(
    name: &str,
    target: &str,
    sources: &[&str],
    next: Option<&Instruction>,
) -> Option<Formula> {
    use Operator::*;
    let source = |at: usize| {
        sources
            .get(at)
            .map_or(Formula::Unknown, |text| operand(text))
    };
    let binary = |operator, left, right| Formula::Binary(operator, Box::new(left), Box::new(right));
    let plain = |operator| binary(operator, source(0), source(1));
    let reversed = |operator| binary(operator, source(1), source(0));
    let short = || Some(Formula::Constant((number(sources.first()?)? as i16).into()));
    let name = name.replace("_co_", "_").replace("_nc_", "_");
    let (_, action) = name
        .split_once('_')
        .filter(|(unit, _)| ["s", "v"].contains(unit))?;
    Some(match action {
        "mov_b32" | "readfirstlane_b32" => source(0),
        "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => source(0),
        "movk_i32" => short()?,
        "addk_i32" => binary(Add, operand(target), short()?),
        "add_i32" | "add_u32" => plain(Add),
        // llc keeps SCC in the sum's low bit, reads it back, and clears it.
        "addc_u32" | "add_ci_u32" if next?.mnemonic == "s_bitcmp1_b32" => plain(Add),
        "bitset0_b32" if sources == ["0"] => binary(AndNot, operand(target), Formula::Constant(1)),
        "sub_i32" | "sub_u32" => plain(Subtract),
        "subrev_i32" | "subrev_u32" => reversed(Subtract),
        "add3_u32" => binary(Add, plain(Add), source(2)),
        "mul_i32" | "mul_lo_u32" | "mul_u32_u24" | "mul_i32_i24" => plain(Multiply),
        "mad_u32_u24" | "mad_i32_i24" => binary(Add, plain(Multiply), source(2)),
        "or_b32" => plain(Or),
        "and_b32" => plain(And),
        "andn2_b32" | "and_not1_b32" => plain(AndNot),
        "lshl_b32" => plain(ShiftLeft),
        "lshr_b32" => plain(ShiftRight),
        "lshlrev_b32" => reversed(ShiftLeft),
        "lshrrev_b32" => reversed(ShiftRight),
        "lshl_add_u32" => binary(Add, plain(ShiftLeft), source(2)),
        "lshl_or_b32" => binary(Or, plain(ShiftLeft), source(2)),
        _ => {
            let shift = action
                .strip_prefix("lshl")?
                .strip_suffix("_add_u32")?
                .parse()
                .ok()?;
            binary(
                Add,
                binary(ShiftLeft, source(0), Formula::Constant(shift)),
                source(1),
            )
        }
    })
}

pub fn operand(text: &str) -> Formula {
    match (number(text), registers(text)) {
        _ if text == "src_private_base" => Formula::PrivateAperture,
        (Some(number), _) => Formula::Constant(number as i32),
        (_, range) if range.len() == 1 && !text.contains(['.', '-', '|', '(']) => {
            Formula::Register(range.start)
        }
        _ => Formula::Unknown,
    }
}
