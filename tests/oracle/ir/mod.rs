//! The part of LLVM IR that generated programs and their optimised forms use.

mod constants;
mod parse;
mod tokens;
mod types;
mod value;

use std::collections::HashMap;

pub use types::{Float, Type};
pub use value::{Lane, Value, mask, regroup, signed};

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const LDS: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const PRIVATE: u32 = 5;

/// A module's definitions as text, by name. Each is parsed when a program needs it.
pub struct Module<'a> {
    functions: HashMap<&'a str, &'a str>,
    globals: HashMap<&'a str, &'a str>,
}

pub struct Global<'a> {
    pub space: u32,
    pub writable: bool,
    pub align: u64,
    pub initial: Operand<'a>,
}

/// Parameters take the first slots, and the entry block is the first block.
pub struct Function<'a> {
    pub slots: usize,
    pub blocks: Vec<Vec<Instruction<'a>>>,
}

pub struct Instruction<'a> {
    pub text: &'a str,
    pub slot: Option<usize>,
    pub operation: Operation<'a>,
}

/// An instruction's right-hand side, or a constant expression.
#[derive(Default)]
pub struct Operation<'a> {
    pub opcode: &'a str,
    /// Flags, a predicate, an atomic operation: the words that follow the opcode.
    pub words: Vec<&'a str>,
    /// The type that is loaded, allocated, indexed, cast to or returned by a call.
    pub ty: Type,
    pub operands: Vec<Operand<'a>>,
    pub blocks: Vec<usize>,
    /// The indices of `extractvalue` and `insertvalue`.
    pub path: Vec<u64>,
    pub callee: &'a str,
    pub align: u64,
}

pub struct Operand<'a> {
    pub ty: Type,
    /// The `align` attribute of a call's argument.
    pub align: u64,
    pub source: Source<'a>,
}

pub enum Source<'a> {
    Slot(usize),
    Global(&'a str),
    Literal(Value),
    Aggregate(Vec<Operand<'a>>),
    Expression(Box<Operation<'a>>),
}

impl Operation<'_> {
    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }
}
