//! Which products llc will fuse with their sums. A pass may not change that, since results would
//! round differently from stock's.
//!
//! llc fuses a product with each sum that ends up in its block. Of a sum's two products it takes the
//! one with fewer uses. Negating, widening or moving lanes in between is no obstacle.

use foldhash::HashMap;

use crate::llvm::{Block, Function, Value};

/// Enough for the lanes of any vector that llc keeps in registers.
const MAX_STEPS: usize = 64;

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

/// The products that a value is made of, with no arithmetic after them.
pub fn products_behind(value: Value) -> Vec<Value> {
    let inner = |it: Value| {
        Vec::from_iter(
            it.lets_products_through()
                .then(|| it.operands())
                .into_iter()
                .flatten(),
        )
    };
    let mut found = reach(value, inner);
    found.retain(|it| it.is_product());
    found
}

/// What uses a product, or passes it on.
fn uses_of(product: Value) -> Vec<Value> {
    let outer = |it: Value| Vec::from_iter(it.users().filter(|user| user.lets_products_through()));
    Vec::from_iter(
        reach(product, outer)
            .into_iter()
            .flat_map(Value::users)
            .filter(|user| !user.lets_products_through()),
    )
}

fn reach(start: Value, step: impl Fn(Value) -> Vec<Value>) -> Vec<Value> {
    let (mut found, mut next) = (vec![start], 0);
    while let Some(&value) = found.get(next).filter(|_| next < MAX_STEPS) {
        next += 1;
        for other in step(value) {
            found.extend((!found.contains(&other)).then_some(other));
        }
    }
    found
}

pub fn sums_of(product: Value) -> Vec<Value> {
    Vec::from_iter(uses_of(product).into_iter().filter(|user| user.is_sum()))
}

pub fn is_product(value: Value) -> bool {
    !products_behind(value).is_empty()
}

pub fn may_be_fused(value: Value) -> bool {
    is_product(value) && !sums_of(value).is_empty()
}

/// Whether its number of uses may decide which of two products is fused.
pub fn has_rival(product: Value) -> bool {
    sums_of(product).into_iter().any(has_two_products)
}

pub fn has_two_products(sum: Value) -> bool {
    sum.operands().all(is_product)
}

pub fn is_shared(product: Value) -> bool {
    uses_of(product).len() > 1
}

/// Whether it is a sum of lanes of products, or a vector of products with other uses than fusing.
/// What llc makes of those depends on whether it happens to split the vectors.
pub fn is_fused_by_chance(value: Value) -> bool {
    let is_whole = |operand: Value| {
        let products = products_behind(operand);
        products.len() <= 1
            && products
                .iter()
                .all(|it| it.ty().lanes() == value.ty().lanes() && !operand.moves_lanes())
    };
    let has_other_uses = || {
        uses_of(value)
            .iter()
            .any(|user| !user.is_sum() || !user.allows_fusing())
    };
    value.is_sum() && !value.operands().all(is_whole)
        || value.is_product()
            && value.ty().lanes().is_some()
            && may_be_fused(value)
            && has_other_uses()
}
