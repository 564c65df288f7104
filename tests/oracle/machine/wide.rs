//! Integers of more than 128 bits, which SROA makes of whole objects. Their lanes are bytes.

use anyhow::{Result, bail};
use num_bigint::BigUint;

use super::Machine;
use crate::ir::{Lane, Operation, Type, Value, regroup};

/// An integer is poison as a whole, however it is held here.
pub fn spread_poison(mut value: Value, ty: &Type) -> Value {
    if ty.is_wide() && value.iter().any(|lane| lane.poison) {
        value.fill(Lane::POISON);
    }
    value
}

impl Machine<'_> {
    pub(super) fn compute_wide(
        &mut self,
        operation: &Operation,
        operands: &[Value],
    ) -> Result<Value> {
        let from = &operation.operands[0].ty;
        let bits = u64::from(from.width()) * from.lanes() as u64;
        let mut poison = operands.iter().flatten().any(|lane| lane.poison);
        let mut number = |value: &Value| {
            let settled: Value = value.iter().map(|&lane| self.settle(lane)).collect();
            let bytes = regroup(&settled, from.width(), 8, from.stored_bytes() as usize);
            BigUint::from_bytes_le(&bytes.iter().map(|byte| byte.bits as u8).collect::<Vec<_>>())
        };
        let a = number(&operands[0]);
        let b = operands.get(1).map(number).unwrap_or_default();
        let shift = u64::try_from(&b).unwrap_or(bits).min(bits);
        poison |= matches!(operation.opcode, "shl" | "lshr") && shift == bits;
        let (result, to) = match operation.opcode {
            "zext" | "trunc" => (a, &operation.ty),
            "and" => (a & b, from),
            "or" => (a | b, from),
            "xor" => (a ^ b, from),
            "mul" => (a * b, from),
            "shl" => (a << shift, from),
            "lshr" => (a >> shift, from),
            _ => bail!("the oracle cannot run this on so wide an integer"),
        };
        let mut bytes = result.to_bytes_le();
        bytes.resize(to.stored_bytes() as usize, 0);
        let lane = |byte: u8| Lane::of(byte.into()).poison_if(poison);
        let bytes: Value = bytes.into_iter().map(lane).collect();
        Ok(regroup(&bytes, 8, to.width(), to.lanes()))
    }
}
