//! Graphs, and the capture of streams into them. A graph's nodes run in the order in which they were added.

use rustc_hash::FxHashMap;

use crate::foreign::Address;
use crate::state::{Handle, Work};

#[derive(Clone)]
pub struct Node {
    pub handle: Handle,
    pub work: Work,
}

#[derive(Default)]
pub struct Graphs {
    /// An instantiated graph is a copy, under its own handle.
    pub all: FxHashMap<Handle, Vec<Node>>,
    /// The graph of each node whose handle the program has.
    pub owners: FxHashMap<Handle, Handle>,
    /// For a kernel's node, the list of its arguments that the program was given.
    pub lent: FxHashMap<Handle, Vec<Address>>,
    /// For each stream and event that takes part in a capture, the graph that is being made.
    captures: FxHashMap<Handle, Handle>,
}

impl Graphs {
    pub fn begin_capture(&mut self, stream: Handle, graph: Handle) {
        self.all.insert(graph, Vec::new());
        self.captures.insert(stream, graph);
    }

    pub fn capture_of(&self, stream: Handle) -> Option<Handle> {
        self.captures.get(&stream).copied()
    }

    pub fn is_capturing(&self, stream: Handle) -> bool {
        self.captures.contains_key(&stream)
    }

    /// An event joins the capture of the stream that records it, and a stream that of the event that it waits for.
    pub fn join(&mut self, joining: Handle, to: Handle) {
        self.captures
            .extend(self.capture_of(to).map(|graph| (joining, graph)));
    }

    pub fn capture(&mut self, stream: Handle, handle: Handle, work: Work) {
        let nodes = self.all.entry(self.captures[&stream]).or_default();
        nodes.push(Node { handle, work });
    }

    pub fn end_capture(&mut self, stream: Handle) -> Option<Handle> {
        let graph = self.capture_of(stream)?;
        self.captures.retain(|_, other| *other != graph);
        Some(graph)
    }

    pub fn copy(&mut self, to: Handle, from: Handle) {
        self.all
            .insert(to, self.all.get(&from).cloned().unwrap_or_default());
    }

    pub fn remove(&mut self, graph: Handle) {
        for node in self.all.remove(&graph).unwrap_or_default() {
            if self.owners.get(&node.handle) == Some(&graph) {
                self.owners.remove(&node.handle);
                self.lent.remove(&node.handle);
            }
        }
    }

    pub fn work(&self, graph: Handle) -> Work {
        let nodes = self.all.get(&graph).into_iter().flatten();
        Work::Graph(nodes.map(|node| node.work.clone()).collect())
    }

    pub fn node(&mut self, graph: Handle, node: Handle) -> Option<&mut Work> {
        let found = self
            .all
            .get_mut(&graph)?
            .iter_mut()
            .find(|other| other.handle == node);
        found.map(|node| &mut node.work)
    }
}
