//! Which values may be read in lanes that are switched off.
//!
//! `readlane`, a matrix instruction or assembly reads a register in any lane. A copy of a value that
//! is made under a branch is missing in the lanes that did not take it, where the original was not.

use foldhash::HashMap;

use crate::known;
use crate::llvm::{Block, Value};
use crate::order::Order;

/// Where a value, or what may share its register, is read across lanes.
#[derive(Clone, Copy, PartialEq)]
enum Read {
    In(Block),
    InSeveralBlocks,
}

pub struct CrossLaneReads(HashMap<Value, Read>);

impl CrossLaneReads {
    pub fn of(order: &Order) -> Self {
        let mut reads = HashMap::default();
        let readers = (order.instructions.iter()).filter(|&&user| !known::stays_in_lane(user));
        for &reader in readers {
            let mut pending = Vec::from_iter(reader.operands());
            while let Some(value) = pending.pop() {
                let read = match reads.get(&value) {
                    _ if !value.is_instruction() => continue,
                    None => Read::In(reader.block()),
                    Some(&Read::In(block)) if block != reader.block() => Read::InSeveralBlocks,
                    Some(_) => continue,
                };
                reads.insert(value, read);
                if !fills_a_new_register(value) {
                    pending.extend(value.operands());
                }
            }
        }
        Self(reads)
    }

    /// Whether a copy of `value` before `user` is there in every lane in which it may be read.
    pub fn allow_copy(&self, value: Value, user: Value) -> bool {
        let is_local = |read| read == Read::In(value.block()) && user.block() == value.block();
        self.0.get(&value).copied().is_none_or(is_local)
    }
}

/// llc may find that any other instruction changes nothing, and use its operand's register.
fn fills_a_new_register(value: Value) -> bool {
    value.is_load() || value.is_sum() || value.is_product() || value.calls_intrinsic("llvm.fmuladd")
}
