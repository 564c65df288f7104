//! Which products llc will fuse with their sums. A pass may not change that, since results would
//! round differently from stock's.
//!
//! llc fuses a product with each sum that ends up in its block. Of a sum's two products it takes the
//! one with fewer uses. A negation or a widening in between is no obstacle.

use foldhash::HashMap;

use crate::llvm::{Block, Function, Value};

/// The block in which each instruction will be, once llc has sunk it towards its uses.
pub struct Placement(HashMap<Value, Block>);

impl Placement {
    pub fn of(function: &Function) -> Placement {
        Placement(function.sinking().into_iter().collect())
    }

    pub fn block(&self, instruction: Value) -> Block {
        self.0
            .get(&instruction)
            .copied()
            .unwrap_or_else(|| instruction.block())
    }

    pub fn fuses(&self, product: Value, sum: Value) -> bool {
        self.block(product) == self.block(sum)
    }
}

/// The product that a value is, perhaps negated or widened.
pub fn product_behind(value: Value) -> Option<Value> {
    let inner = |it: &Value| it.negates_or_widens().then(|| it.operand(0));
    std::iter::successors(Some(value), inner).find(|it| it.is_product())
}

/// The sums that a product goes into.
pub fn sums_of(product: Value) -> Vec<Value> {
    let (mut pending, mut sums) = (vec![product], Vec::new());
    while let Some(next) = pending.pop() {
        pending.extend(next.users().filter(|user| user.negates_or_widens()));
        sums.extend(next.users().filter(|user| user.is_sum()));
    }
    sums
}

pub fn may_be_fused(value: Value) -> bool {
    product_behind(value).is_some() && !sums_of(value).is_empty()
}

/// Whether its number of uses may decide which of two products is fused.
pub fn has_rival(product: Value) -> bool {
    sums_of(product).into_iter().any(has_two_products)
}

pub fn has_two_products(sum: Value) -> bool {
    sum.operands().all(|it| product_behind(it).is_some())
}

/// Whether it has more than one use, by itself or negated or widened.
pub fn is_shared(product: Value) -> bool {
    let outer = |it: &Value| it.users().next().filter(|user| user.negates_or_widens());
    std::iter::successors(Some(product), outer).any(|it| it.uses_up_to(2) > 1)
}
