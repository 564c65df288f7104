//! `wavefit-recompute`: computes a cheap value again where it is used, instead of holding it.
//!
//! ```text
//! entry:  %row = add i32 %lane, 4           entry:
//!         %at = mul i32 %row, %stride  =>   loop:   %row = add i32 %lane, 4
//! loop:   load ... %at                              %at = mul i32 %row, %stride
//!                                                   load ... %at
//! ```
//!
//! That trades instructions for registers, so it acts only where it is told how
//! many to free, as `wavefit tune` does. It runs inside llc, after the IR passes that hoist.
//!
//! It is legal because a copy has no effect and no way to fail, and its operands hold what they
//! held for the original: each dominates the original, which dominates the use. A `freeze` is
//! never copied, since two might choose differently. Nor is a value that may be read in lanes
//! that are off where its copy would be.

use std::cmp::Reverse;
use std::ffi::CStr;

use amdgpu::setting::RECOMPUTE;
use foldhash::{HashMap, HashSet};

use crate::lanes::CrossLaneReads;
use crate::llvm::{Builder, Function, Remark, Severity, Value};
use crate::order::Order;
use crate::pressure::{self, LOOP_WEIGHT, Pressure, Uniformity};

const PASS: &CStr = c"wavefit-recompute";
/// A recipe has at most so many instructions, and is copied to at most so many blocks.
const MAX_STEPS: usize = 4;
const MAX_BLOCKS: usize = 4;

/// Counting all the uses of a shared input for each recipe would be quadratic.
const MANY_USES: usize = 64;

/// How to make a value again.
struct Recipe {
    /// The instructions to copy, in program order. The last is the value.
    steps: Vec<Value>,
    /// What they need in VGPRs.
    inputs: Vec<Value>,
    /// The value's users in other blocks, in program order.
    users: Vec<Value>,
}

impl Recipe {
    fn value(&self) -> Value {
        self.steps[self.steps.len() - 1]
    }
}

fn registers(function: &Function, value: Value) -> i64 {
    pressure::registers(function, value, Uniformity::Analysed)
}

/// Frees the number of VGPRs that this run was given, or else that the function carries.
pub fn run(function: &Function, wanted: Option<u32>) -> bool {
    let Some(wanted) = wanted.or_else(|| function.attribute(RECOMPUTE)?.parse().ok()) else {
        return false;
    };
    let order = Order::new(function.instructions().collect());
    let mut chosen = choose(function, &order, wanted.into());
    // Later values first, so that each recipe is copied before anything changes its steps.
    chosen.sort_by_key(|recipe| Reverse(order.position(recipe.value())));
    for recipe in &chosen {
        if function.wants_remarks(PASS) {
            (Remark::new(Severity::Passed, PASS, "Recomputed"))
                .text("a value is computed again where it is used")
                .emit(function, recipe.value());
        }
        apply(function, recipe);
    }
    let originals = chosen.iter().map(Recipe::value);
    let unused = Vec::from_iter(originals.filter(|value| value.users().next().is_none()));
    function.erase_with_operands(&unused);
    !chosen.is_empty()
}

/// The cheapest recipes that free `wanted` VGPRs at the peak, or as many as can be freed.
fn choose(function: &Function, order: &Order, wanted: i64) -> Vec<Recipe> {
    let held = Pressure::of_values(function, order).held_at_peak();
    let mut recipes = Vec::from_iter(held.iter().filter_map(|&it| recipe(function, order, it)));
    let cross_lane = CrossLaneReads::of(order);
    recipes.retain(|recipe| cross_lane.allow_copy(recipe.value(), recipe.users[0]));

    // An input that is not held already must be now, so it has to replace more than it takes.
    let held: HashSet<Value> = held.into_iter().collect();
    let mut replaced = HashMap::default();
    for recipe in &recipes {
        for &input in &recipe.inputs {
            *replaced.entry(input).or_insert(0) += registers(function, recipe.value());
        }
    }
    let pays =
        |input: &Value| held.contains(input) || replaced[input] > 2 * registers(function, *input);
    recipes.retain(|recipe| recipe.inputs.iter().all(pays));

    let mut priced = Vec::from_iter(recipes.into_iter().map(|it| (price(function, &it), it)));
    priced.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut chosen, mut freed) = (Vec::new(), 0);
    let (mut dropped, mut needed) = (HashSet::default(), HashSet::default());
    for (_, recipe) in priced {
        let clashes =
            needed.contains(&recipe.value()) || recipe.inputs.iter().any(|it| dropped.contains(it));
        if freed >= wanted || clashes {
            continue;
        }
        dropped.insert(recipe.value());
        freed += registers(function, recipe.value());
        for &input in &recipe.inputs {
            if needed.insert(input) && !held.contains(&input) {
                freed -= registers(function, input);
            }
        }
        chosen.push(recipe);
    }
    chosen
}

fn recipe(function: &Function, order: &Order, value: Value) -> Option<Recipe> {
    let users = value.users().filter(|user| user.block() != value.block());
    let mut users = Vec::from_iter(users.filter(|&user| order.position(user).is_some()));
    users.sort_by_key(|&user| order.position(user));
    users.dedup();
    // After a loop, lanes that left it early would need older values of uniform operands.
    let is_in_loop_of = |step: Value, user: Value| {
        let mut around = function.loops_around(user.block());
        (function.loops_around(step.block()).next()).is_none_or(|own| around.any(|it| it == own))
    };
    let may_copy = |step: Value| {
        step.is_cheap_arithmetic() && users.iter().all(|&user| is_in_loop_of(step, user))
    };
    let blocks = users.chunk_by(|a, b| a.block() == b.block()).count();
    if !(1..=MAX_BLOCKS).contains(&blocks)
        || users.iter().any(|user| user.must_lead_its_block())
        || !may_copy(value)
    {
        return None;
    }

    let (mut steps, mut inputs) = (Vec::new(), vec![value]);
    // An input with many users is the likeliest to serve other recipes too, so it goes last.
    while let Some(step) = (inputs.iter().copied().filter(|&it| may_copy(it)))
        .min_by_key(|it| it.uses_up_to(MANY_USES))
        .filter(|_| steps.len() < MAX_STEPS)
    {
        steps.push(step);
        inputs.retain(|&input| input != step);
        for operand in step.operands() {
            let is_new = !steps.contains(&operand) && !inputs.contains(&operand);
            if is_new && !operand.is_constant() && function.is_divergent(operand) {
                inputs.push(operand);
            }
        }
    }
    steps.sort_by_key(|&step| order.position(step));
    Some(Recipe {
        steps,
        inputs,
        users,
    })
}

/// Loop-weighted instructions for each register freed.
fn price(function: &Function, recipe: &Recipe) -> f64 {
    let mut blocks = Vec::from_iter(recipe.users.iter().map(|user| user.block()));
    blocks.dedup();
    let runs = |block| LOOP_WEIGHT.powi(function.loops_around(block).count() as i32);
    let instructions = blocks.into_iter().map(runs).sum::<f64>() * recipe.steps.len() as f64;
    instructions / registers(function, recipe.value()) as f64
}

/// Copies the steps to just before the first user in each block.
fn apply(function: &Function, recipe: &Recipe) {
    for users in recipe.users.chunk_by(|a, b| a.block() == b.block()) {
        let build = Builder::before(function, users[0]);
        let mut copies: Vec<(Value, Value)> = Vec::new();
        for &step in &recipe.steps {
            let copy = build.copy_of(step);
            for &(original, earlier) in &copies {
                copy.replace_operand(original, earlier);
            }
            copies.push((step, copy));
        }
        let (original, copy) = copies[copies.len() - 1];
        for user in users {
            user.replace_operand(original, copy);
        }
    }
}
