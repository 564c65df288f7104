//! Keeps a group's products fused, or not fused, as they are in stock's code.

use foldhash::{HashMap, HashSet};

use super::groups::Group;
use crate::fusion::{self, Placement};
use crate::llvm::{Block, Function, Value};
use crate::planted;

/// The sums that would newly meet a product, and so must be kept from fusing.
/// Absent if anchoring would part a pair that llc fuses, or might have it choose another.
pub fn unfused(function: &Function, stock: &Placement, group: &Group) -> Option<Vec<Value>> {
    let (kept, blocks) = kept_early(function, stock, group);
    let mut unfused = Vec::new();
    for value in kept {
        if fusion::is_fused_by_chance(value) {
            return None;
        }
        if value.is_product() && fusion::is_shared(value) && !planted::bug("product-parted") {
            let stays_fused =
                |sum: &Value| !stock.fuses(value, *sum) || blocks.get(sum) == blocks.get(&value);
            if fusion::has_rival(value) || !fusion::sums_of(value).iter().all(stays_fused) {
                return None;
            }
        }
        let products = Vec::from_iter(
            value
                .operands()
                .filter(|_| value.is_sum())
                .flat_map(fusion::products_behind),
        );
        let (fused, apart): (Vec<_>, Vec<_>) =
            products.into_iter().partition(|&it| stock.fuses(it, value));
        // llc counts all the uses outside a block as one.
        let is_chosen_by_uses = |&product: &Value| {
            let mut sums = fusion::sums_of(product).into_iter();
            sums.any(|sum| stock.fuses(product, sum) && fusion::has_two_products(sum))
        };
        if !apart.is_empty() {
            if !fused.is_empty() || apart.iter().any(is_chosen_by_uses) {
                return None;
            }
            unfused.push(value);
        }
    }
    Some(unfused)
}

/// An anchor also keeps early all that its value is made from. Returns those, and the block of each.
fn kept_early(
    function: &Function,
    stock: &Placement,
    group: &Group,
) -> (Vec<Value>, HashMap<Value, Block>) {
    let (mut kept, mut blocks) = (Vec::new(), HashMap::default());
    let anchored = HashSet::from_iter(&group.to_anchor);
    for member in group
        .members
        .iter()
        .filter(|it| anchored.contains(&it.value))
    {
        let mut pending = vec![member.value];
        while let Some(value) = pending.pop() {
            let so_far = blocks
                .get(&value)
                .copied()
                .unwrap_or_else(|| stock.block(value));
            if !function.block_dominates(so_far, member.early) {
                kept.extend(
                    blocks
                        .insert(value, member.early)
                        .is_none()
                        .then_some(value),
                );
                pending.extend(value.operands().filter(|operand| operand.is_instruction()));
            }
        }
    }
    (kept, blocks)
}
