//! An estimate of the VGPRs that are live at each point of a function.
//!
//! As in linear-scan allocation, a value is live from its definition to its last use in program
//! order, and throughout any loop that uses it and does not define it. Vectors count lane by lane,
//! and moving lanes about is free.

use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;

use crate::llvm::{Block, Function, GepStep, Op, Value};
use crate::order::Order;
use crate::target::LDS;

/// How many times a loop is assumed to run.
pub const LOOP_WEIGHT: f64 = 8.0;

/// Finding out which values are uniform is slow, and a bound often settles the question without it.
#[derive(Clone, Copy, PartialEq)]
pub enum Uniformity {
    Analysed,
    /// Every value counts as divergent.
    Ignored,
}

/// The positions of the first and the last use of a lane.
type Demand = Option<(usize, usize)>;

fn merge(a: Demand, b: Demand) -> Demand {
    let both = a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
    both.or(a).or(b)
}

#[derive(Default)]
struct Demands(HashMap<Value, Vec<Demand>>);

impl Demands {
    /// Adds to one lane of an instruction's result, or to all of them.
    fn add(&mut self, value: Value, lane: Option<usize>, demand: Demand) {
        if demand.is_none() || !value.is_instruction() {
            return;
        }
        let length = || value.ty().lanes().unwrap_or(1) as usize;
        let lanes = self.0.entry(value).or_insert_with(|| vec![None; length()]);
        let (skip, take) = lane.map_or((0, usize::MAX), |lane| (lane, 1));
        for known in lanes.iter_mut().skip(skip).take(take) {
            *known = merge(*known, demand);
        }
    }

    /// If `value` only moves lanes, hands their uses on to where they come from.
    fn pass_through(&mut self, value: Value, lanes: &[Demand]) -> bool {
        let constant = |index: Value| index.as_unsigned().map(|lane| lane as usize);
        let sources: Vec<Option<(Value, usize)>> = match value.op() {
            Op::Extract(vector, index) if index.is_constant() => {
                vec![constant(index).map(|lane| (vector, lane))]
            }
            Op::Insert(vector, element, index) if index.is_constant() => (0..lanes.len())
                .map(|lane| match constant(index) == Some(lane) {
                    true => Some((element, 0)),
                    false => Some((vector, lane)),
                })
                .collect(),
            Op::Shuffle => value.shuffled_lanes(),
            Op::Freeze => (0..lanes.len())
                .map(|lane| Some((value.operand(0), lane)))
                .collect(),
            Op::BitCast(source) => {
                self.add(source, None, lanes.iter().copied().fold(None, merge));
                Vec::new()
            }
            _ => return false,
        };
        for (source, &demand) in sources.into_iter().zip(lanes) {
            if let Some((source, lane)) = source {
                self.add(source, Some(lane), demand);
            }
        }
        true
    }
}

/// What is left of an address without its constants. llc keeps that in a register, and folds the
/// constants into each access.
#[derive(PartialEq, Eq, Hash)]
struct Address {
    base: Option<Value>,
    indices: Vec<(Value, i64)>,
}

impl Address {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let Op::Gep { base, .. } = value.op() else {
            return None;
        };
        let variable_part = |step| match step {
            GepStep::Constant(_) => None,
            GepStep::Scaled { index, stride } => Some(match index.op() {
                Op::Add(part, more) | Op::DisjointOr(part, more) if more.is_constant() => {
                    (part, stride)
                }
                _ => (index, stride),
            }),
        };
        let steps = function.gep_steps(value)?.into_iter();
        Some(Self {
            base: Some(base).filter(|base| !base.is_constant()),
            indices: steps.filter_map(variable_part).collect(),
        })
    }
}

pub struct Pressure<'a> {
    function: &'a Function,
    order: &'a Order,
    /// The positions that each loop spans, by its header.
    loops: HashMap<Block, RangeInclusive<usize>>,
    /// The VGPRs live after each instruction.
    pub live: Vec<i64>,
    /// Each lane that takes VGPRs: its value, and where it starts and ends.
    spans: Vec<(Value, Range<usize>)>,
}

impl<'a> Pressure<'a> {
    pub fn of_values(function: &'a Function, order: &'a Order) -> Self {
        Self::new(function, order, Uniformity::Analysed)
    }

    pub fn new(function: &'a Function, order: &'a Order, uniformity: Uniformity) -> Self {
        Self::with_waiting(function, order, uniformity, |_| false)
    }

    /// The least peak that llc's scheduler can reach, by moving each load down to its first use in the block.
    pub fn scheduled_peak(function: &'a Function, order: &'a Order) -> i64 {
        let can_wait = |value: Value| value.is_load() || value.only_converts();
        Self::with_waiting(function, order, Uniformity::Analysed, can_wait).peak()
    }

    fn with_waiting(
        function: &'a Function,
        order: &'a Order,
        uniformity: Uniformity,
        can_wait: fn(Value) -> bool,
    ) -> Self {
        let mut pressure = Self {
            function,
            order,
            loops: HashMap::default(),
            live: Vec::new(),
            spans: Vec::new(),
        };
        let place = |instruction| order.position(instruction).expect("the block is reachable");
        for block in function.blocks() {
            for header in function.loops_around(block) {
                let span = place(header.first())..=place(block.terminator());
                pressure.loops.insert(header, span);
            }
        }
        let mut demands = Demands::default();
        for &phi in order.instructions.iter().filter(|phi| phi.is_phi()) {
            for (value, from) in phi.incoming() {
                let end = order.position(from.terminator());
                demands.add(value, None, end.map(|at| (at, at)));
            }
        }
        // Backwards, so that a value's users have found their places before it finds its own.
        let mut spans = Vec::new();
        let mut addresses: HashMap<Address, (usize, usize, i64)> = HashMap::default();
        let sinking: HashMap<_, _> = function.sinking().into_iter().collect();
        for (position, &value) in order.instructions.iter().enumerate().rev() {
            let lanes = demands.0.remove(&value).unwrap_or_default();
            if demands.pass_through(value, &lanes) {
                continue;
            }
            let demand = lanes.iter().copied().fold(None, merge);
            // llc sinks a computation towards its uses, and its operands live until then.
            let latest =
                (sinking.get(&value).copied()).or_else(|| can_wait(value).then(|| value.block()));
            let start = (latest.zip(demand)).map_or(position, |(block, (first, _))| {
                first.min(place(block.terminator())).max(position)
            });
            let bits = demand.map_or(0, |_| lane_bits(function, value, uniformity));
            for (_, last) in lanes.into_iter().flatten().filter(|_| bits > 0) {
                let user = order.instructions[last];
                let is_local = user.block() == value.block();
                let end = if is_local {
                    last
                } else {
                    *pressure.span(user, value).end()
                };
                pressure.spans.push((value, start..end));
                match Address::of(function, value) {
                    Some(address) => {
                        let shared = addresses.entry(address).or_insert((start, end, bits));
                        *shared = (shared.0.min(start), shared.1.max(end), bits);
                    }
                    None => spans.push((start, end, bits)),
                }
            }
            if !value.is_phi() {
                value
                    .operands()
                    .for_each(|operand| demands.add(operand, None, Some((start, start))));
            }
        }
        let live_bits = accumulate(
            0,
            order.instructions.len(),
            spans.into_iter().chain(addresses.into_values()),
        );
        pressure.live = live_bits.into_iter().map(|bits| (bits + 31) / 32).collect();
        pressure
    }

    pub fn peak(&self) -> i64 {
        self.live.iter().copied().max().unwrap_or(0)
    }

    /// What would be live after each instruction, if these values took no registers.
    pub fn live_without(&self, is_left_out: impl Fn(Value) -> bool) -> Vec<i64> {
        let bits = |value| lane_bits(self.function, value, Uniformity::Ignored);
        let spans = self.spans.iter().filter(|each| is_left_out(each.0));
        let spans = spans.map(|(value, span)| (span.start, span.end, bits(*value)));
        let left_out = accumulate(0, self.live.len(), spans);
        Vec::from_iter((self.live.iter().zip(left_out)).map(|(live, bits)| live - bits / 32))
    }

    /// The values that are live where the most are, in program order.
    pub fn held_at_peak(&self) -> Vec<Value> {
        let peak = self.peak();
        let at = self.live.iter().position(|&live| live == peak).unwrap_or(0);
        let held = self
            .spans
            .iter()
            .rev()
            .filter(|(_, span)| span.contains(&at));
        let mut values = Vec::from_iter(held.map(|&(value, _)| value));
        values.dedup();
        values
    }

    /// The positions over which something made at `birth` is kept alive by a use at `user`.
    pub fn span(&self, user: Value, birth: Value) -> RangeInclusive<usize> {
        let loops = |value: Value| self.function.loops_around(value.block());
        let outermost = loops(user).take_while(|&header| loops(birth).all(|other| other != header));
        let here = self.order.position(user).expect("the use is reachable");
        outermost
            .last()
            .map_or(here..=here, |header| self.loops[&header].clone())
    }
}

/// For each position in `first..last`, the sum of the weights of the `start..end` that hold it.
pub fn accumulate(
    first: usize,
    last: usize,
    spans: impl Iterator<Item = (usize, usize, i64)>,
) -> Vec<i64> {
    let mut sums = vec![0; last - first + 1];
    for (start, end, weight) in spans.filter(|(start, end, _)| start < end) {
        sums[start - first] += weight;
        sums[end - first] -= weight;
    }
    sums.pop();
    for position in 1..sums.len() {
        sums[position] += sums[position - 1];
    }
    sums
}

/// The VGPRs that a value takes.
pub fn registers(function: &Function, value: Value, uniformity: Uniformity) -> i64 {
    (lane_bits(function, value, uniformity) * i64::from(value.ty().lanes().unwrap_or(1)) + 31) / 32
}

/// The VGPR bits that each lane of a value takes.
fn lane_bits(function: &Function, value: Value, uniformity: Uniformity) -> i64 {
    let ty = value.ty();
    // Conditions and uniform values, but for those from LDS, live in SGPRs. A constant offset folds into its access.
    let is_from_lds = || matches!(value.op(), Op::Load(at) if at.ty().address_space() == Some(LDS));
    let is_uniform =
        || uniformity == Uniformity::Analysed && !function.is_divergent(value) && !is_from_lds();
    let is_free = match value.is_gep() {
        true => value.operands().skip(1).all(Value::is_constant),
        false => ty.scalar().integer_bits() == Some(1),
    };
    if is_free || function.allocation_size(ty).is_none() || is_uniform() {
        return 0;
    }
    match ty.lanes() {
        Some(_) => function.bits(ty.scalar()),
        None => (function.store_size(ty) + 3) / 4 * 32,
    }
}
