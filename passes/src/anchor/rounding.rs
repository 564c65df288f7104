//! Keeps a group's [links](crate::fusion) merged, or not merged, as they are in stock's code.

use foldhash::HashMap;

use super::groups::Delayed;
use crate::fusion::{self, Placement};
use crate::llvm::{Block, Function, Value};
use crate::planted;

/// A consumer's operand, behind which there is a producer that stock leaves in another block.
pub struct Apart {
    pub consumer: Value,
    pub operand: Value,
}

/// The links whose ends would newly meet, and so must be sealed. `anchored` are those members of a
/// group that get an anchor. Absent if that would part a link that llc merges, or might have it choose another.
pub fn to_seal(function: &Function, stock: &Placement, anchored: &[Delayed]) -> Option<Vec<Apart>> {
    let (kept, blocks) = kept_early(function, stock, anchored);
    let mut to_seal = Vec::new();
    for value in kept {
        let is_unpredictable = |end: Value| {
            end.is_instruction()
                && (fusion::is_merged_by_chance(end)
                    || end.moves_lanes() && fusion::has_counted_uses(end))
        };
        // One more lane that is wanted in the vector's own block can have llc split its link.
        let is_left_behind =
            |vector: Value| !blocks.contains_key(&vector) && fusion::ends_a_link(vector);
        let takes_a_lane = value.moves_lanes()
            && fusion::origins(value)
                .into_iter()
                .any(|origin| origin.ty().lanes().is_some() && is_left_behind(origin));
        if takes_a_lane
            || fusion::may_be_frozen(value)
            || stock.is_regrouped(value)
            || value.moves_lanes() && fusion::feeds_a_link_by_chance(value)
            || is_unpredictable(value)
            || value.operands().any(is_unpredictable)
        {
            return None;
        }
        if fusion::may_produce(value) && fusion::is_shared(value) && !planted::bug("product-parted")
        {
            let stays = |&consumer: &Value| {
                !fusion::counts_uses(value, consumer)
                    && (!stock.joins(value, consumer)
                        || blocks.get(&consumer) == blocks.get(&value))
            };
            if !fusion::consumers(value).iter().all(stays) {
                return None;
            }
        }
        let mut operands = Vec::from_iter(value.operands());
        operands.dedup();
        for operand in operands {
            // There is at most one, since none is merged by chance.
            let producers = fusion::producers(value, operand);
            let Some(&producer) = producers.iter().find(|&&it| !stock.joins(it, value)) else {
                continue;
            };
            // llc counts all the uses outside a block as one.
            let is_chosen_by_uses = |consumer: Value| {
                stock.joins(producer, consumer) && fusion::counts_uses(producer, consumer)
            };
            if fusion::consumers(producer)
                .into_iter()
                .any(is_chosen_by_uses)
                || !fusion::can_seal(function, operand)
            {
                return None;
            }
            to_seal.push(Apart {
                consumer: value,
                operand,
            });
        }
    }
    Some(to_seal)
}

/// An anchor also keeps early all that its value is made from. Returns those, and the block of each.
fn kept_early(
    function: &Function,
    stock: &Placement,
    anchored: &[Delayed],
) -> (Vec<Value>, HashMap<Value, Block>) {
    let (mut kept, mut blocks) = (Vec::new(), HashMap::default());
    for member in anchored {
        let mut pending = vec![member.value];
        while let Some(value) = pending.pop() {
            let so_far = blocks.get(&value).copied();
            if !function.block_dominates(so_far.unwrap_or_else(|| stock.block(value)), member.early)
            {
                blocks.insert(value, member.early);
                kept.extend(so_far.is_none().then_some(value));
                pending.extend(value.operands().filter(|operand| operand.is_instruction()));
            }
        }
    }
    (kept, blocks)
}
