//! Compiles one kernel with a plan's edits, and judges the result. Nothing it makes is kept.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use amdgpu::message::Message;
use anyhow::{Context, Result};

use super::edit::{Edit, Plan};
use super::stock::Stock;
use crate::model::explanation::{Attempt, Outcome, Site};
use crate::model::{Figures, Kernel};
use crate::system::process::{ToolError, cpu_spent};
use crate::toolchain::{Build, Compiled};

/// A kernel, measured with a plan applied.
pub struct Trial {
    /// Without the edits that found nothing to change.
    pub plan: Plan,
    pub after: Figures,
    /// Its callees' included.
    pub instructions: usize,
    pub loops: Vec<Site>,
    pub volatiles: Vec<Site>,
}

enum State {
    Measured(Arc<Trial>),
    /// Some edits changed nothing; this plan has the rest.
    SameAs(Plan),
    OutOfTime,
    Failed(String),
}

/// All the trials of one kernel.
pub struct Trials<'a> {
    build: &'a Build<'a>,
    kernel: &'a Kernel,
    stock: &'a Stock,
    time_left: Mutex<Duration>,
    states: Mutex<BTreeMap<Plan, State>>,
}

/// What a remedy is meant to lower, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Burden {
    dynamic_stack: bool,
    scratch_bytes: u32,
    lds_bytes: u32,
    /// Counted only for a kernel that had nothing worse.
    spills: u32,
    /// Counted only for a kernel that had nothing else.
    waves: Reverse<u32>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Trials<'a> {
    pub fn new(
        build: &'a Build,
        stock: &'a Stock,
        kernel: &'a Kernel,
        time_limit: Duration,
    ) -> Trials<'a> {
        Trials {
            build,
            kernel,
            stock,
            time_left: Mutex::new(time_limit),
            states: Mutex::default(),
        }
    }

    /// `None` if there was nothing to change, no time, or a tool failed.
    pub fn run(&self, plan: &Plan) -> Option<Arc<Trial>> {
        if plan.edits().is_empty() {
            return None;
        }
        if !lock(&self.states).contains_key(plan) {
            let state = self.compile_in_time(plan);
            lock(&self.states).insert(plan.clone(), state);
        }
        let rest = match &lock(&self.states)[plan] {
            State::Measured(trial) => return Some(trial.clone()),
            State::SameAs(rest) => rest.clone(),
            State::OutOfTime | State::Failed(_) => return None,
        };
        self.run(&rest)
    }

    /// A trial that has been run already.
    pub fn known(&self, plan: &Plan) -> Option<Arc<Trial>> {
        match lock(&self.states).get(plan)? {
            State::Measured(trial) => Some(trial.clone()),
            _ => None,
        }
    }

    fn compile_in_time(&self, plan: &Plan) -> State {
        let (start, limit) = (cpu_spent(), *lock(&self.time_left));
        if limit.is_zero() {
            return State::OutOfTime;
        }
        let result = self.compile(plan, || limit.saturating_sub(cpu_spent() - start));
        let mut time_left = lock(&self.time_left);
        *time_left = time_left.saturating_sub(cpu_spent() - start);
        result.unwrap_or_else(|error| match error.downcast_ref() {
            Some(ToolError::TimedOut { .. }) => State::OutOfTime,
            _ => State::Failed(format!("{error:#}")),
        })
    }

    fn compile(&self, plan: &Plan, time_left: impl Fn() -> Duration) -> Result<State> {
        let name = &self.kernel.name;
        if let Some(ir) = &self.stock.unoptimized {
            let bitcode =
                self.build
                    .optimize_edited(ir, name, &plan.attributes(name), time_left())?;
            let compiled =
                self.build
                    .finish_edited(bitcode, plan.passes().as_deref(), time_left())?;
            return self.measured(plan.clone(), compiled, Vec::new(), Vec::new());
        }
        let (passes, options) = plan.pipeline();
        let only = [name.clone()];
        let (bitcode, messages) = self
            .build
            .transform(&only, &passes, &options, time_left())?;
        let (mut loops, mut volatiles, mut rewrote) = (Vec::new(), Vec::new(), false);
        for message in messages {
            // Inlining and unrolling repeat a site.
            match message {
                Message::Unrolled(site) if !loops.contains(&site) => loops.push(site),
                Message::DroppedVolatile(site) if !volatiles.contains(&site) => {
                    volatiles.push(site)
                }
                other => rewrote |= matches!(other, Message::Rewrote(_)),
            }
        }
        let effective = plan.keeping(|edit| match edit {
            Edit::Unroll => !loops.is_empty(),
            Edit::DropVolatile => !volatiles.is_empty(),
            Edit::Passes | Edit::Gate(_) => rewrote,
            Edit::Inline(_) | Edit::Waves(_) | Edit::MoreWaves(_) | Edit::Threads(_) => true,
        });
        if effective != *plan {
            return Ok(State::SameAs(effective));
        }
        let compiled = self
            .build
            .trial(bitcode, plan.passes().is_some(), time_left())?;
        self.measured(effective, compiled, loops, volatiles)
    }

    fn measured(
        &self,
        plan: Plan,
        compiled: Compiled,
        loops: Vec<Site>,
        volatiles: Vec<Site>,
    ) -> Result<State> {
        let name = &self.kernel.name;
        let mut kernels = compiled.report.kernels.into_iter();
        let kernel = kernels.find(|kernel| kernel.name == *name);
        Ok(State::Measured(Arc::new(Trial {
            plan,
            after: kernel.context("the trial lost the kernel")?.figures,
            instructions: compiled.calls.instructions(name),
            loops,
            volatiles,
        })))
    }

    fn moved_to_lds(&self) -> u32 {
        let causes = self.kernel.causes().iter();
        causes.filter_map(|cause| cause.lds_bytes).sum()
    }

    pub fn burden(&self, figures: &Figures) -> Burden {
        let before = &self.kernel.figures;
        let only_spills = !before.uses_scratch() && self.moved_to_lds() == 0;
        let spills = figures.vgpr_spills.unwrap_or(0) + figures.sgpr_spills.unwrap_or(0);
        Burden {
            dynamic_stack: figures.dynamic_stack == Some(true),
            scratch_bytes: figures.scratch_bytes.unwrap_or(0),
            lds_bytes: figures.lds_bytes.unwrap_or(0),
            spills: if only_spills { spills } else { 0 },
            waves: Reverse(
                figures
                    .occupancy
                    .filter(|_| self.kernel.causes().is_empty())
                    .unwrap_or(0),
            ),
        }
    }

    pub fn helped(&self, trial: &Trial) -> bool {
        self.burden(&trial.after) < self.burden(&self.kernel.figures)
    }

    /// Whether the kernel's worst trouble is gone, and was not just moved to LDS.
    pub fn is_enough(&self, trial: &Trial) -> bool {
        let (before, after) = (&self.kernel.figures, self.burden(&trial.after));
        let lds_to_free = if before.uses_scratch() {
            0
        } else {
            self.moved_to_lds()
        };
        !trial.after.uses_scratch()
            && after.spills == 0
            && after.lds_bytes + lds_to_free <= before.lds_bytes.unwrap_or(0)
    }

    /// In an order that does not depend on which trial finished first.
    pub fn attempts(&self) -> Vec<Attempt> {
        let attempt = |(plan, state): (&Plan, &State)| {
            let scratch = self.kernel.figures.scratch_bytes;
            let (outcome, scratch_bytes, error) = match state {
                State::Measured(trial) if self.helped(trial) => {
                    (Outcome::Helped, trial.after.scratch_bytes, None)
                }
                State::Measured(trial) => (Outcome::NoGain, trial.after.scratch_bytes, None),
                State::SameAs(_) if plan.edits().len() == 1 => (Outcome::NoGain, scratch, None),
                State::SameAs(_) => return None,
                State::OutOfTime => (Outcome::OutOfTime, None, None),
                State::Failed(error) => (Outcome::Failed, None, Some(error.clone())),
            };
            Some(Attempt {
                kind: plan.kind(),
                message: plan.message(),
                outcome,
                scratch_bytes,
                error,
            })
        };
        let mut attempts: Vec<_> = lock(&self.states).iter().filter_map(attempt).collect();
        attempts.sort_by_key(|attempt| attempt.kind);
        attempts
    }
}
