//! Instructions that allocate or access memory.

use anyhow::{Result, bail};

use super::Machine;
use super::memory::{Byte, Pointer, decode, encode};
use crate::ir::{FLAT, Lane, Operation, PRIVATE, Value, mask};

/// The operand at `position`, as a pointer.
pub fn pointer(operation: &Operation, operands: &[Value], position: usize) -> Pointer {
    Pointer {
        lane: operands[position][0],
        space: operation.operands[position].ty.space(),
    }
}

impl Machine<'_> {
    pub(super) fn access(&mut self, operation: &Operation, operands: &[Value]) -> Result<Value> {
        let align = operation.align;
        match operation.opcode {
            "alloca" => {
                let count = operands.first().map_or(1, |count| count[0].bits as u64);
                let bytes = vec![Byte::UNDEF; (operation.ty.stride() * count) as usize];
                Ok(vec![self.memory.allocate(PRIVATE, align, bytes, true)])
            }
            "load" => {
                let from = pointer(operation, operands, 0);
                let length = operation.ty.stored_bytes();
                if operation.has("volatile") {
                    self.record("a volatile load", Vec::new());
                    if self.is_device_register(from, length) {
                        return Ok(vec![Lane::of(0); operation.ty.lanes()]);
                    }
                }
                Ok(decode(
                    &self.memory.read(from, length, align)?,
                    &operation.ty,
                ))
            }
            "store" if operands[0].is_empty() => Ok(Value::new()),
            "store" => {
                let to = pointer(operation, operands, 1);
                let bytes = encode(&operands[0], &operation.operands[0].ty);
                if operation.has("volatile") {
                    self.record("a volatile store", bytes.clone());
                    if self.is_device_register(to, bytes.len() as u64) {
                        return Ok(Value::new());
                    }
                }
                self.memory.write(to, &bytes, align)?;
                Ok(Value::new())
            }
            _ => self.atomic(operation, operands),
        }
    }

    /// A volatile access may go to an address that belongs to no object.
    fn is_device_register(&self, pointer: Pointer, length: u64) -> bool {
        pointer.space == FLAT && !pointer.lane.poison && !self.memory.contains(pointer, length)
    }

    fn atomic(&mut self, operation: &Operation, operands: &[Value]) -> Result<Value> {
        let at = pointer(operation, operands, 0);
        let ty = &operation.operands[1].ty;
        let old = decode(
            &self.memory.read(at, ty.stored_bytes(), operation.align)?,
            ty,
        )[0];
        let given = operands[1][0];
        let mut result = vec![old];
        let bits = if operation.opcode == "cmpxchg" {
            let equal = old.bits == given.bits;
            result.push(Lane::of(equal.into()).poison_if(old.poison));
            if equal { operands[2][0].bits } else { old.bits }
        } else if operation.has("add") {
            (old.bits + given.bits) & mask(ty.width())
        } else if operation.has("xor") {
            old.bits ^ given.bits
        } else {
            bail!("the oracle cannot run this atomic operation");
        };
        let new = if old.undef == 0 {
            Lane::of(bits)
        } else {
            Lane::undef(ty.width())
        };
        let new = new.poison_if(old.poison || given.poison);
        self.memory
            .write(at, &encode(&[new], ty), operation.align)?;
        Ok(result)
    }
}
