//! Which functions call which, and how long each is.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::Graph;
use super::instruction::Function;
use super::operand::{FIRST_AGPR, FIRST_VGPR};

#[derive(Default)]
pub struct CallGraph(BTreeMap<String, Node>);

struct Node {
    instructions: usize,
    weight: f64,
    /// The VGPRs up to the last that it writes. Counted only if it is called.
    vgprs: u32,
    /// The symbols whose address it takes, which include every function that it calls directly.
    callees: BTreeSet<String>,
}

impl CallGraph {
    pub fn of(functions: &[Function]) -> CallGraph {
        let node = |function: &Function| {
            let symbols = function
                .instructions
                .iter()
                .filter_map(|instruction| instruction.symbol());
            let node = Node {
                instructions: function.instructions.len(),
                weight: Graph::of(function).weight(),
                vgprs: 0,
                callees: symbols.map(str::to_owned).collect(),
            };
            (function.name.to_owned(), node)
        };
        let mut graph = CallGraph(functions.iter().map(node).collect());
        let called = BTreeSet::from_iter(graph.callees().cloned());
        for function in functions
            .iter()
            .filter(|callee| called.contains(callee.name))
        {
            let written = function.instructions.iter().flat_map(|step| step.writes());
            let last = written
                .filter(|at| (FIRST_VGPR..FIRST_AGPR).contains(at))
                .max();
            if let Some((node, last)) = graph.0.get_mut(function.name).zip(last) {
                node.vgprs = u32::from(last - FIRST_VGPR) + 1;
            }
        }
        graph
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn callees(&self) -> impl Iterator<Item = &String> {
        self.0.values().flat_map(|node| &node.callees)
    }

    /// The functions defined here that one of them names.
    pub fn callees_of(&self, function: &str) -> impl Iterator<Item = &str> {
        let named = self
            .0
            .get(function)
            .into_iter()
            .flat_map(|node| &node.callees);
        named
            .map(String::as_str)
            .filter(|name| self.0.contains_key(*name))
    }

    /// A function, then all that it calls and that are defined here.
    pub fn reachable(&self, function: &str) -> Vec<&str> {
        let (mut reached, mut pending) = (Vec::new(), vec![function]);
        while let Some(next) = pending.pop() {
            if let Some((name, node)) = self.0.get_key_value(next)
                && !reached.contains(&name.as_str())
            {
                reached.push(name.as_str());
                pending.extend(node.callees.iter().map(String::as_str));
            }
        }
        reached
    }

    /// The fewest VGPRs that a kernel can have, because of the functions that it calls.
    pub fn callee_vgprs(&self, kernel: &str) -> u32 {
        let callees = self.reachable(kernel).into_iter().skip(1);
        callees.map(|name| self.0[name].vgprs).max().unwrap_or(0)
    }

    /// The loop-weighted instructions of a function and of all that it calls.
    pub fn weight(&self, function: &str) -> f64 {
        let reached = self.reachable(function).into_iter();
        reached.map(|name| self.0[name].weight).sum()
    }

    /// The instructions of a function and of all that it calls.
    pub fn instructions(&self, function: &str) -> usize {
        let reached = self.reachable(function).into_iter();
        reached.map(|name| self.0[name].instructions).sum()
    }
}
