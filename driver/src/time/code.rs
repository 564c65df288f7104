//! A kernel and all that it calls, laid out for a dry run.

use std::cell::OnceCell;
use std::collections::HashMap;

use wave::dry::{Line, Loop, Program};

use crate::isa::blame::Blame;
use crate::isa::graph::Graph;
use crate::isa::instruction::{Function, Instruction};
use crate::isa::lines::Lines;
use crate::isa::work::Work;
use crate::model::Location;

/// A site is an index into its instructions.
pub struct Code<'a> {
    pub program: Program<'a>,
    pub instructions: Vec<&'a Instruction<'a>>,
    functions: Vec<&'a Function<'a>>,
    lines: &'a Lines,
    work: Vec<OnceCell<Work>>,
    /// Each place, with the site from which it holds.
    places: OnceCell<Vec<(usize, Option<Location>)>>,
}

/// A function, then those of `all` that it can reach.
pub fn reachable<'a>(
    first: &'a Function<'a>,
    all: &HashMap<&str, &'a Function<'a>>,
) -> Vec<&'a Function<'a>> {
    let (mut functions, mut next) = (vec![first], 0);
    while let Some(caller) = functions.get(next).copied() {
        for &callee in caller
            .instructions
            .iter()
            .filter_map(|each| all.get(each.symbol()?))
        {
            if functions.iter().all(|seen| seen.name != callee.name) {
                functions.push(callee);
            }
        }
        next += 1;
    }
    functions
}

impl<'a> Code<'a> {
    /// The kernel is the first of the functions.
    pub fn new(functions: Vec<&'a Function<'a>>, source_lines: &'a Lines) -> Code<'a> {
        let (mut lines, mut loops, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for function in &functions {
            let (graph, first, mut known) = (Graph::of(function), lines.len(), HashMap::new());
            starts.push((function.name, first));
            for block in &graph.blocks {
                let within = block.loops.iter().fold(None, |within, &header| {
                    Some(*known.entry(header).or_insert_with(|| {
                        loops.push(Loop {
                            header: first + graph.blocks[header].instructions.start,
                            within,
                        });
                        loops.len() - 1
                    }))
                });
                lines.extend(
                    function.instructions[block.instructions.clone()]
                        .iter()
                        .map(|instruction| {
                            let mut halves = instruction
                                .halves()
                                .map(|half| (half.mnemonic, half.arguments));
                            Line {
                                halves: [halves.next(), halves.next()],
                                branch: instruction.branch.map(|target| first + target as usize),
                                within,
                            }
                        }),
                );
            }
        }
        let results = |mnemonic: &str, arguments: &str| {
            Instruction::parse(mnemonic, arguments).written_operands()
        };
        Code {
            work: vec![OnceCell::new(); lines.len()],
            program: Program::new(lines, loops, starts, results),
            instructions: functions
                .iter()
                .flat_map(|each| &each.instructions)
                .collect(),
            functions,
            lines: source_lines,
            places: OnceCell::new(),
        }
    }

    pub fn work(&self, site: usize) -> Work {
        *self.work[site].get_or_init(|| self.instructions[site].work())
    }

    /// The innermost loop around a site.
    pub fn within(&self, site: usize) -> Option<usize> {
        self.program.lines[site].within
    }

    /// The user's line.
    pub fn place(&self, site: usize) -> Option<&Location> {
        let of_function = |function: &&'a Function<'a>| {
            let blame = Blame::new(function, self.lines);
            (0..function.instructions.len()).map(move |at| blame.line(at))
        };
        let places = self.places.get_or_init(|| {
            let mut places =
                Vec::from_iter(self.functions.iter().flat_map(of_function).enumerate());
            places.dedup_by_key(|each| each.1);
            places
                .into_iter()
                .map(|(site, place)| (site, place.cloned()))
                .collect()
        });
        places[..places.partition_point(|each| each.0 <= site)]
            .last()?
            .1
            .as_ref()
    }

    /// A loop is where its last branch is.
    pub fn place_of_loop(&self, id: usize) -> Option<&Location> {
        let is_own_branch = |&site: &usize| {
            self.within(site) == Some(id) && self.instructions[site].branch.is_some()
        };
        self.place((0..self.instructions.len()).rfind(is_own_branch)?)
    }

    /// Whether it takes apart the register that holds a thread's coordinates, beyond the first.
    pub fn unpacks_coordinates(&self) -> bool {
        let unpacks = |each: &&Instruction| match each.mnemonic.trim_end_matches("_e32") {
            "v_bfe_u32" => each.arguments.ends_with(", 10, 10"),
            "v_lshrrev_b32" => {
                each.arguments.ends_with(" 10, v0") || each.arguments.ends_with(" 10, v31")
            }
            _ => each.arguments.contains("0xffc00,"),
        };
        self.instructions.iter().any(unpacks)
    }
}
