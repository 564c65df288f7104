//! Programs that are free of undefined behaviour by construction. A seed decides all of one.

#[macro_use]
mod builder;
pub mod fills;
mod flat;
pub mod floats;
pub mod loops;
mod numbers;
mod private;
pub mod races;
pub mod shuffles;

use crate::machine::Input;

/// What a module needs besides its programs.
pub const PRELUDE: &str = include_str!("prelude.ll");

pub struct Program {
    pub seed: u64,
    /// A function called `@p<seed>`, and those that it calls.
    pub text: String,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Private aggregates and register vectors, for promotion and indexing.
    Private,
    /// Flat pointers that leave their objects, for `inbounds`.
    Flat,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Family::Private => "private",
            Family::Flat => "flat",
        }
    }

    pub fn program(self, seed: u64) -> Program {
        match self {
            Family::Private => private::program(seed),
            Family::Flat => flat::program(seed),
        }
    }
}

impl Program {
    pub fn symbol(&self) -> String {
        format!("@p{}", self.seed)
    }
}
