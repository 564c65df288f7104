//! Instructions without effects.

use std::ops::Range;

use anyhow::{Result, bail};

use super::memory::{Pointer, Promises, Step};
use super::{Machine, arithmetic};
use crate::ir::{Lane, Operation, Type, Value, regroup};

impl Machine<'_> {
    pub(super) fn compute(
        &mut self,
        operation: &Operation,
        mut operands: Vec<Value>,
    ) -> Result<Value> {
        let Some(ty) = operation.operands.first().map(|first| &first.ty) else {
            bail!("the oracle cannot run this instruction");
        };
        Ok(match operation.opcode {
            "bitcast" => {
                let to = &operation.ty;
                regroup(&operands[0], ty.width(), to.width(), to.lanes())
            }
            "freeze" => self.freeze(&operands[0], ty),
            "select" => {
                let conditions: Value = operands[0].iter().map(|&on| self.settle(on)).collect();
                let choose = |at: usize| {
                    let condition = conditions[at % conditions.len()];
                    operands[2 - condition.bits as usize][at].poison_if(condition.poison)
                };
                (0..operands[1].len()).map(choose).collect()
            }
            "extractelement" => match self.position(operands[1][0], ty) {
                Some(at) => vec![operands[0][at]],
                None => vec![Lane::POISON],
            },
            "insertelement" => match self.position(operands[2][0], ty) {
                Some(at) => {
                    operands[0][at] = operands[1][0];
                    operands.swap_remove(0)
                }
                None => vec![Lane::POISON; ty.lanes()],
            },
            "shufflevector" => {
                let both = operands[..2].concat();
                let pick = |at: &Lane| both[at.bits as usize].poison_if(at.poison);
                operands[2].iter().map(pick).collect()
            }
            "extractvalue" => operands[0][member_lanes(ty, &operation.path)].to_vec(),
            "insertvalue" => {
                let member = operands.swap_remove(1);
                operands[0][member_lanes(ty, &operation.path)].copy_from_slice(&member);
                operands.swap_remove(0)
            }
            "addrspacecast" => self.each_lane(&operands, |_, lanes| {
                let (lane, space) = (lanes[0], ty.space());
                Ok(Pointer { lane, space }.cast(operation.ty.space()))
            })?,
            "getelementptr" => self.each_lane(&operands, |machine, lanes| {
                machine.element(operation, lanes)
            })?,
            _ if ty.is_wide() || operation.ty.is_wide() => {
                self.compute_wide(operation, &operands)?
            }
            _ => self.each_lane(&operands, |_, lanes| {
                arithmetic::instruction(operation, lanes)
            })?,
        })
    }

    /// Applies `compute` lane by lane. A scalar operand goes to every lane.
    pub(super) fn each_lane(
        &mut self,
        operands: &[Value],
        compute: impl Fn(&Self, &[Lane]) -> Result<Lane>,
    ) -> Result<Value> {
        let count = operands.iter().map(Vec::len).max().unwrap_or(1);
        let lane = |at: usize| {
            let settled = |operand: &Value| self.settle(operand[at % operand.len()]);
            let lanes: Value = operands.iter().map(settled).collect();
            compute(self, &lanes)
        };
        (0..count).map(lane).collect()
    }

    fn freeze(&mut self, value: &[Lane], ty: &Type) -> Value {
        let leaves = ty.leaves();
        let widths = leaves
            .iter()
            .flat_map(|(_, leaf)| vec![leaf.width(); leaf.lanes()]);
        let frozen = |(&lane, width): (&Lane, u32)| {
            self.settle(if lane.poison {
                Lane::undef(width)
            } else {
                lane
            })
        };
        value.iter().zip(widths).map(frozen).collect()
    }

    fn position(&mut self, index: Lane, vector: &Type) -> Option<usize> {
        let index = self.settle(index);
        (!index.poison && index.bits < vector.lanes() as u128).then_some(index.bits as usize)
    }

    fn element(&self, operation: &Operation, lanes: &[Lane]) -> Result<Lane> {
        let whole = Type::Array(0, operation.ty.clone().into());
        let mut ty = &whole;
        let mut steps = Vec::new();
        for (mut index, operand) in lanes.iter().copied().zip(&operation.operands).skip(1) {
            let stride;
            (stride, ty) = match ty {
                Type::Array(_, element) | Type::Vector(_, element) => {
                    (element.stride(), &**element)
                }
                Type::Struct { .. } => {
                    let field = ty.members()[index.bits as usize];
                    // A field adds its offset once, whatever its number.
                    index.bits = index.bits.min(1);
                    field
                }
                _ => bail!("an index into a scalar"),
            };
            let width = operand.ty.width();
            steps.push(Step {
                index,
                width,
                stride,
            });
        }
        let base = Pointer {
            lane: lanes[0],
            space: operation.operands[0].ty.space(),
        };
        let promises = Promises {
            inbounds: operation.has("inbounds"),
            nusw: operation.has("nusw"),
            nuw: operation.has("nuw"),
        };
        Ok(self.memory.advance(base, &steps, &promises))
    }
}

/// The lanes of an aggregate's member.
fn member_lanes(mut ty: &Type, path: &[u64]) -> Range<usize> {
    let mut start = 0;
    for &index in path {
        let members = ty.members();
        let before = members[..index as usize].iter();
        start += before.map(|(_, member)| member.lanes()).sum::<usize>();
        ty = members[index as usize].1;
    }
    start..start + ty.lanes()
}
