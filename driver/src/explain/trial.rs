//! One kernel's trials: what each plan gave, and whether that helps. Nothing that they make is kept.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use amdgpu::message::Message;
use anyhow::{Context, Result};

use super::plan::Plan;
use crate::judge::{Judge, Pace};
use crate::model::explanation::{Attempt, Outcome, Site};
use crate::model::{Figures, Kernel, Timing};
use crate::request::Request;
use crate::system::process::cpu_spent;
use crate::time::{self, Depth};
use crate::toolchain::{self, Build, Compiled, Recipe};

/// A kernel, measured with a plan applied.
pub struct Trial {
    /// Without the settings that found nothing to change.
    pub plan: Plan,
    pub after: Figures,
    pub timing: Timing,
    /// Its callees' included.
    pub instructions: usize,
    pub loops: Vec<Site>,
    pub volatiles: Vec<Site>,
}

enum State {
    Measured(Arc<Trial>),
    /// Some settings changed nothing; this plan has the rest.
    SameAs(Plan),
    OutOfTime,
    Failed(String),
}

pub struct Trials<'a> {
    request: &'a Request,
    pub build: &'a Build<'a>,
    pub kernel: &'a Kernel,
    /// The functions that a trial may inline.
    pub callees: &'a [String],
    pub judge: Judge,
    time_left: Mutex<Duration>,
    states: Mutex<BTreeMap<Plan, State>>,
}

/// A kernel's figures and its timing in a trial's build, under the assumptions of its own.
pub fn timing_after(
    request: &Request,
    kernel: &Kernel,
    compiled: &mut Compiled,
) -> Result<(Figures, Timing)> {
    let found = compiled
        .report
        .kernels
        .iter_mut()
        .find(|each| each.name == kernel.name);
    let found = found.context("the trial lost the kernel")?;
    time::add_from_assembly(
        request,
        &compiled.assembly,
        std::slice::from_mut(found),
        &|_| kernel.timing(),
        Depth::Detail,
    )?;
    let mut timing = Timing::clone(&found.timing().unwrap_or_default());
    timing.time_ratio = kernel.timing().and_then(|before| timing.ratio(&before));
    Ok((found.figures.clone(), timing))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Trials<'a> {
    pub fn new(
        request: &'a Request,
        build: &'a Build,
        kernel: &'a Kernel,
        callees: &'a [String],
        limit: Duration,
    ) -> Self {
        Trials {
            request,
            build,
            kernel,
            callees,
            judge: Judge::for_explain(kernel),
            time_left: Mutex::new(limit),
            states: Mutex::default(),
        }
    }

    /// `None` if there was nothing to change, no time, or a tool failed.
    pub fn run(&self, plan: &Plan) -> Option<Arc<Trial>> {
        plan.settings().next()?;
        if !lock(&self.states).contains_key(plan) {
            let state = self.compile(plan);
            let state = state.unwrap_or_else(|error| State::Failed(format!("{error:#}")));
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

    fn compile(&self, plan: &Plan) -> Result<State> {
        let (name, start, limit) = (&self.kernel.name, cpu_spent(), *lock(&self.time_left));
        if limit.is_zero() {
            return Ok(State::OutOfTime);
        }
        let trial = self.build.try_out(&Recipe {
            kernels: vec![name.clone()],
            settings: plan.settings().collect(),
            callees: self.callees.to_vec(),
            cpu_limit: Some(limit),
            ..Recipe::default()
        });
        let mut time_left = lock(&self.time_left);
        *time_left = time_left.saturating_sub(cpu_spent() - start);
        let mut compiled = match trial? {
            toolchain::Trial::Built(compiled) => compiled,
            toolchain::Trial::SameAs(rest) => return Ok(State::SameAs(Plan::from_iter(rest))),
            toolchain::Trial::OutOfTime => return Ok(State::OutOfTime),
            toolchain::Trial::Failed(error) => return Err(error),
        };
        drop(time_left);
        let (after, timing) = timing_after(self.request, self.kernel, &mut compiled)?;
        let (mut loops, mut volatiles) = (Vec::new(), Vec::new());
        for message in compiled.messages {
            // Inlining and unrolling repeat a site.
            match message {
                Message::Unrolled(site) if !loops.contains(&site) => loops.push(site),
                Message::DroppedVolatile(at) if !volatiles.contains(&at) => volatiles.push(at),
                _ => {}
            }
        }
        Ok(State::Measured(Arc::new(Trial {
            plan: plan.clone(),
            after,
            timing,
            instructions: compiled.calls.instructions(name),
            loops,
            volatiles,
        })))
    }

    /// Less is better.
    pub fn rank(&self, trial: &Trial) -> Vec<i64> {
        self.judge.rank(&trial.after)
    }

    pub fn helped(&self, trial: &Trial) -> bool {
        let is_only_for_waves = self.kernel.causes().is_empty();
        let gains_time = trial
            .timing
            .time_ratio
            .is_none_or(|ratio| Pace::of(ratio) == Pace::Faster);
        self.judge.prefers(&trial.after, &self.kernel.figures) && (gains_time || !is_only_for_waves)
    }

    /// Whether the kernel's worst trouble is gone, and was not just moved to LDS.
    pub fn is_enough(&self, Trial { after, .. }: &Trial) -> bool {
        let before = &self.kernel.figures;
        let in_lds = self.kernel.causes().iter().filter_map(|it| it.lds_bytes);
        let lds_to_free: u32 = in_lds.filter(|_| !before.uses_scratch()).sum();
        !after.uses_scratch()
            && (self.kernel.has_arrays_in_memory() || !after.has_spills())
            && after.lds_bytes.unwrap_or(0) + lds_to_free <= before.lds_bytes.unwrap_or(0)
    }

    /// In an order that does not depend on which trial finished first.
    pub fn attempts(&self, message: impl Fn(&Plan) -> String) -> Vec<Attempt> {
        let attempt = |(plan, state): (&Plan, &State)| {
            let scratch = self.kernel.figures.scratch_bytes;
            let (outcome, scratch_bytes, error) = match state {
                State::Measured(trial) if self.helped(trial) => {
                    (Outcome::Helped, trial.after.scratch_bytes, None)
                }
                State::Measured(trial) => (Outcome::NoGain, trial.after.scratch_bytes, None),
                State::SameAs(_) if plan.settings().count() == 1 => {
                    (Outcome::NoGain, scratch, None)
                }
                State::SameAs(_) => return None,
                State::OutOfTime => (Outcome::OutOfTime, None, None),
                State::Failed(error) => (Outcome::Failed, None, Some(error.clone())),
            };
            Some(Attempt {
                kind: plan.kind(),
                message: message(plan),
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
