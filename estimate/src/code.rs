//! A kernel and all that it calls, laid out for a dry run.

use std::cell::OnceCell;
use std::collections::HashMap;

use amdgpu::message::Location;
use amdgpu::recorder::Pointers;
use anyhow::{Result, anyhow};
use isa::blame::Blame;
use isa::lines::Lines;
use isa::metadata::Inputs;
use isa::work::Work;
use isa::{Function, Instruction};
use wave::dry::{self, Program, Start, Trace};

/// The user's line, and the outermost of the user's calls that it was inlined through.
type Place = [Option<Location>; 2];

/// A site is an index into its instructions.
pub struct Code<'a> {
    pub(crate) program: Program<'a>,
    pub(crate) instructions: Vec<&'a Instruction<'a>>,
    lines: &'a Lines,
    work: Vec<OnceCell<Work>>,
    /// Each with the site from which it holds.
    places: OnceCell<Vec<(usize, Place)>>,
}

impl<'a> Code<'a> {
    pub fn new(
        kernel: &'a Function<'a>,
        all: &HashMap<&str, &'a Function<'a>>,
        lines: &'a Lines,
    ) -> Code<'a> {
        let program = Program::new(kernel, all);
        Code {
            work: vec![OnceCell::new(); program.sites.len()],
            instructions: program.sites.iter().map(|site| site.instruction).collect(),
            program,
            lines,
            places: OnceCell::new(),
        }
    }

    pub fn work(&self, site: usize) -> Work {
        *self.work[site].get_or_init(|| self.instructions[site].work())
    }

    /// The innermost loop around a site.
    pub fn within(&self, site: usize) -> Option<usize> {
        self.program.sites[site].within
    }

    /// The user's line.
    pub fn place(&self, site: usize) -> Option<&Location> {
        self.places(site)?[0].as_ref()
    }

    /// Where the function of that line is called, if it was inlined.
    pub fn call(&self, site: usize) -> Option<&Location> {
        let [own, call] = self.places(site)?;
        call.as_ref().filter(|_| call != own)
    }

    fn places(&self, site: usize) -> Option<&Place> {
        let of_function = |&(function, _): &(&Function, _)| {
            let blame = Blame::new(function, self.lines);
            (0..function.instructions.len()).map(move |at| [blame.line(at), blame.lines(at).last()])
        };
        let places = self.places.get_or_init(|| {
            let all = self.program.functions.iter().flat_map(of_function);
            let mut places = Vec::from_iter(all.enumerate());
            places.dedup_by_key(|&mut (_, place)| place);
            Vec::from_iter(
                places
                    .into_iter()
                    .map(|(site, place)| (site, place.map(Option::<&_>::cloned))),
            )
        });
        let after = places.partition_point(|&(first, _)| first <= site);
        places[..after].last().map(|(_, place)| place)
    }

    /// A loop is where its last branch is.
    pub fn place_of_loop(&self, id: usize) -> Option<&Location> {
        let mut sites = self.program.loops[id].sites.iter();
        self.place(*sites.rfind(|&&site| self.instructions[site].branch.is_some())?)
    }

    /// A dry run of some waves, each by its group and its number in that.
    pub fn follow(
        &self,
        start: &Start,
        waves: impl IntoIterator<Item = ([u32; 3], usize)>,
    ) -> Result<Trace> {
        dry::run(&self.program, start, waves).map_err(|(site, stop)| match self.place(site) {
            Some(place) => anyhow!("{stop} (line {})", place.line),
            None => anyhow!("{stop}"),
        })
    }

    pub fn pointers(&self, inputs: &Inputs) -> Pointers {
        dry::pointers::of(&self.program, inputs)
    }

    /// Whether it takes apart the register that holds a thread's coordinates, beyond the first.
    pub fn unpacks_coordinates(&self) -> bool {
        let unpacks = |instruction: &&Instruction| match instruction.without_encoding() {
            "v_bfe_u32" => instruction.arguments.ends_with(", 10, 10"),
            "v_lshrrev_b32" => {
                instruction.arguments.ends_with(" 10, v0")
                    || instruction.arguments.ends_with(" 10, v31")
            }
            _ => instruction.arguments.contains("0xffc00,"),
        };
        self.instructions.iter().any(unpacks)
    }
}
