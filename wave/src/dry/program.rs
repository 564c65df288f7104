//! The code that a dry run follows: a kernel and its callees, each instruction made executable when first reached.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use isa::graph::Graph;
use isa::listing::OWN_OFFSET;
use isa::operand::{Operand, number};
use isa::{Function, Instruction};

use super::guards;
use crate::executable::{Condition, Executable, Semantics};
use crate::state::Wave;

/// Every `s_getpc` gives this, so a relocation is the low half of its symbol's address.
pub const CODE: u64 = 0x7c00 << 32;
/// Set in the address of a symbol's entry in the global offset table.
pub const IN_TABLE: u64 = 1 << 31;
const VARIABLES: u64 = 1 << 30;
const INSTRUCTION_BYTES: u64 = 8;

pub struct Site<'a> {
    pub instruction: &'a Instruction<'a>,
    /// The site that it may jump to.
    pub branch: Option<usize>,
    /// The innermost loop around it.
    pub within: Option<usize>,
    pub(super) is_barrier: bool,
    /// See [`guards::work_ahead`].
    pub(super) work_ahead: f64,
    /// Two for a dual-issue pair.
    steps: OnceCell<Box<[Step]>>,
}

pub struct Loop {
    /// The site at which each turn starts.
    pub header: usize,
    pub within: Option<usize>,
    /// Its sites, without those of the loops in it.
    pub sites: Vec<usize>,
}

/// It starts at its first site.
pub struct Program<'a> {
    pub sites: Vec<Site<'a>>,
    pub loops: Vec<Loop>,
    /// With their first sites.
    pub functions: Vec<(&'a Function<'a>, usize)>,
    /// The other symbols that it names, in order. They share the room for variables equally.
    variables: Vec<&'a str>,
    /// Registers that earlier runs have cleared. They are slow to allocate.
    pub(super) spare_waves: RefCell<Vec<Wave>>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every step is known")]
pub(super) enum Step {
    Known(Executable),
    /// The tables lack it.
    Unknown {
        results: Vec<Operand>,
        sources: Vec<Operand>,
    },
}

impl<'a> Program<'a> {
    /// A kernel, and those of `all` that it can reach.
    pub fn new(kernel: &'a Function<'a>, all: &HashMap<&str, &'a Function<'a>>) -> Program<'a> {
        let mut program = Program {
            sites: Vec::new(),
            loops: Vec::new(),
            functions: Vec::new(),
            variables: Vec::new(),
            spare_waves: RefCell::default(),
        };
        program.add(kernel);
        let mut next = 0;
        while let Some(site) = program.sites.get(next) {
            let callee = site.instruction.symbol().and_then(|name| all.get(name));
            if let Some(callee) = callee.filter(|callee| program.start_of(callee.name).is_none()) {
                program.add(callee);
            }
            next += 1;
        }
        let named = BTreeSet::from_iter(
            program
                .sites
                .iter()
                .filter_map(|site| site.instruction.symbol()),
        );
        program.variables = named
            .into_iter()
            .filter(|name| program.start_of(name).is_none())
            .collect();
        program
    }

    fn add(&mut self, function: &'a Function<'a>) {
        let (graph, first) = (Graph::of(function), self.sites.len());
        self.functions.push((function, first));
        let (mut numbers, ahead) = (HashMap::new(), guards::work_ahead(function, &graph));
        for block in &graph.blocks {
            let within = block.loops.iter().fold(None, |within, &header| {
                Some(*numbers.entry(header).or_insert_with(|| {
                    let header = first + graph.blocks[header].instructions.start;
                    self.loops.push(Loop {
                        header,
                        within,
                        sites: Vec::new(),
                    });
                    self.loops.len() - 1
                }))
            });
            for at in block.instructions.clone() {
                let instruction = &function.instructions[at];
                self.sites.push(Site {
                    instruction,
                    branch: instruction.branch.map(|target| first + target as usize),
                    within,
                    is_barrier: instruction.is_barrier(),
                    work_ahead: ahead[at],
                    steps: OnceCell::new(),
                });
                if let Some(id) = within {
                    self.loops[id].sites.push(first + at);
                }
            }
        }
    }

    pub(super) fn condition(&self, site: usize) -> Option<Condition> {
        match self.steps(site) {
            [
                Step::Known(Executable {
                    semantics: Semantics::Branch(condition),
                    ..
                }),
            ] => Some(*condition),
            _ => None,
        }
    }

    fn start_of(&self, name: &str) -> Option<usize> {
        let mut functions = self.functions.iter();
        functions.find_map(|&(function, start)| (function.name == name).then_some(start))
    }

    /// The loops around a site, the innermost first.
    pub fn loops_around(&self, site: usize) -> impl Iterator<Item = usize> {
        let innermost = self.sites.get(site).and_then(|site| site.within);
        std::iter::successors(innermost, |&inner| self.loops[inner].within)
    }

    pub(super) fn is_inside(&self, site: usize, id: usize) -> bool {
        self.loops_around(site).any(|around| around == id)
    }

    pub(super) fn address_of(site: usize) -> u64 {
        CODE + site as u64 * INSTRUCTION_BYTES
    }

    pub(super) fn site_at(address: u64) -> usize {
        (u64::from(address as u32) / INSTRUCTION_BYTES) as usize
    }

    /// The symbol at an address that is in none of the functions.
    pub(super) fn symbol_at(&self, address: u64) -> Option<&'a str> {
        let mut names = self
            .sites
            .iter()
            .filter_map(|site| site.instruction.symbol());
        names.find(|name| self.symbol(name) as u32 == address as u32)
    }

    pub(super) fn steps(&self, site: usize) -> &[Step] {
        let Site {
            instruction, steps, ..
        } = &self.sites[site];
        steps.get_or_init(|| {
            instruction
                .halves()
                .map(|half| self.step(site, &half))
                .collect()
        })
    }

    fn step(&self, site: usize, instruction: &Instruction) -> Step {
        if let Ok(executable) = Executable::of(instruction, |word| Some(self.resolve(site, word))) {
            return Step::Known(executable);
        }
        let operands = instruction.decoded_operands().into_iter();
        let mut results = Vec::from_iter(operands.map(|operand| operand.unwrap_or(Operand::OFF)));
        let sources = results.split_off(instruction.written_operands().min(results.len()));
        Step::Unknown { results, sources }
    }

    /// A relocation such as `table@gotpcrel32@lo+4`. A label is left to the site's `branch`.
    fn resolve(&self, site: usize, word: &str) -> u64 {
        match word.split_once('@') {
            Some((_, kind)) if kind.contains("@hi") => 0,
            Some((name, kind)) if kind.starts_with("got") => self.symbol(name) | IN_TABLE,
            Some((name, _)) => self
                .symbol(name)
                .wrapping_add_signed(self.variable_at(site).map_or(0, |(_, offset)| offset)),
            None => self.start_of(word).map_or(0, Program::address_of),
        }
    }

    fn symbol(&self, name: &str) -> u64 {
        let name = name.trim_matches('"');
        match self.start_of(name) {
            Some(site) => site as u64 * INSTRUCTION_BYTES,
            None => {
                VARIABLES
                    + self.variables.binary_search(&name).unwrap_or(0) as u64
                        * self.room_for_variable()
            }
        }
    }

    fn room_for_variable(&self) -> u64 {
        VARIABLES / self.variables.len().next_power_of_two() as u64
    }

    /// Its address, if the code names it and there is room for so many bytes.
    pub fn variable(&self, name: &str, bytes: u64) -> Option<u64> {
        (self.variables.contains(&name) && bytes <= self.room_for_variable())
            .then(|| CODE | self.symbol(name))
    }

    /// The variable whose address the instruction at a site starts to make, and how far into it that points.
    pub(super) fn variable_at(&self, site: usize) -> Option<(&'a str, i64)> {
        let instruction = self.sites[site].instruction;
        let name = instruction
            .symbol()
            .filter(|name| self.variables.binary_search(name).is_ok())?;
        let (_, kind) = instruction
            .arguments
            .split_once('@')
            .filter(|(_, kind)| !kind.contains("@hi"))?;
        let addend = kind
            .find(['+', '-'])
            .and_then(|at| number(kind[at..].trim_start_matches('+')));
        // The addend also makes up for the words between the program counter and the literal.
        let mut before = self.sites[..site].iter().rev().take(4);
        let between = before.position(|site| site.instruction.is_any(&["s_getpc", "s_get_pc"]));
        let own = between
            .filter(|_| !kind.contains(OWN_OFFSET))
            .map_or(0, |between| 4 + 4 * between as i64);
        Some((name, addend.map_or(0, |addend| addend - own)))
    }
}
