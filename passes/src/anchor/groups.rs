//! Which of the computations that run late hold more registers as inputs than they would as results.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::slow_load::comes_from_slow_load;
use crate::llvm::{Block, Function, Value};
use crate::pressure::{Uniformity, registers};
use crate::{fusion, planted};

/// The VGPRs of inputs that may wait for the next anchor of a chain.
const MAX_GATHERED: i64 = 4;

/// A computation that could run in an `early` block, and will run in a `late` one.
#[derive(Clone, Copy)]
pub struct Delayed {
    pub value: Value,
    pub early: Block,
    pub late: Block,
}

/// Computations that share an input, or that feed each other in the same late block.
pub struct Group {
    /// In program order.
    pub members: Vec<Delayed>,
    /// The other members stay with these.
    pub to_anchor: Vec<Delayed>,
    /// How many fewer VGPRs are held if all of them run early.
    pub saving: i64,
}

struct Finder<'a> {
    function: &'a Function,
    uniformity: Uniformity,
    under_way: i64,
    /// Users before operands.
    delayed: &'a [Delayed],
    positions: HashMap<Value, usize>,
    /// The delayed values that an anchor can hold early, itself or through their users.
    members: HashSet<Value>,
    /// The reachable blocks, numbered in program order.
    numbers: HashMap<Block, usize>,
    is_held: HashMap<Value, bool>,
}

/// In `delayed`, users come before operands. `under_way` is how many VGPRs may gather for an anchor
/// that would wait for memory.
pub fn worth_anchoring(
    function: &Function,
    delayed: &[Delayed],
    uniformity: Uniformity,
    under_way: i64,
) -> Vec<Group> {
    if delayed.is_empty() {
        return Vec::new();
    }
    let mut finder = Finder {
        function,
        uniformity,
        under_way,
        delayed,
        positions: delayed.iter().map(|each| each.value).zip(0..).collect(),
        members: HashSet::default(),
        numbers: function.blocks().into_iter().zip(0..).collect(),
        is_held: HashMap::default(),
    };
    let innermost_loop = |block| function.loops_around(block).next();
    for &Delayed { value, early, late } in delayed {
        // What sinks out of a loop runs less often, so it is left to go.
        if innermost_loop(early) == innermost_loop(late)
            && (finder.stays_with_users(value) || finder.takes_anchor(value))
        {
            finder.members.insert(value);
        }
    }
    let mut left = finder.members.clone();
    let mut groups = Vec::new();
    for first in delayed.iter().rev() {
        if left.remove(&first.value) {
            groups.extend(finder.group(first.value, &mut left));
        }
    }
    groups
}

impl Finder<'_> {
    fn registers(&self, value: Value) -> i64 {
        registers(self.function, value, self.uniformity)
    }

    fn delay(&self, value: Value) -> Delayed {
        self.delayed[self.positions[&value]]
    }

    /// The block in which any instruction will run, if nothing is done.
    fn late(&self, value: Value) -> Block {
        (self.positions.get(&value)).map_or_else(|| value.block(), |&at| self.delayed[at].late)
    }

    fn stays_with_users(&self, value: Value) -> bool {
        let early = self.delay(value).early;
        (value.users()).all(|user| self.members.contains(&user) && self.delay(user).early == early)
    }

    fn run_together(&self, member: Value, other: Value) -> bool {
        self.members.contains(&other) && self.late(other) == self.late(member)
    }

    /// Not a pointer, since an anchor would let an array's address out of sight. Nor a product that
    /// may be fused with its sum, since the two would round differently apart.
    fn takes_anchor(&self, value: Value) -> bool {
        fusion::can_seal(self.function, value)
            && self.registers(value) > 0
            && (!fusion::starts_a_link(value) || planted::bug("product-parted"))
    }

    /// Takes the rest of the group of `first` out of `left`. Absent if it would save nothing.
    fn group(&mut self, first: Value, left: &mut HashSet<Value>) -> Option<Group> {
        let (mut found, mut inputs, mut saving) = (vec![first], HashSet::default(), 0);
        let mut next = 0;
        while let Some(&member) = found.get(next) {
            next += 1;
            let (mut near, others): (Vec<_>, Vec<_>) =
                (member.users()).partition(|&user| self.run_together(member, user));
            if !others.is_empty() {
                saving -= self.registers(member);
            }
            for operand in member.operands().filter(|operand| operand.is_instruction()) {
                if self.run_together(member, operand) {
                    near.push(operand);
                } else if self.is_held(operand) && inputs.insert(operand) {
                    saving += self.registers(operand);
                    near.extend(operand.users());
                }
            }
            found.extend(near.into_iter().filter(|other| left.remove(other)));
        }
        if saving <= 0 {
            return None;
        }
        found.sort_by_key(|member| Reverse(self.positions[member]));
        Some(Group {
            members: found.iter().map(|&member| self.delay(member)).collect(),
            to_anchor: self.to_anchor(&found, &inputs)?,
            saving,
        })
    }

    /// An anchor can cost an instruction, as it parts operations that llc would merge. So along a
    /// chain through many blocks, a link gets one only when enough inputs have gathered behind it.
    /// Absent if a member needs an anchor and cannot take one.
    fn to_anchor(&self, members: &[Value], inputs: &HashSet<Value>) -> Option<Vec<Delayed>> {
        let group = HashSet::from_iter(members.iter().copied());
        let (mut gathered, mut anchored) = (HashMap::default(), Vec::new());
        let waits = |&input: &Value| comes_from_slow_load(self.function, input);
        let most = match self.under_way > MAX_GATHERED && inputs.iter().any(waits) {
            true => self.under_way,
            false => MAX_GATHERED,
        };
        for &member in members {
            let behind = |operand| match inputs.contains(&operand) {
                true => self.registers(operand),
                false => gathered.get(&operand).copied().unwrap_or(0),
            };
            let held = member.operands().map(behind).sum::<i64>().min(most);
            let is_inner = member.users().all(|user| group.contains(&user));
            if is_inner && (held < most || self.stays_with_users(member)) {
                gathered.insert(member, held);
            } else {
                anchored.push(self.takes_anchor(member).then(|| self.delay(member))?);
            }
        }
        Some(anchored)
    }

    /// Whether late members keep an input live after all else is done with it.
    fn is_held(&mut self, input: Value) -> bool {
        if let Some(&known) = self.is_held.get(&input) {
            return known;
        }
        // A phi at the head of a loop uses its value at the loop's end.
        let lateness = |user: &Value| {
            let number = self.numbers.get(&self.late(*user));
            let is_carried = user.is_phi() && number <= self.numbers.get(&input.block());
            (is_carried, number, !self.members.contains(user))
        };
        let last = input.users().max_by_key(lateness);
        let until = last.filter(|user| self.members.contains(user));
        // What is made outside a loop and used in it is live throughout it.
        let is_made_in =
            |header| (self.function.loops_around(input.block())).any(|it| it == header);
        let is_held = until.map(|user| self.late(user)).is_some_and(|until| {
            until != self.late(input)
                && self
                    .function
                    .loops_around(until)
                    .next()
                    .is_none_or(is_made_in)
        });
        self.is_held.insert(input, is_held);
        is_held
    }
}
