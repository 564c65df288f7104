//! Intrinsics, and the external functions that generated programs call.

use anyhow::{Context, Result, ensure};

use super::effects::pointer;
use super::memory::{Byte, aperture, encode};
use super::{Machine, arithmetic, decided};
use crate::ir::{LDS, Lane, Operation, PRIVATE, Type, Value};

/// Longer than any object, and short enough to allocate.
const LENGTH_LIMIT: u128 = 1 << 16;

impl Machine<'_> {
    pub(super) fn call(&mut self, operation: &Operation, operands: &[Value]) -> Result<Value> {
        let argument = |position| pointer(operation, operands, position);
        let align = |position: usize| operation.operands[position].align;
        let name = plain_name(operation.callee);
        match name {
            "@increment_byte" => {
                let mut bytes = self.memory.read(argument(0), 1, 1)?;
                bytes[0].bits = bytes[0].bits.wrapping_add(1);
                self.memory.write(argument(0), &bytes, 1)?;
            }
            "memset" | "memcpy" | "memmove" => {
                let length = decided(operands[2][0])?;
                ensure!(length < LENGTH_LIMIT, "a length of {length}");
                if length == 0 {
                    return Ok(Value::new());
                }
                let bytes = match name {
                    "memset" => encode(&operands[1], &Type::Int(8)).repeat(length as usize),
                    _ => self.memory.read(argument(1), length as u64, align(1))?,
                };
                if name == "memcpy" {
                    let [to, from] = [0, 1].map(|at| self.memory.locate(argument(at)));
                    let overlaps = to.zip(from).is_some_and(|(to, from)| {
                        to.0 == from.0 && (1..length).contains(&to.1.abs_diff(from.1))
                    });
                    ensure!(!overlaps, "a memcpy between overlapping ranges");
                }
                self.memory.write(argument(0), &bytes, align(0))?;
            }
            "lifetime.start" | "lifetime.end" if operands[0][0].poison => {}
            "lifetime.start" | "lifetime.end" => {
                let (index, _) = self.memory.locate(argument(0)).context("no object")?;
                let object = &mut self.memory.objects[index];
                object.bytes.fill(Byte::UNDEF);
                object.alive = name == "lifetime.start";
            }
            "assume" => ensure!(decided(operands[0][0])? == 1, "a false assumption"),
            "asm" if operation.ty.width() > 0 => return Ok(operands[0].clone()),
            "prefetch" | "asm" => {}
            "amdgcn.addrspacecast.nonnull" => {
                return Ok(vec![argument(0).cast(operation.ty.space())]);
            }
            "amdgcn.workitem.id.x" => return Ok(vec![Lane::of(self.work_item.into())]),
            "amdgcn.readfirstlane" => return Ok(operands[0].clone()),
            "amdgcn.is.shared" | "amdgcn.is.private" => {
                let space = if name.ends_with("shared") {
                    LDS
                } else {
                    PRIVATE
                };
                let Lane { bits, poison, .. } = operands[0][0];
                let inside = bits as u64 >> 32 == aperture(space) >> 32;
                return Ok(vec![Lane::of(inside.into()).poison_if(poison)]);
            }
            "uadd.with.overflow" | "usub.with.overflow" => {
                let [a, b] = [0, 1].map(|at| self.settle(operands[at][0]));
                let width = operation.operands[0].ty.width();
                let (bits, carry, _) = arithmetic::wrapping(&name[1..4], a.bits, b.bits, width);
                let lanes = [bits, carry.into()].map(Lane::of);
                return Ok(lanes
                    .map(|lane| lane.poison_if(a.poison || b.poison))
                    .into());
            }
            _ => {
                let width = operation.ty.width();
                ensure!(width > 0, "the oracle cannot run this call");
                return self.each_lane(operands, |_, lanes| {
                    arithmetic::intrinsic(name, lanes, width)
                });
            }
        }
        Ok(Value::new())
    }
}

/// `@llvm.memcpy.p5.p1.i32` gives `memcpy`.
fn plain_name(callee: &str) -> &str {
    let mut name = callee.strip_prefix("@llvm.").unwrap_or(callee);
    while let Some((rest, suffix)) = name.rsplit_once('.') {
        let is_type = suffix.ends_with(|last: char| last.is_ascii_digit());
        if !is_type || rest == "amdgcn.mul" {
            break;
        }
        name = rest;
    }
    name
}
