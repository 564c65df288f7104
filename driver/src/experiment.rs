//! Runs trials: builds kernels differently, within a budget of CPU time, and holds each against its original.
//!
//! `explain` and `tune` only choose what to try.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use amdgpu::message::Message;
use anyhow::Result;

use crate::measure::time;
use crate::model::{Kernel, Trial};
use crate::system::process::cpu_spent;
use crate::toolchain::{Build, Compiled, Ending, Recipe};

pub struct Experiment<'a> {
    pub build: &'a Build<'a>,
    time_left: Mutex<Duration>,
}

/// What one build gave.
pub struct Round {
    /// One for each original that it has.
    pub trials: Vec<Trial>,
    pub messages: Vec<Message>,
}

impl<'a> Experiment<'a> {
    /// All its builds together may take so much CPU time.
    pub fn new(build: &'a Build, budget: Duration) -> Experiment<'a> {
        Experiment {
            build,
            time_left: Mutex::new(budget),
        }
    }

    fn time_left(&self) -> MutexGuard<'_, Duration> {
        self.time_left
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_out_of_time(&self) -> bool {
        self.time_left().is_zero()
    }

    /// The recipe's own limit holds too.
    pub fn compile(&self, mut recipe: Recipe) -> Result<Ending<Compiled>> {
        let (start, left) = (cpu_spent(), *self.time_left());
        if left.is_zero() {
            return Ok(Ending::OutOfTime);
        }
        recipe.cpu_limit = Some(recipe.cpu_limit.map_or(left, |limit| limit.min(left)));
        let ending = self.build.try_out(&recipe);
        let mut left = self.time_left();
        *left = left.saturating_sub(cpu_spent() - start);
        ending
    }

    /// Builds the recipe, and measures these kernels in it.
    pub fn run(&self, recipe: Recipe, originals: &[Kernel]) -> Result<Ending<Round>> {
        let original = |new: &Kernel| originals.iter().find(|old| old.name == new.name);
        Ok(self.compile(recipe)?.map(|mut compiled| {
            let mut kernels = std::mem::take(&mut compiled.report.kernels);
            kernels.retain_mut(|kernel| {
                // Among fewer kernels, a name in a trace might fit another.
                let old = original(kernel).inspect(|old| kernel.set_launch(old.launch.clone()));
                kernel.usage = old.and_then(|old| old.usage.clone());
                old.is_some()
            });
            time::add(self.build.runner, compiled.code(), &mut kernels);
            let trial = |kernel| original(&kernel).map(|old| Trial::new(kernel, Vec::new(), old));
            Round {
                trials: kernels.into_iter().filter_map(trial).collect(),
                messages: compiled.messages,
            }
        }))
    }
}
