//! Chooses the user's own line for each instruction, from the chain of calls that it was inlined through.

use std::collections::HashMap;

use amdgpu::message::is_library;

use super::instruction::Function;
use super::lines::{Chain, Lines};
use amdgpu::message::Location;

pub struct Blame<'a> {
    /// For each instruction, the chain that the compiler gave it, if any.
    pub stated: Vec<Option<&'a Chain>>,
    /// For each instruction, that chain or else the nearest one before it that is in the user's code.
    pub chains: Vec<Option<&'a Chain>>,
    /// The file that the kernel's work is written in.
    home: &'a str,
}

impl<'a> Blame<'a> {
    pub fn new(function: &Function, lines: &'a Lines) -> Blame<'a> {
        let instructions = function.instructions.iter();
        let stated =
            Vec::from_iter(instructions.map(|step| Some(&lines.chains[lines.at(step.position)?])));
        let is_users = |chain: &&Chain| chain.iter().any(|place| !is_library(&place.file));
        // A kernel may be a library's own.
        let has_own = stated.iter().flatten().any(is_users);
        let usable = stated
            .iter()
            .map(|chain| chain.filter(|chain| !has_own || is_users(chain)));
        let mut last = usable.clone().flatten().next();
        let chains = Vec::from_iter(usable.map(|chain| {
            last = chain.or(last);
            last
        }));
        let home = home(Vec::from_iter(
            chains.iter().flatten().map(|chain| &chain[..]),
        ));
        Blame {
            stated,
            chains,
            home,
        }
    }

    /// The innermost place in the kernel's own file.
    pub fn line(&self, instruction: usize) -> Option<&'a Location> {
        let chain = self.chains[instruction]?;
        let own = chain.iter().find(|place| place.file == self.home);
        own.or(chain.last())
    }

    /// Every place in the chain that is the user's.
    pub fn lines(&self, instruction: usize) -> impl Iterator<Item = &'a Location> {
        let places = self.chains[instruction].into_iter().flatten();
        places.filter(|place| place.file == self.home || !is_library(&place.file))
    }
}

/// The kernel's file, unless the kernel is one line that calls into another of the user's.
fn home(mut chains: Vec<&[Location]>) -> &str {
    let mut home = "";
    loop {
        let mut calls: HashMap<(&str, u32), usize> = HashMap::new();
        for call in chains.iter().filter_map(|chain| chain.last()) {
            *calls.entry((&call.file, call.line)).or_default() += 1;
        }
        let Some((&(file, line), _)) = calls.iter().max_by_key(|&(call, count)| (count, call))
        else {
            return home;
        };
        if is_library(file) && !home.is_empty() {
            return home;
        }
        home = file;
        // Its signature and its closing brace are lines too.
        if calls.len() > 3 {
            return home;
        }
        let inside = |chain: &&[Location]| {
            chain
                .last()
                .is_some_and(|call| call.file == file && call.line == line)
        };
        let all = chains.len();
        chains = chains
            .into_iter()
            .filter(inside)
            .map(|chain| &chain[..chain.len() - 1])
            .collect();
        if chains.len() * 100 < all * 97 {
            return home;
        }
    }
}
