//! The code for each strategy.

use foldhash::HashMap;

use super::choice::Choice;
use super::cost::Strategy;
use super::packed;
use super::site::Site;
use crate::budget::Budget;
use crate::llvm::{Builder, Function, Op, Predicate, Value};
use crate::planted;

/// Builds the value that replaces the site's instruction.
pub fn lower(function: &Function, site: &Site, strategy: &Strategy) -> Value {
    let build = &Builder::before(function, site.instruction);
    let index = || {
        // Each use of an undef index could otherwise see another lane.
        let frozen = site.index.may_be_undef().then(|| build.freeze(site.index));
        let index = build.resize(frozen.unwrap_or(site.index), function.i32());
        match planted::bug("index-as-uniform") {
            true => build.in_first_lane(index),
            false => index,
        }
    };
    match (strategy, site.element, &site.choice) {
        (Strategy::Conditions, None, Some(choice)) => by_conditions(build, site, choice),
        (Strategy::Tree, None, _) => {
            let tests = &mut HashMap::default();
            tree(build, site.vector, index(), &site.lanes, tests)
        }
        (Strategy::Split, None, _) => split(build, site, index()),
        (Strategy::Packed, ..) => packed(build, site, index()),
        _ => chain(build, site, index()),
    }
}

fn by_conditions(build: &Builder, site: &Site, choice: &Choice) -> Value {
    match choice {
        Choice::Constant(lane) if *lane < site.length().into() => {
            build.lane(site.vector, *lane as u32)
        }
        Choice::Constant(_) => site.instruction.ty().poison(),
        Choice::Either {
            condition: (condition, lane),
            arms,
        } => {
            let condition = lane.map_or(*condition, |lane| build.lane(*condition, lane));
            let [if_true, if_false] = arms.each_ref().map(|arm| by_conditions(build, site, arm));
            build.select(condition, if_true, if_false)
        }
    }
}

/// Selects among `lanes` by the highest bit in which they differ. `tests` caches the test of each
/// bit. The root needs no mask, since a compare with the first lane of the upper half does the same.
fn tree(
    build: &Builder,
    vector: Value,
    index: Value,
    lanes: &[u32],
    tests: &mut HashMap<u32, Value>,
) -> Value {
    let (first, last) = (lanes[0], lanes[lanes.len() - 1]);
    if first == last {
        return leaf(build, vector, first);
    }
    let bit = 1 << (first ^ last).ilog2();
    let (low, high) = lanes.split_at(lanes.partition_point(|lane| lane & bit == 0));
    let is_root = tests.is_empty();
    let is_low = *tests.entry(bit).or_insert_with(|| match is_root {
        true => build.compare(Predicate::ULT, index, build.i32(high[0].into())),
        false => {
            let masked = build.and(index, build.i32(bit.into()));
            build.compare(Predicate::EQ, masked, build.i32(0))
        }
    });
    let [low, high] = [low, high].map(|half| tree(build, vector, index, half, tests));
    build.select(is_low, low, high)
}

/// llc turns a select of two loads into a load from a select of addresses, which takes twice the
/// selects and waits for the index. A freeze stops that.
fn leaf(build: &Builder, vector: Value, lane: u32) -> Value {
    let mut source = vector;
    for _ in 0..vector.ty().lanes().unwrap_or(0) {
        let Op::Insert(vector, element, index) = source.op() else {
            break;
        };
        match index.as_unsigned() {
            Some(written) if written != u64::from(lane) => source = vector,
            Some(_) if matches!(element.op(), Op::Load(..)) && element.users().count() == 1 => {
                return build.freeze(element);
            }
            _ => break,
        }
    }
    build.lane(vector, lane)
}

fn chain(build: &Builder, site: &Site, index: Value) -> Value {
    let pick = |lane: u32, if_named, otherwise| {
        let is_named = build.compare(Predicate::EQ, index, build.i32(lane.into()));
        build.select(is_named, if_named, otherwise)
    };
    let old = |lane| build.lane(site.vector, lane);
    match site.element {
        Some(element) => site.lanes.iter().fold(site.vector, |vector, &lane| {
            let new = pick(lane, element, old(lane));
            build.insert(vector, new, build.i32(lane.into()))
        }),
        None => (site.lanes[1..].iter()).fold(old(site.lanes[0]), |value, &lane| {
            pick(lane, old(lane), value)
        }),
    }
}

fn split(build: &Builder, site: &Site, index: Value) -> Value {
    let per_part = (Budget::of(build.function).vector_part_bits()
        / build.function.bits(site.instruction.ty())) as u32;
    let within = build.and(index, build.i32(i64::from(per_part) - 1));
    let read = |first| build.extract(build.slice(site.vector, first, per_part), within);
    let later_parts = (per_part..site.length()).step_by(per_part as usize);
    later_parts.fold(read(0), |earlier, first| {
        let is_earlier = build.compare(Predicate::ULT, index, build.i32(first.into()));
        build.select(is_earlier, earlier, read(first))
    })
}

fn packed(build: &Builder, site: &Site, index: Value) -> Value {
    let function = build.function;
    let lane_type = site.vector.ty().scalar();
    let lane_bits = function.bits(lane_type);
    let narrow = function.integer(lane_bits as u32);
    let per_word = 32 / lane_bits as u32;
    let words = packed::to_words(build, site.vector);
    let which = build.shift_right(index, build.i32(per_word.ilog2().into()));
    let shift = build.and(build.multiply(index, build.i32(lane_bits)), build.i32(31));
    let word = build.extract(words, which);
    let Some(element) = site.element else {
        let lane = build.resize(build.shift_right(word, shift), narrow);
        return build.reinterpret(lane, lane_type);
    };
    let element = build.reinterpret(build.freeze(element), narrow);
    let element = build.resize(element, function.i32());
    let mask = build.shift_left(build.i32((1 << lane_bits) - 1), shift);
    let kept = build.and(word, build.not(mask));
    let word = build.or(kept, build.shift_left(element, shift));
    let words = build.insert(words, word, which);
    packed::from_words(build, words, site.vector.ty())
}
