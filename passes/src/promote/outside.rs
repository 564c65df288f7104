//! The side of a copy that stays in memory.

use super::offset::Term;
use super::pack;
use crate::llvm::{Builder, Type, Value};

/// The widest load or store.
const CHUNK_BYTES: i64 = 16;

pub struct Outside {
    pointer: Value,
    align: u32,
    bytes: i64,
}

impl Outside {
    pub fn new(build: &Builder, copy: Value, operand: u32, done: Option<Term>, bytes: i64) -> Self {
        let (mut pointer, mut align) = (copy.operand(operand), copy.argument_alignment(operand));
        if let Some(Term { value, scale, .. }) = done {
            let moved = build.multiply(value, build.i32(scale.into()));
            pointer = build.offset(pointer, moved, true);
            align = align.min(scale as u32);
        }
        Self {
            pointer,
            align,
            bytes,
        }
    }

    /// Each chunk's pointer, alignment and size.
    fn chunks(&self, build: &Builder) -> impl Iterator<Item = (Value, u32, u32)> {
        let whole = self.bytes / 4 * 4;
        let starts = (0..whole).step_by(CHUNK_BYTES as usize);
        let chunks = starts.map(move |start| (start, CHUNK_BYTES.min(whole - start)));
        let tail = (whole < self.bytes).then_some((whole, self.bytes - whole));
        chunks.chain(tail).map(move |(start, bytes)| {
            let align = self.align.min(1 << start.trailing_zeros().min(30));
            let pointer = build.offset(self.pointer, build.i32(start), true);
            (pointer, align, bytes as u32)
        })
    }

    pub fn load(&self, build: &Builder, word: Type) -> Vec<Value> {
        let function = build.function;
        let words = self.chunks(build).flat_map(|(pointer, align, bytes)| {
            // Byte by byte, so that poison padding cannot spread. The freeze costs no instruction.
            let chunk = build.freeze(build.load(function.integer(8).vector(bytes), pointer, align));
            pack::to_words(build, chunk, word)
        });
        words.collect()
    }

    pub fn store(&self, build: &Builder, mut data: &[Value]) {
        let (function, word) = (build.function, data[0].ty());
        for (pointer, align, bytes) in self.chunks(build) {
            let count = bytes.div_ceil(function.store_size(word) as u32);
            let (chunk, rest) = data.split_at(count as usize);
            let ty = match (bytes, count) {
                (..4, _) => function.integer(8 * bytes),
                (_, 1) => word,
                _ => word.vector(count),
            };
            build.store(pack::from_words(build, chunk, ty), pointer, align);
            data = rest;
        }
    }
}
