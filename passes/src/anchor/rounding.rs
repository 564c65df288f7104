//! Keeps a group's products fused, or not fused, as they are in stock's code.

use foldhash::{HashMap, HashSet};

use super::groups::Group;
use crate::fusion::{self, Placement};
use crate::llvm::{Function, Value};
use crate::planted;

/// The sums that would newly meet a product, each with the operand that has to be fenced off.
/// Absent if anchoring would part a pair that llc fuses, or might have it choose another.
pub fn fences(
    function: &Function,
    stock: &Placement,
    group: &Group,
) -> Option<Vec<(Value, Value)>> {
    let early = HashMap::from_iter(group.members.iter().map(|it| (it.value, it.early)));
    let (mut fences, mut seen) = (Vec::new(), HashSet::default());
    // An anchor also keeps early all that its value is made from.
    let mut pending = Vec::from_iter(group.to_anchor.iter().map(|&it| (it, early[&it])));
    while let Some((value, block)) = pending.pop() {
        if function.block_dominates(stock.block(value), block) || !seen.insert(value) {
            continue;
        }
        let inputs = value.operands().filter(|operand| operand.is_instruction());
        pending.extend(inputs.map(|operand| (operand, block)));

        let stays_fused = |sum: Value| {
            !stock.fuses(value, sum)
                || early
                    .get(&sum)
                    .is_some_and(|own| early.get(&value).is_none_or(|it| it == own))
        };
        if value.is_product() && fusion::is_shared(value) && !planted::bug("product-parted") {
            let sums = fusion::sums_of(value);
            let blocks = HashSet::from_iter(sums.iter().filter_map(|sum| early.get(sum)));
            if fusion::has_rival(value) || blocks.len() > 1 || !sums.into_iter().all(stays_fused) {
                return None;
            }
        }
        for operand in value.operands().filter(|_| value.is_sum()) {
            let Some(product) = fusion::product_behind(operand) else {
                continue;
            };
            if !stock.fuses(product, value) {
                // Stock's sum leaves the block, which llc counts as one use, however many do.
                let is_chosen_by_uses =
                    |sum: &Value| stock.fuses(product, *sum) && fusion::has_two_products(*sum);
                if fusion::sums_of(product).iter().any(is_chosen_by_uses) {
                    return None;
                }
                fences.push((value, operand));
            }
        }
    }
    Some(fences)
}
