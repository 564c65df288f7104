//! Which arithmetic llc may merge. A pass may not change that, since results would round differently
//! from stock's.
//!
//! A *link* joins a product to a sum that uses it, a square root to a division, or two operations whose flags let llc rewrite them
//! as one, as `-ffast-math` does. Negating, widening or moving lanes in between is no obstacle. llc
//! merges a link if both ends come to lie in one block. Of a sum's two products it takes the one with
//! fewer uses.
//!
//! The `contract` flag decides nothing here: under `-ffp-contract=fast` llc ignores it, and the IR
//! does not say whether that option is given.

use foldhash::{HashMap, HashSet};

use crate::llvm::{Block, Builder, Function, Mobility, Op, Value};

/// Enough for the lanes of any vector that llc keeps in registers.
const MAX_STEPS: usize = 512;

/// What llc makes of these neither begins with a sum nor ends in a product.
#[rustfmt::skip]
const SEALED: [&str; 17] = [
    "llvm.amdgcn.", "llvm.fma.", "llvm.fmuladd.", "llvm.fabs.", "llvm.copysign.", "llvm.min", "llvm.max",
    "llvm.floor.", "llvm.ceil.", "llvm.trunc.", "llvm.rint.", "llvm.nearbyint.", "llvm.roundeven.",
    "llvm.ldexp.", "llvm.frexp.", "llvm.is.fpclass.", "llvm.sqrt.",
];
/// The same, unless they may be approximate.
#[rustfmt::skip]
const SEALED_IF_EXACT: [&str; 5] = ["llvm.exp.f32", "llvm.exp10.f32", "llvm.log.f32", "llvm.log2.f32", "llvm.log10.f32"];

/// The block in which each instruction will be, once llc has sunk it towards its uses.
pub struct Placement {
    sunk: HashMap<Value, Block>,
    /// See [`regrouped`].
    regrouped: HashSet<Value>,
}

impl Placement {
    pub fn of(function: &Function) -> Placement {
        Placement {
            sunk: function.sinking().into_iter().collect(),
            regrouped: regrouped(function),
        }
    }

    pub fn block(&self, instruction: Value) -> Block {
        let sunk = self.sunk.get(&instruction).copied();
        sunk.unwrap_or_else(|| instruction.block())
    }

    /// Whether it would round otherwise in another block, though it has no link to show for that.
    pub fn is_regrouped(&self, instruction: Value) -> bool {
        self.regrouped.contains(&instruction)
    }

    pub fn joins(&self, producer: Value, consumer: Value) -> bool {
        self.block(producer) == self.block(consumer)
    }
}

/// Whether llc may expand it into a row of operations that nothing here knows.
fn is_expanded(value: Value) -> bool {
    let is_among = |names: &[&str]| names.iter().any(|name| value.calls_intrinsic(name));
    let is_exact = || !value.is_relaxed() && value.has_only_metadata(&[]);
    match value.is_division() {
        true => !is_exact(),
        false => {
            value.is_float_arithmetic()
                && !(value.is_sum() || value.is_product() || is_among(&SEALED))
                && !(is_among(&SEALED_IF_EXACT) && is_exact())
        }
    }
}

fn ends_in_product(value: Value) -> bool {
    value.is_product() || is_expanded(value)
}

fn begins_with_sum(value: Value) -> bool {
    value.is_sum() || !value.is_division() && is_expanded(value)
}

fn is_root(value: Value) -> bool {
    value.calls_intrinsic("llvm.sqrt.")
}

fn adds(value: Value) -> bool {
    value.is_sum() || value.calls_intrinsic("llvm.fma.") || value.calls_intrinsic("llvm.fmuladd.")
}

/// Both are arithmetic. No rewrite multiplies out a sum of two different values that are not constants.
fn is_link(producer: Value, consumer: Value) -> bool {
    let is_general_sum = || {
        let [left, right] = [0, 1].map(|position| producer.operand(position));
        adds(producer) && left != right && !(left.is_constant() || right.is_constant())
    };
    ends_in_product(producer) && begins_with_sum(consumer)
        || is_root(producer) && consumer.is_division()
        || is_relaxed_link(producer, consumer) && (adds(consumer) || !is_general_sum())
}

fn is_relaxed_link(producer: Value, consumer: Value) -> bool {
    producer.is_relaxed() && consumer.is_relaxed()
}

/// A relaxed sum has llc regroup the whole chain of sums and products before it in its block, whatever
/// their own flags say. These are the ends of each step in such a chain that is no link in itself.
fn regrouped(function: &Function) -> HashSet<Value> {
    let is_relaxed_sum = |value: &Value| value.is_sum() && value.is_relaxed();
    let mut pending = Vec::from_iter(function.instructions().filter(is_relaxed_sum));
    let (mut seen, mut found) = (HashSet::from_iter(pending.clone()), HashSet::default());
    while let Some(consumer) = pending.pop() {
        for producer in consumer.operands().flat_map(origins) {
            if (adds(producer) || producer.is_product()) && !is_link(producer, consumer) {
                found.extend([producer, consumer]);
            }
            pending.extend((adds(producer) && seen.insert(producer)).then_some(producer));
        }
    }
    found
}

/// Whether it could be the first end of a link.
pub fn may_produce(value: Value) -> bool {
    value.is_float_arithmetic() && (value.is_relaxed() || ends_in_product(value) || is_root(value))
}

/// Whether it could be the second end of a link.
pub fn may_consume(value: Value) -> bool {
    value.is_float_arithmetic()
        && (value.is_relaxed() || begins_with_sum(value) || value.is_division())
}

/// llc turns a choice between two products into a product of a choice.
fn lets_through(value: Value) -> bool {
    match value.op() {
        Op::Select(_, yes, no) => [yes, no].into_iter().all(|arm| {
            may_produce(arm)
                || arm.moves_lanes()
                || arm.negates_or_widens()
                || matches!(arm.op(), Op::Select(..))
        }),
        Op::Freeze | Op::BitCast(_) => true,
        _ => value.moves_lanes() || value.negates_or_widens(),
    }
}

fn reach(start: Value, step: impl Fn(Value) -> Vec<Value>) -> Vec<Value> {
    let (mut found, mut seen, mut next) = (vec![start], HashSet::default(), 0);
    while let Some(&value) = found.get(next).filter(|_| next < MAX_STEPS) {
        next += 1;
        found.extend(step(value).into_iter().filter(|&other| seen.insert(other)));
    }
    found
}

/// What a value is made of, with no arithmetic after that.
pub fn origins(value: Value) -> Vec<Value> {
    let inner = |outer: Value| match lets_through(outer) {
        true => outer
            .operands()
            .filter(|operand| operand.is_instruction())
            .collect(),
        false => Vec::new(),
    };
    let mut found = reach(value, inner);
    found.retain(|&origin| !lets_through(origin));
    found
}

/// What uses a value, or what it is passed on to.
pub fn destinations(value: Value) -> Vec<Value> {
    let outer = |inner: Value| Vec::from_iter(inner.users().filter(|&user| lets_through(user)));
    let users = reach(value, outer).into_iter().flat_map(Value::users);
    users.filter(|&user| !lets_through(user)).collect()
}

/// The first ends of the links that come in through one of `consumer`'s operands.
pub fn producers(consumer: Value, operand: Value) -> Vec<Value> {
    let mut found = Vec::from_iter(
        may_consume(consumer)
            .then(|| origins(operand))
            .into_iter()
            .flatten(),
    );
    found.retain(|&origin| may_produce(origin) && is_link(origin, consumer));
    found
}

/// The second ends of the links that start at `producer`.
pub fn consumers(producer: Value) -> Vec<Value> {
    let mut found = Vec::from_iter(
        may_produce(producer)
            .then(|| destinations(producer))
            .into_iter()
            .flatten(),
    );
    found.retain(|&user| may_consume(user) && is_link(producer, user));
    found
}

pub fn starts_a_link(value: Value) -> bool {
    let mut behind = origins(value)
        .into_iter()
        .filter(|&origin| may_produce(origin));
    behind.any(|origin| {
        let mut users = destinations(value).into_iter();
        users.any(|user| may_consume(user) && is_link(origin, user))
    })
}

/// Whether the number of `producer`'s uses may decide what llc makes of this link.
pub fn counts_uses(producer: Value, consumer: Value) -> bool {
    let mut operands = consumer.operands();
    is_relaxed_link(producer, consumer)
        || is_root(producer)
        || operands.all(|operand| !producers(consumer, operand).is_empty())
}

/// Whether it adds two products on the way to a comparison. For a choice, llc may freeze what is compared,
/// and push that back through the block's arithmetic. A frozen product is not fused, so the other one is.
pub fn may_be_frozen(sum: Value) -> bool {
    let onward = |value: Value| {
        let users = value.users();
        Vec::from_iter(users.filter(|&user| user.is_float_arithmetic() || lets_through(user)))
    };
    let is_frozen = |value: Value| {
        matches!(value.op(), Op::Freeze) || value.users().any(Value::compares_floats)
    };
    sum.is_sum()
        && (sum.operands()).all(|operand| !producers(sum, operand).is_empty())
        && reach(sum, onward).into_iter().any(is_frozen)
}

pub fn is_shared(producer: Value) -> bool {
    destinations(producer).len() > 1
}

/// Whether it ends a link that moves lanes or makes a choice, or starts one and is also taken
/// apart. What llc makes of those depends on whether it happens to split the vectors. A root is merged
/// with its division before anything is sunk, so that link counts too.
pub fn is_merged_by_chance(value: Value) -> bool {
    let is_indirect = |operand: Value| {
        let is_plain = |step: &Value| step.negates_or_widens();
        let direct = std::iter::successors(Some(operand), |step| {
            is_plain(step).then(|| step.operand(0))
        });
        let source = direct.last();
        (producers(value, operand).into_iter())
            .any(|producer| Some(producer) != source || is_root(producer))
    };
    let is_taken_apart = || value.users().any(Value::moves_lanes) && !consumers(value).is_empty();
    may_consume(value) && value.operands().any(is_indirect)
        || value.ty().lanes().is_some() && is_taken_apart()
        || is_split(value)
}

pub fn ends_a_link(consumer: Value) -> bool {
    (consumer.operands()).any(|operand| !producers(consumer, operand).is_empty())
}

/// Whether it is a vector that ends a link, and of which only some lanes are wanted.
fn is_split(consumer: Value) -> bool {
    consumer.ty().lanes().is_some()
        && consumer.uses_up_to(2) == 1
        && consumer.users().all(Value::moves_lanes)
        && ends_a_link(consumer)
}

/// LLVM's last passes can leave two equal vector products. llc makes one of them, with two uses.
fn has_twin(product: Value) -> bool {
    let is_twin = |other: Value| {
        other != product && other.is_product() && other.operands().eq(product.operands())
    };
    let mut factors = product.operands().filter(|factor| !factor.is_constant());
    product.is_product() && factors.any(|factor| factor.users().any(is_twin))
}

/// Whether the number of its uses may decide what llc makes of a link.
pub fn has_counted_uses(value: Value) -> bool {
    let is_counted = |origin: Value| {
        let is_decided = |consumer| counts_uses(origin, consumer) || is_merged_by_chance(consumer);
        is_merged_by_chance(origin) || consumers(origin).into_iter().any(is_decided)
    };
    origins(value)
        .into_iter()
        .any(|origin| origin.is_float_arithmetic() && is_counted(origin))
}

/// Whether it is a lane of the vectors of a link of which only some lanes are wanted. llc either fuses that
/// link or splits it, and how the vectors are put together decides which comes first.
pub fn feeds_a_split_link(value: Value) -> bool {
    let mut vectors = destinations(value)
        .into_iter()
        .filter(|user| user.ty().lanes().is_some());
    vectors
        .any(|user| is_split(user) || has_twin(user) || consumers(user).into_iter().any(is_split))
}

/// Whether it is a lane of a vector that llc may take apart or not, by how that vector is put together.
pub fn feeds_a_link_by_chance(value: Value) -> bool {
    let is_by_chance = |user: Value| user.ty().lanes().is_some() && is_merged_by_chance(user);
    destinations(value).into_iter().any(is_by_chance) || feeds_a_split_link(value)
}

/// llc fuses such a link or takes it apart, by whether its lanes are loaded and stored together.
pub fn has_vector_link(function: Value) -> bool {
    let mut vectors = function.body().filter(|value| value.ty().lanes().is_some());
    vectors.any(|vector| !consumers(vector).is_empty() || ends_a_link(vector))
}

/// The values whose uses a pass may not add to, take away or move, and all that would sink or die with them.
///
/// A producer with one use follows its consumer wherever that goes. One with more does not.
pub fn delicate(function: &Function) -> HashSet<Value> {
    let is_shared_producer =
        |value: Value| may_produce(value) && is_shared(value) && !consumers(value).is_empty();
    let arithmetic = function
        .instructions()
        .filter(|value| value.is_float_arithmetic());
    let mut pending = Vec::from_iter(
        arithmetic.filter(|&value| is_shared_producer(value) || is_merged_by_chance(value)),
    );
    pending.extend(regrouped(function));
    let mut found = HashSet::from_iter(pending.iter().copied());
    while let Some(value) = pending.pop() {
        pending.extend(
            value
                .users()
                .filter(|&user| !user.effects().has_side_effects && found.insert(user)),
        );
    }
    found
}

/// The values that the first end of a link is computed from. If one of them turned out to be a constant,
/// another value, or the same in each turn of a loop, llc might fold, merge or hoist that end.
pub fn sources_of_links(function: &Function) -> HashSet<Value> {
    let producers = function
        .instructions()
        .filter(|&value| !consumers(value).is_empty());
    let mut pending = Vec::from_iter(producers.flat_map(Value::operands));
    // A product that shares a factor with one of those might turn out to be its twin.
    let factors = HashSet::from_iter(pending.iter().copied());
    let is_alike = |value: &Value| {
        value.is_product() && value.operands().any(|operand| factors.contains(&operand))
    };
    pending.extend(
        function
            .instructions()
            .filter(is_alike)
            .flat_map(Value::operands),
    );
    let mut found = HashSet::default();
    while let Some(value) = pending.pop() {
        if value.is_instruction()
            && found.insert(value)
            && !value.is_load()
            && !value.effects().has_side_effects
        {
            pending.extend(value.operands());
        }
    }
    found
}

/// Whether [`seal`] takes it.
pub fn can_seal(function: &Function, value: Value) -> bool {
    let is_number = value.ty().is_float() || value.ty().scalar().integer_bits().is_some();
    is_number && matches!(function.bits(value.ty()), 8 | 16 | 32 | 64 | 96 | 128)
}

/// The same bits, through which llc sees no link. It costs no instruction.
pub fn seal(build: &Builder, value: Value, mobility: Mobility) -> Value {
    build.out_of_dwords(build.opaque(build.in_dwords(value), mobility), value.ty())
}
