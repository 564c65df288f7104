//! Which registers hold a value that is still needed, at each instruction of a function.
//!
//! A register is live where some path reads it before writing it, and some path has written it.
//! The second condition leaves out what compilers read undefined, such as the unused half of a pair.

mod effects;
mod values;

use std::collections::{BTreeSet, HashMap};

use amdgpu::Agprs;

use super::graph::Graph;
use super::instruction::Function;
use super::metadata::Inputs;
use super::operand::{FIRST_AGPR, FIRST_VGPR, Register, VCC};
use super::roles::{Role, Roles, halves};
use effects::{Effects, Set, Summary, argument_registers, set_of};
pub use values::Value;

/// How many registers of each kind are live.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    pub sgpr: u32,
    pub vgpr: u32,
    pub agpr: u32,
}

impl Count {
    /// Counted as a kernel's `vgpr` figure is.
    pub fn vector(self, agprs: Agprs) -> u32 {
        match agprs {
            Agprs::Shared => self.vgpr + self.agpr,
            _ => self.vgpr.max(self.agpr),
        }
    }

    fn of(set: &Set) -> Count {
        let mut count = Count::default();
        for half in set.ones().filter(|half| half % 2 == 0 || !set[half - 1]) {
            *count.of_kind(half) += 1;
        }
        count
    }

    fn of_kind(&mut self, half: usize) -> &mut u32 {
        match (half / 2) as Register {
            ..FIRST_VGPR => &mut self.sgpr,
            FIRST_VGPR..FIRST_AGPR => &mut self.vgpr,
            _ => &mut self.agpr,
        }
    }

    fn max(self, other: Count) -> Count {
        let vector = |count: &Count| count.vgpr + count.agpr;
        Count {
            sgpr: self.sgpr.max(other.sgpr),
            ..std::cmp::max_by_key(self, other, vector)
        }
    }
}

/// The functions of one file, each analysed at most once as a callee.
pub struct Analysis<'a> {
    functions: HashMap<&'a str, &'a Function<'a>>,
    roles: &'a Roles,
    /// `None` while it is being worked out, which only recursion sees.
    summaries: HashMap<&'a str, Option<(Summary, Vec<String>)>>,
}

impl<'a> Analysis<'a> {
    pub fn new(functions: &'a [Function<'a>], roles: &'a Roles) -> Analysis<'a> {
        Analysis {
            functions: functions.iter().map(|code| (code.name, code)).collect(),
            roles,
            summaries: HashMap::new(),
        }
    }

    pub fn kernel(&mut self, name: &str, inputs: Inputs) -> Option<Liveness<'a>> {
        let given = [
            0..inputs.sgprs as Register,
            FIRST_VGPR..FIRST_VGPR + inputs.dimensions as Register,
        ];
        let function = *self.functions.get(name)?;
        (!function.instructions.is_empty())
            .then(|| self.analyse(function, set_of(given.map(halves))))
    }

    fn analyse(&mut self, function: &'a Function<'a>, given: Set) -> Liveness<'a> {
        let mut doubts = Vec::new();
        let mut effects = Effects::of(function, self.roles, &mut |name| {
            let (summary, its_doubts) = self.summary(name)?;
            doubts.extend(its_doubts);
            Some(summary)
        });
        effects.doubts =
            Vec::from_iter(BTreeSet::from_iter(effects.doubts.drain(..).chain(doubts)));
        Liveness::solve(function, effects, given)
    }

    fn summary(&mut self, name: &str) -> Option<(Summary, Vec<String>)> {
        let function = *self.functions.get(name)?;
        if !self.summaries.contains_key(name) && !function.instructions.is_empty() {
            self.summaries.insert(function.name, None);
            let live = self.analyse(function, argument_registers());
            let at_peak = |&at: &usize| live.counts[at].vgpr + live.counts[at].agpr;
            let peak = (0..live.counts.len()).max_by_key(at_peak)?;
            let summary = Summary {
                writes: live.effects.written(),
                at_peak: live.with_callee(peak, live.live_at(peak)),
                reads: live.on_entry,
            };
            (self.summaries).insert(function.name, Some((summary, live.effects.doubts)));
        }
        self.summaries.get(name)?.clone()
    }
}

pub struct Liveness<'a> {
    pub function: &'a Function<'a>,
    /// For each instruction, the most that is live just before or after it, or in what it calls.
    pub counts: Vec<Count>,
    /// The most VGPRs and AGPRs at once, leaving out what callees hold.
    pub own_peak: Count,
    effects: Effects,
    graph: Graph,
    given: Set,
    on_entry: Set,
    /// For each block: what may have been written before it, and what is live after it.
    defined_before: Vec<Set>,
    live_after: Vec<Set>,
}

impl<'a> Liveness<'a> {
    fn solve(function: &'a Function<'a>, effects: Effects, given: Set) -> Liveness<'a> {
        let graph = Graph::of_lanes(function);
        let blocks = graph.blocks.len();
        let empty = vec![set_of([]); blocks];
        let (mut reads, mut kills, mut writes) = (empty.clone(), empty.clone(), empty.clone());
        for (number, block) in graph.blocks.iter().enumerate() {
            for at in block.instructions.clone() {
                for half in named(&effects, at, |role| role == Role::Read) {
                    if !kills[number][half] {
                        reads[number].insert(half);
                    }
                }
                kills[number].extend(named(&effects, at, |role| role == Role::Write));
                writes[number].extend(named(&effects, at, |role| role != Role::Read));
            }
        }

        let mut defined_before = empty.clone();
        defined_before[0].union_with(&given);
        let mut pending = BTreeSet::from_iter(0..blocks);
        while let Some(number) = pending.pop_first() {
            let after = &defined_before[number] | &writes[number];
            for &next in &graph.blocks[number].successors {
                if !after.is_subset(&defined_before[next]) {
                    defined_before[next].union_with(&after);
                    pending.insert(next);
                }
            }
        }

        let (mut live_after, mut on_entry) = (empty, set_of([]));
        pending.extend(0..blocks);
        while let Some(number) = pending.pop_last() {
            live_after[number].intersect_with(&(&defined_before[number] | &writes[number]));
            let mut before = live_after[number].clone();
            before.difference_with(&kills[number]);
            before.union_with(&reads[number]);
            before.intersect_with(&defined_before[number]);
            for &previous in &graph.blocks[number].predecessors {
                let reaching = &before & &(&defined_before[previous] | &writes[previous]);
                if !reaching.is_subset(&live_after[previous]) {
                    live_after[previous].union_with(&reaching);
                    pending.insert(previous);
                }
            }
            if number == 0 {
                on_entry = before;
            }
        }

        let mut liveness = Liveness {
            function,
            counts: Vec::new(),
            own_peak: Count::default(),
            effects,
            graph,
            given,
            on_entry,
            defined_before,
            live_after,
        };
        liveness.count();
        liveness
    }

    fn count(&mut self) {
        let mut counts = vec![Count::default(); self.function.instructions.len()];
        let mut own_peak = Count::default();
        for block in 0..self.graph.blocks.len() {
            self.walk_back(block, |at, live, count| {
                own_peak = own_peak.max(count);
                let is_call = self.effects.callees.contains_key(&at);
                let in_callee = is_call.then(|| Count::of(&self.with_callee(at, live.clone())));
                counts[at] = counts[at].max(in_callee.unwrap_or(count));
            });
        }
        (self.counts, self.own_peak) = (counts, own_peak);
    }

    fn with_callee(&self, at: usize, mut live: Set) -> Set {
        if let Some(callee) = self.effects.callees.get(&at) {
            live.union_with(callee);
        }
        live
    }

    /// Visits each instruction twice: with what is live after it or written by it, then before it.
    fn walk_back(&self, block: usize, mut visit: impl FnMut(usize, &Set, Count)) {
        let instructions = self.graph.blocks[block].instructions.clone();
        // The halves that the block is the first to write, which hold nothing before that.
        let (mut defined, mut firsts) = (self.defined_before[block].clone(), Vec::new());
        for at in instructions.clone() {
            let written = named(&self.effects, at, |role| role != Role::Read);
            firsts.extend(
                written
                    .filter(|&half| !defined.put(half))
                    .map(|half| (at, half)),
            );
        }
        let mut live = Tally::new(self.live_after[block].clone());
        for at in instructions.rev() {
            // A callee's results are live only if they are read.
            if !self.function.instructions[at].is_call() {
                named(&self.effects, at, |role| role == Role::Write)
                    .for_each(|half| live.set(half, true));
            }
            visit(at, &live.set, live.count);
            named(&self.effects, at, |role| role == Role::Write)
                .for_each(|half| live.set(half, false));
            while let Some((_, half)) = firsts.pop_if(|first| first.0 == at) {
                defined.remove(half);
                live.set(half, false);
            }
            let read = named(&self.effects, at, |role| role == Role::Read);
            read.filter(|&half| defined[half])
                .for_each(|half| live.set(half, true));
            visit(at, &live.set, live.count);
        }
    }

    /// The larger of what is live before and after an instruction.
    fn live_at(&self, instruction: usize) -> Set {
        self.live_around(instruction).0
    }

    /// The same, and whether that is after it.
    fn live_around(&self, instruction: usize) -> (Set, bool) {
        let mut found = Vec::new();
        self.walk_back(self.graph.block_of(instruction), |at, live, count| {
            if at == instruction {
                found.push((count.vgpr + count.agpr, found.is_empty(), live.clone()));
            }
        });
        let most = found
            .into_iter()
            .max_by_key(|&(count, is_after, _)| (count, is_after));
        most.map_or((set_of([]), false), |(_, is_after, live)| (live, is_after))
    }

    /// Why the counts are an estimate. Empty if they are not.
    pub fn doubts(&self) -> &[String] {
        &self.effects.doubts
    }

    /// The registers that are read where no path has written them. They are not counted.
    pub fn read_undefined(&self) -> BTreeSet<Register> {
        let mut found = BTreeSet::new();
        for (block, defined) in self.graph.blocks.iter().zip(&self.defined_before) {
            let mut defined = defined.clone();
            for at in block.instructions.clone() {
                let is_call = self.function.instructions[at].is_call();
                let written = Vec::from_iter(named(&self.effects, at, |role| role == Role::Touch));
                let read = named(&self.effects, at, |role| role == Role::Read && !is_call);
                let undefined = read.filter(|&half| {
                    !defined[half] && !defined[half ^ 1] && !written.contains(&half)
                });
                found.extend(undefined.map(|half| (half / 2) as Register));
                defined.extend(named(&self.effects, at, |role| role != Role::Read));
            }
        }
        // With 32 lanes, an unwritten read of VCC is of its low half alone.
        found.remove(&(VCC as Register + 1));
        found
    }
}

/// The halves that an instruction accesses in some roles.
fn named(
    effects: &Effects,
    at: usize,
    wanted: impl Fn(Role) -> bool,
) -> impl Iterator<Item = usize> {
    let accesses = effects.at(at).iter().filter(move |(role, _)| wanted(*role));
    accesses
        .flat_map(|(_, halves)| halves.clone())
        .map(usize::from)
}

/// A set that keeps its own count.
struct Tally {
    set: Set,
    count: Count,
}

impl Tally {
    fn new(set: Set) -> Tally {
        Tally {
            count: Count::of(&set),
            set,
        }
    }

    fn set(&mut self, half: usize, is_live: bool) {
        if self.set[half] != is_live && !self.set[half ^ 1] {
            let count = self.count.of_kind(half);
            *count = if is_live { *count + 1 } else { *count - 1 };
        }
        self.set.set(half, is_live);
    }
}

#[cfg(test)]
mod tests;
