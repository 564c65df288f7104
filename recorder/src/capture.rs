//! Turns a call into a launch that has no address, and follows its pointers to the data that its time depends on.

use std::sync::LazyLock;

use amdgpu::recorder::{Buffer, Data, Launch, MOST_BUFFERS, Piece, Pointer, PointerUse};

use crate::code::Code;
use crate::foreign::{self, Address};
use crate::memory::Memory;
use crate::state::Call;

static UPPER_HALVES: LazyLock<[u32; 4]> = LazyLock::new(foreign::upper_halves);

struct Capture<'a> {
    memory: &'a mut Memory,
    nodes: &'a [PointerUse],
    /// Each with its start.
    buffers: Vec<(Address, Buffer)>,
    /// Each pointer, with a node that says what the kernel may do with it.
    uses: Vec<(Address, usize)>,
    pointers: Vec<Address>,
}

/// What the kernel may write is unknown from then on.
pub fn launch(call: &Call, code: &Code, memory: &mut Memory) -> Launch {
    let tree = &call.kernel.pointers;
    memory.begin_launch();
    let mut capture = Capture {
        memory,
        nodes: &tree.nodes,
        buffers: Vec::new(),
        uses: Vec::new(),
        pointers: Vec::new(),
    };
    let arguments = call.kernel.arguments.iter();
    let arguments = Vec::from_iter(
        arguments.map(|own| capture.pieces(&call.arguments[own.offset..][..own.size], own.offset)),
    );
    let mut variables = Vec::new();
    for (name, node) in &tree.variables {
        if let Some(&address) = code
            .variables
            .get(&call.module)
            .and_then(|all| all.get(name))
            && let Some(pointer) = capture.pointer(address)
        {
            variables.push((name.clone(), pointer.buffer));
            capture.uses.push((address, *node));
        }
    }
    capture.follow();
    Launch {
        kernel: call.kernel.number,
        grid: call.grid,
        block: call.block,
        dynamic_lds_bytes: call.dynamic_lds_bytes,
        arguments,
        buffers: capture
            .buffers
            .into_iter()
            .map(|(_, buffer)| buffer)
            .collect(),
        variables,
    }
}

impl Capture<'_> {
    fn pointer(&mut self, address: Address) -> Option<Pointer> {
        let (start, allocation) = self.memory.find(address)?;
        let buffer = self
            .buffers
            .iter()
            .position(|(other, _)| *other == start)
            .unwrap_or(self.buffers.len());
        if buffer == self.buffers.len() {
            self.buffers.push((
                start,
                Buffer {
                    bytes: allocation.bytes as u64,
                    data: Vec::new(),
                },
            ));
        }
        self.pointers.push(address);
        Some(Pointer {
            buffer,
            offset: (address - start) as u64,
        })
    }

    /// An address lies so far on from a pointer of that node.
    fn reach(&mut self, address: Address, node: usize, offset: i64) {
        for &(at, loaded) in &self.nodes[node].loads {
            if at.is_none_or(|at| at == offset) && !self.uses.contains(&(address, loaded)) {
                self.uses.push((address, loaded));
            }
        }
    }

    fn pieces(&mut self, bytes: &[u8], offset: usize) -> Vec<Piece> {
        let (mut pieces, mut at) = (Vec::new(), 0);
        while at < bytes.len() {
            let word = bytes[at..]
                .first_chunk()
                .filter(|_| (offset + at).is_multiple_of(8))
                .map(|word| u64::from_le_bytes(*word));
            // Padding often holds half of an old address.
            let is_stale = |half: &[u8; 4]| {
                at % 8 == 4 && *half != [0; 4] && UPPER_HALVES.contains(&u32::from_le_bytes(*half))
            };
            let piece = if let Some(pointer) = word.and_then(|word| self.pointer(word as Address)) {
                self.reach(word.unwrap_or(0) as Address, 0, (offset + at) as i64);
                Piece::Pointer(pointer)
            } else if word.is_some_and(foreign::is_on_host) {
                Piece::Unknown(8)
            } else if bytes.len() > 8 && bytes[at..].first_chunk().is_some_and(is_stale) {
                Piece::Unknown(4)
            } else {
                Piece::Bytes(bytes[at..bytes.len().min(at + 4)].into())
            };
            at += piece.size();
            pieces.push(piece);
        }
        pieces
    }

    fn follow(&mut self) {
        let is_written = |capture: &Self, address| {
            capture
                .uses
                .iter()
                .any(|&(other, node)| other == address && capture.nodes[node].is_written)
        };
        for address in self.pointers.clone() {
            if !is_written(self, address) {
                self.memory.note_reader(address);
            }
        }
        let (most, mut next) = (self.buffers.len().max(MOST_BUFFERS), 0);
        while let Some(&(address, node)) = self.uses.get(next) {
            if self.nodes[node].is_needed {
                self.add_data(address, node);
            }
            next += 1;
        }
        for &(address, _) in self
            .uses
            .iter()
            .filter(|&&(_, node)| self.nodes[node].is_written)
        {
            self.memory.note_writer(address);
        }
        // Data that leads further than that was left out.
        self.buffers.truncate(most);
    }

    fn add_data(&mut self, address: Address, node: usize) {
        let Some(Pointer { buffer, offset }) = self.pointer(address) else {
            return;
        };
        for (start, content) in self.memory.data_at(address) {
            let mut pointers = Vec::new();
            for &(at, target) in &content.pointers {
                self.reach(target, node, (start + at).wrapping_sub(address) as i64);
                pointers.extend(self.pointer(target).map(|pointer| (at as u64, pointer)));
            }
            let is_whole =
                pointers.len() == content.pointers.len() && self.buffers.len() <= MOST_BUFFERS;
            let data = Data {
                offset: (start - (address - offset as usize)) as u64,
                content: content.hash,
                pointers,
            };
            let all = &mut self.buffers[buffer].1.data;
            if let (Err(place), true) = (
                all.binary_search_by_key(&data.offset, |other| other.offset),
                is_whole,
            ) {
                all.insert(place, data);
            }
        }
    }
}
