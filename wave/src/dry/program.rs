//! The code that a dry run follows: a kernel and its callees, each instruction decoded when first reached.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::decode::{Instruction, Semantics, decode};
use crate::operand::{Operand, Place};

/// Every `s_getpc` gives this, so a relocation is the low half of its symbol's address.
pub const CODE: u64 = 0x7c00 << 32;
/// Set in the address of a symbol's entry in the global offset table.
pub const IN_TABLE: u64 = 1 << 31;
const VARIABLES: u64 = 1 << 30;
const INSTRUCTION_BYTES: u64 = 8;

pub struct Line<'a> {
    /// The mnemonic and its arguments, twice for a dual-issue pair.
    pub halves: [Option<(&'a str, &'a str)>; 2],
    /// The line that it may jump to.
    pub branch: Option<usize>,
    /// The innermost loop around it.
    pub within: Option<usize>,
}

pub struct Loop {
    /// The line at which each turn starts.
    pub header: usize,
    pub within: Option<usize>,
}

/// It starts at its first line.
pub struct Program<'a> {
    pub lines: Vec<Line<'a>>,
    pub loops: Vec<Loop>,
    /// With their first lines.
    pub functions: Vec<(&'a str, usize)>,
    /// How many operands an instruction writes, for those that the tables lack.
    results: fn(&str, &str) -> usize,
    steps: Vec<OnceCell<Box<[Step]>>>,
}

pub(super) enum Step {
    Known {
        instruction: Instruction,
        /// Whether it adds or subtracts 1 with a carry, which can end a loop.
        counts: bool,
        widens: bool,
    },
    Unknown {
        results: Vec<Operand>,
        sources: Vec<Operand>,
    },
}

impl<'a> Program<'a> {
    pub fn new(
        lines: Vec<Line<'a>>,
        loops: Vec<Loop>,
        functions: Vec<(&'a str, usize)>,
        results: fn(&str, &str) -> usize,
    ) -> Program<'a> {
        let steps = Vec::from_iter(lines.iter().map(|_| OnceCell::new()));
        Program {
            lines,
            loops,
            functions,
            results,
            steps,
        }
    }

    /// The loops around a line, the innermost first.
    pub fn loops_around(&self, line: usize) -> impl Iterator<Item = usize> {
        let innermost = self.lines.get(line).and_then(|line| line.within);
        std::iter::successors(innermost, |&inner| self.loops[inner].within)
    }

    pub(super) fn address_of(line: usize) -> u64 {
        CODE + line as u64 * INSTRUCTION_BYTES
    }

    pub(super) fn line_at(address: u64) -> usize {
        (u64::from(address as u32) / INSTRUCTION_BYTES) as usize
    }

    /// The symbol at an address that is in none of the functions.
    pub(super) fn symbol_at(&self, address: u64) -> Option<&'a str> {
        let texts = self.lines.iter().flat_map(|line| line.halves[0]);
        let mut names =
            texts.filter_map(|(_, arguments)| arguments.split_once('@')?.0.rsplit(' ').next());
        names.find(|name| self.symbol(name) as u32 == address as u32)
    }

    pub(super) fn steps(&self, line: usize) -> &[Step] {
        let halves = self.lines[line].halves.iter().flatten();
        self.steps[line].get_or_init(|| {
            halves
                .map(|&(mnemonic, arguments)| self.step(mnemonic, arguments))
                .collect()
        })
    }

    fn step(&self, mnemonic: &str, arguments: &str) -> Step {
        if let Ok(instruction) = decode(mnemonic, arguments, |word| self.resolve(word)) {
            let carries =
                matches!(instruction.semantics, Semantics::Scalar(_)) || mnemonic.contains("_co_");
            let is_sum = mnemonic.contains("_u32")
                && (mnemonic.contains("_add_") || mnemonic.contains("_sub"));
            let is_one = |each: &Operand| matches!(each.place, Place::Constant(1 | u64::MAX));
            return Step::Known {
                counts: carries && is_sum && instruction.operands.iter().any(is_one),
                widens: mnemonic.starts_with("v_cvt_f64_f32"),
                instruction,
            };
        }
        let words = arguments
            .split(',')
            .filter_map(|each| each.split_whitespace().next());
        let mut results = Vec::from_iter(
            words.map(|word| Operand::parse(word, 32, false).unwrap_or(Operand::OFF)),
        );
        let sources = results.split_off((self.results)(mnemonic, arguments).min(results.len()));
        Step::Unknown { results, sources }
    }

    /// A relocation such as `table@gotpcrel32@lo+4`. A label is left to the line's `branch`.
    fn resolve(&self, word: &str) -> Option<u64> {
        Some(match word.split_once('@') {
            Some((_, kind)) if kind.contains("@hi") => 0,
            Some((name, kind)) if kind.starts_with("got") => self.symbol(name) | IN_TABLE,
            Some((name, _)) => self.symbol(name),
            None => 0,
        })
    }

    fn symbol(&self, name: &str) -> u64 {
        let name = name.trim_matches('"');
        match self.functions.iter().find(|function| function.0 == name) {
            Some(&(_, line)) => line as u64 * INSTRUCTION_BYTES,
            None => VARIABLES | FxBuildHasher.hash_one(name) >> 50 << 16,
        }
    }
}
