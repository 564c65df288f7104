//! What a kernel may do with its pointers: write through them, or load what decides a branch or an address.
//!
//! The recorder needs the first to know which data is still the host's, and the second to keep no more of it than
//! matters. Each register has the set of loaded values that it may come from, over all paths. In doubt, the answer is yes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use amdgpu::recorder::{PointerUse, Pointers};
use isa::Instruction;
use isa::access::{Access, Direction, Unit};
use isa::graph::Graph;
use isa::instruction::{Flow, Growth};
use isa::metadata::{ARGUMENTS_INPUT, Inputs};
use isa::operand::{EXEC, FIRST_VGPR, Operand, Place, SCC, VCC};
use isa::work::Work;

use super::Program;
use crate::access::Parts;

/// What is loaded through more pointers than this is not told apart.
const DEEPEST: usize = 3;
/// A call passes its arguments in so many VGPRs, and an index reaches so many registers.
const WINDOW: usize = 32;
const FIRST_VECTOR: usize = FIRST_VGPR as usize;
/// These are places that no register has: all of LDS, all of scratch, and the mode in which VGPRs are indexed.
const LDS: Key = (usize::MAX, None);
const SCRATCH: Key = (usize::MAX - 1, None);
const INDEXING: Key = (usize::MAX - 2, None);

/// A register, or one lane of it that holds an SGPR.
type Key = (usize, Option<u64>);
type Nodes = Rc<BTreeSet<usize>>;

#[derive(Clone, Default, PartialEq)]
struct Held {
    from: Nodes,
    /// If it is the lower half of one node's pointer, plus this constant.
    exact: Option<(usize, i64)>,
}

type Registers = BTreeMap<Key, Held>;

struct Analysis<'a> {
    program: &'a Program<'a>,
    tree: Pointers,
    /// For each node, the one that it was loaded through, and how many such steps there are.
    parents: Vec<(Option<usize>, usize)>,
}

pub fn of(program: &Program, inputs: &Inputs) -> Pointers {
    let tree = Pointers {
        nodes: Vec::new(),
        variables: Vec::new(),
    };
    let mut analysis = Analysis {
        program,
        tree,
        parents: Vec::new(),
    };
    let (arguments, mut first) = (analysis.node(None), Registers::new());
    if let Some(register) = inputs.sgpr_of(ARGUMENTS_INPUT) {
        first.extend(
            [register, register + 1]
                .map(|register| ((register, None), Held::pointer(arguments, 0))),
        );
    }
    for (register, offset) in inputs.preloaded() {
        let node = analysis.loaded(arguments, Some(offset as i64 / 8 * 8));
        first.insert((register, None), Held::pointer(node, 0));
    }
    let function = program.functions[0].0;
    let blocks = Graph::of_lanes(function).blocks;
    let mut entries = vec![None; blocks.len()];
    entries[0] = Some(first);
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut registers = entries[block].clone().unwrap_or_default();
        for site in blocks[block].instructions.clone() {
            let before = function.instructions[site]
                .halves()
                .nth(1)
                .map(|_| registers.clone());
            for half in function.instructions[site].halves() {
                for (key, held) in
                    analysis.effect(site, &half, before.as_ref().unwrap_or(&registers))
                {
                    match held == Held::default() {
                        true => registers.remove(&key),
                        false => registers.insert(key, held),
                    };
                }
            }
        }
        for &next in &blocks[block].successors {
            let joined = entries[next]
                .as_ref()
                .map_or(registers.clone(), |old| join(old, &registers));
            if entries[next].replace(joined.clone()) != Some(joined) {
                pending.insert(next);
            }
        }
    }
    // Callees are not followed.
    for site in function.instructions.len()..program.sites.len() {
        if let Some((name, _)) = program.variable_at(site) {
            let node = analysis.variable(name);
            analysis.give_up_on(node);
        }
    }
    analysis.tree
}

fn join(one: &Registers, other: &Registers) -> Registers {
    let mut joined = one.clone();
    for (key, held) in other {
        let own = joined.entry(*key).or_insert(held.clone());
        own.exact = own.exact.filter(|_| own.exact == held.exact);
        own.from = union([&own.from, &held.from]);
    }
    joined
}

fn union<'n>(sets: impl IntoIterator<Item = &'n Nodes>) -> Nodes {
    sets.into_iter()
        .fold(Nodes::default(), |all, set| match () {
            _ if Rc::ptr_eq(&all, set) || set.is_subset(&all) => all,
            _ if all.is_subset(set) => set.clone(),
            _ => Rc::new(&*all | &**set),
        })
}

fn sources(registers: &Registers, keys: impl IntoIterator<Item = Key>) -> Nodes {
    union(
        keys.into_iter()
            .filter_map(|key| Some(&registers.get(&key)?.from)),
    )
}

fn keys(operands: &[Operand]) -> impl Iterator<Item = Key> {
    operands
        .iter()
        .flat_map(Operand::registers)
        .map(|register| (register, None))
}

impl Held {
    fn pointer(node: usize, offset: i64) -> Held {
        Held {
            from: Rc::new([node].into()),
            exact: Some((node, offset)),
        }
    }

    fn vague(from: Nodes) -> Held {
        Held { from, exact: None }
    }
}

impl Analysis<'_> {
    fn node(&mut self, parent: Option<usize>) -> usize {
        self.parents.push((
            parent,
            parent.map_or(0, |parent| self.parents[parent].1 + 1),
        ));
        self.tree.nodes.push(PointerUse::default());
        self.parents.len() - 1
    }

    fn loaded(&mut self, through: usize, offset: Option<i64>) -> usize {
        let is_deepest = self.parents[through].1 == DEEPEST;
        let offset = offset.filter(|_| !is_deepest);
        if let Some(&(_, node)) = self.tree.nodes[through]
            .loads
            .iter()
            .find(|(at, _)| *at == offset)
        {
            return node;
        }
        let node = if is_deepest {
            through
        } else {
            self.node(Some(through))
        };
        self.tree.nodes[through].loads.push((offset, node));
        node
    }

    fn variable(&mut self, name: &str) -> usize {
        if let Some(&(_, node)) = self.tree.variables.iter().find(|(other, _)| other == name) {
            return node;
        }
        let node = self.node(None);
        self.tree.variables.push((name.into(), node));
        node
    }

    /// These values decide something, and so does all that led to them.
    fn need(&mut self, values: &Nodes) {
        for &value in values.iter() {
            let mut holder = self.parents[value].0;
            self.tree.nodes[value].is_needed |= self.parents[value].1 == DEEPEST;
            while let Some(node) = holder {
                (self.tree.nodes[node].is_needed, holder) = (true, self.parents[node].0);
            }
        }
    }

    fn write_through(&mut self, pointers: &Nodes) {
        self.need(pointers);
        pointers
            .iter()
            .for_each(|&node| self.tree.nodes[node].is_written = true);
    }

    fn give_up_on(&mut self, mut node: usize) {
        for _ in 0..=DEEPEST {
            self.write_through(&Rc::new([node].into()));
            node = self.loaded(node, None);
        }
    }

    /// What the places that it writes then hold.
    fn effect(
        &mut self,
        site: usize,
        instruction: &Instruction,
        registers: &Registers,
    ) -> Vec<(Key, Held)> {
        let operands = Vec::from_iter(
            instruction
                .decoded_operands()
                .into_iter()
                .map(|operand| operand.unwrap_or(Operand::OFF)),
        );
        if let Some(access) = instruction.access() {
            return self.access(instruction, access, &operands, registers);
        }
        let (traits, is_scalar) = (instruction.traits(), instruction.mnemonic.starts_with("s_"));
        let mut read = Vec::from_iter(instruction.reads().map(|register| (register.into(), None)));
        let mut written =
            Vec::from_iter(instruction.writes().map(|register| (register.into(), None)));
        read.extend(
            (traits.reads_scc || instruction.is_any(&["s_cbranch_scc"])).then_some((SCC, None)),
        );
        read.extend(
            instruction
                .is_any(&["s_cbranch_vcc"])
                .then_some((VCC, None)),
        );
        let lane = match operands.get(2).map(|operand| operand.place) {
            Some(Place::Constant(lane)) => Some(lane),
            _ => None,
        };
        if instruction.is_any(&["v_writelane"]) && lane.is_some() {
            let held = keys(&operands[1..2]).find_map(|key| registers.get(&key).cloned());
            return Vec::from_iter(
                keys(&operands[..1])
                    .map(|(register, _)| ((register, lane), held.clone().unwrap_or_default())),
            );
        } else if instruction.is_any(&["v_readlane"]) {
            read.extend(keys(&operands[1..2]).map(|(register, _)| (register, lane)));
        }
        let is_indexed = instruction.indexes() != (false, false)
            || registers.contains_key(&INDEXING) && instruction.is_copy();
        if instruction.is_call() || is_indexed {
            let window = |first: usize| (first..first + WINDOW).map(|register| (register, None));
            let firsts = Vec::from_iter(read.iter().chain(&written).map(|&(register, _)| register));
            let firsts = if is_indexed {
                firsts
            } else {
                vec![FIRST_VECTOR]
            };
            written = Vec::from_iter(firsts.into_iter().flat_map(window));
            read.extend(
                written
                    .iter()
                    .copied()
                    .chain((!is_indexed).then_some(SCRATCH)),
            );
        }
        let mut held = Held::vague(sources(registers, read.iter().copied()));
        if instruction.is_call() || matches!(instruction.work(), Work::Memory | Work::ScalarMemory)
        {
            held.from.iter().for_each(|&node| self.give_up_on(node));
        }
        if instruction.flow == Flow::Branch
            || instruction.mask_change().is_some()
            || traits.sets_exec
            || written.contains(&(EXEC, None))
        {
            self.need(&held.from);
            // What is saved of a mask, or restored, would tie all later code to this branch.
            held = Held::default();
        }
        let added = match operands.get(2).map(|operand| operand.place) {
            Some(Place::Constant(added)) if instruction.is_any(&["s_add_u32", "s_add_co_u32"]) => {
                Some(added as i32 as i64)
            }
            _ => (instruction.is_copy() && !is_indexed).then_some(0),
        };
        let exact = operands
            .get(1)
            .and_then(|source| registers.get(&(source.registers().start, None))?.exact);
        held.exact = exact
            .zip(added)
            .map(|((node, offset), added)| (node, offset + added));
        if let Some((name, offset)) = self.program.variable_at(site) {
            let mut node = self.variable(name);
            if instruction.arguments.contains("@got") {
                let entry = self.variable(&format!("{name}@got"));
                (self.tree.nodes[entry].loads, node) = (vec![(Some(0), node)], entry);
            }
            held = Held::pointer(node, offset);
        }
        // Only the first of the results can be the lower half of a pointer.
        let mut effects = Vec::from_iter(written.iter().enumerate().map(|(at, &key)| {
            (
                key,
                if at == 0 {
                    held.clone()
                } else {
                    Held::vague(held.from.clone())
                },
            )
        }));
        // Compilers use a wide sum for its lower half alone, with anything in the upper half of its last term.
        if let (Growth::Product, [_, _, _, _, term @ Operand { words: 2, .. }], [(_, lower), ..]) =
            (traits.growth, &operands[..], &mut effects[..])
        {
            let factors = keys(&operands[2..4]).chain([(term.registers().start, None)]);
            lower.from = sources(registers, factors);
        }
        if is_scalar && traits.writes_scc && instruction.work() == Work::Scalar {
            // A few scalar instructions leave it alone, so only these are trusted to replace it.
            let kept = registers.get(&(SCC, None)).filter(|_| {
                !instruction.is_any(&[
                    "s_cmp", "s_bitcmp", "s_add", "s_sub", "s_and", "s_or", "s_xor",
                ])
            });
            effects.push((
                (SCC, None),
                Held::vague(union(
                    kept.map(|old| &old.from).into_iter().chain([&held.from]),
                )),
            ));
        }
        if let Some(mode) = instruction.index_mode() {
            effects.push((
                INDEXING,
                if mode.is_empty() {
                    Held::default()
                } else {
                    Held::pointer(0, 0)
                },
            ));
        }
        effects
    }

    fn access(
        &mut self,
        instruction: &Instruction,
        access: Access,
        operands: &[Operand],
        registers: &Registers,
    ) -> Vec<(Key, Held)> {
        let parts = Parts::of(access, operands);
        let address = sources(registers, keys(parts.address).chain(keys(parts.base)));
        let stored = sources(registers, keys(parts.data));
        let local: &[Key] = match access.unit {
            Unit::Lds => &[LDS],
            Unit::Scratch | Unit::Buffer => &[SCRATCH],
            Unit::Flat => &[LDS, SCRATCH],
            Unit::Scalar | Unit::Global => &[],
        };
        let is_global = !matches!(access.unit, Unit::Lds | Unit::Scratch);
        let add_to =
            |key: Key, more: &Nodes| (key, Held::vague(union([&sources(registers, [key]), more])));
        self.need(&address);
        let mut effects = Vec::new();
        if access.direction != Direction::Load {
            effects.extend(local.iter().map(|&key| add_to(key, &stored)));
            if is_global {
                self.write_through(&address);
                // A pointer that is stored may be written through by whoever loads it.
                let escaping = stored.iter().filter(|_| !address.is_empty());
                escaping.for_each(|&node| self.tree.nodes[node].is_written = true);
            }
        }
        let constant = |operand: &Operand| match operand.place {
            Place::Constant(offset)
                if access.unit == Unit::Scalar && instruction.modifier("offset").is_none() =>
            {
                Some(offset as i64)
            }
            _ => None,
        };
        let pointer = keys(parts.address)
            .next()
            .and_then(|key| registers.get(&key)?.exact);
        let exact = pointer.zip(parts.base.first().and_then(constant));
        let anywhere = Rc::new(
            address
                .iter()
                .filter(|_| is_global && exact.is_none() && access.direction != Direction::Store)
                .map(|&node| self.loaded(node, None))
                .collect(),
        );
        let anywhere = union([&anywhere, &sources(registers, local.iter().copied())]);
        effects.extend(access.to_lds.then(|| add_to(LDS, &anywhere)));
        for (key, word) in keys(parts.result).zip(0..) {
            effects.push(match exact {
                Some(((node, offset), more)) => (
                    key,
                    Held::pointer(self.loaded(node, Some((offset + more + 4 * word) & !7)), 0),
                ),
                None if access.half.is_some() => add_to(key, &anywhere),
                None => (key, Held::vague(anywhere.clone())),
            });
        }
        effects
    }
}
