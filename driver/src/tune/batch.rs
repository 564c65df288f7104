//! Runs the searches of some kernels in step, so that each round is one compile.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use amdgpu::llvm::Ability;
use amdgpu::tuning::{Entry, Setting, Tuning};
use anyhow::Result;

use super::benchmark;
use super::limits::Limits;
use super::search::Search;
use super::untuned::Untuned;
use crate::experiment::Experiment;
use crate::model::tuning::{Tuned, in_words};
use crate::model::{Kernel, Trial};
use crate::toolchain::{Ending, Recipe};

/// A kernel to build with some settings, and the kernel to hold that build against.
type Order = (Entry, Kernel);

struct Batch<'a> {
    experiment: &'a Experiment<'a>,
    names: Vec<String>,
    /// The optimised code of those kernels, once a round has needed it.
    part: OnceCell<PathBuf>,
}

/// `earlier` has the answers of an earlier search. A trial is given up after `patience`.
pub fn tune(
    experiment: &Experiment,
    limits: &Limits,
    earlier: &Tuning,
    kernels: Vec<Untuned>,
    patience: Duration,
) -> Result<Vec<Tuned>> {
    let (build, names) = (
        experiment.build,
        kernels
            .iter()
            .map(|untuned| untuned.kernel.name.clone())
            .collect(),
    );
    let batch = Batch {
        experiment,
        names,
        part: OnceCell::new(),
    };
    let is_possible = |setting: Setting| match setting.needs() {
        Some(Ability::HooksCodeGenerator) => build.job.hooks_code_generator(build.runner),
        other => other.is_none_or(|ability| build.job.compiler.can(ability)),
    };
    let as_stock = |untuned: &Untuned| {
        (
            Entry::new(&untuned.subject, &[Setting::NoPasses]),
            untuned.kernel.clone(),
        )
    };
    let orders = Vec::from_iter(
        kernels
            .iter()
            .filter(|untuned| untuned.is_rewritten)
            .map(as_stock),
    );
    let mut stocks = batch.round(&orders, None, false)?.into_iter();
    let mut searches = Vec::from_iter(kernels.into_iter().map(|untuned| {
        let stock = untuned.is_rewritten.then(|| stocks.next()?).flatten();
        Search::new(
            untuned,
            stock.map(|trial| trial.kernel),
            &is_possible,
            limits,
            earlier,
        )
    }));

    while !experiment.is_out_of_time() {
        let (orders, asking): (Vec<_>, Vec<_>) = searches
            .iter_mut()
            .filter_map(|search| {
                let settings = search.next()?;
                Some((order(search, &settings), search))
            })
            .unzip();
        if orders.is_empty() {
            break;
        }
        let trials = batch.round(&orders, Some(patience), false)?;
        for (search, trial) in asking.into_iter().zip(trials) {
            trial.into_iter().for_each(|trial| search.record(trial));
        }
    }

    let mut choices = Vec::new();
    for search in &searches {
        let mut ranked = Vec::from_iter(search.ranked().into_iter().cloned());
        if let Some(command) = &limits.benchmark
            && ranked.len() > 1
            && !search.is_resumed()
        {
            ranked = benchmark::reorder(build, command, &search.subject, ranked)?;
        }
        choices.push(ranked);
    }
    batch.verify(&searches, &mut choices)?;
    let finish = |(search, mut ranked): (Search, Vec<_>)| search.finish(ranked.remove(0));
    Ok(searches.into_iter().zip(choices).map(finish).collect())
}

fn order(search: &Search, settings: &[Setting]) -> Order {
    (Entry::new(&search.subject, settings), search.stock.clone())
}

impl Batch<'_> {
    /// Builds each first choice once more, with LLVM's machine verifier. One that fails gives way to the next.
    fn verify(&self, searches: &[Search], choices: &mut [Vec<Trial>]) -> Result<()> {
        let mut open = Vec::from_iter(searches.iter().zip(choices));
        open.retain(|(search, ranked)| ranked.len() > 1 && !search.is_resumed());
        while !open.is_empty() {
            let orders = open
                .iter()
                .map(|(search, ranked)| order(search, &ranked[0].settings));
            let mut trials = self.round(&Vec::from_iter(orders), None, true)?.into_iter();
            open.retain_mut(|(_, ranked)| {
                let again = trials.next().flatten();
                if again.is_some_and(|again| again.figures() == ranked[0].figures()) {
                    return false;
                }
                ranked.remove(0);
                ranked.len() > 1
            });
        }
        Ok(())
    }

    /// Each order's trial, or `None` where its settings make the compiler fail or run far too long.
    fn round(
        &self,
        orders: &[Order],
        cpu_limit: Option<Duration>,
        verifies: bool,
    ) -> Result<Vec<Option<Trial>>> {
        if orders.is_empty() || self.experiment.is_out_of_time() {
            return Ok(vec![None; orders.len()]);
        }
        let build = self.experiment.build;
        if self.part.get().is_none() {
            let _ = self.part.set(build.part(&self.names)?);
        }
        let (entries, originals): (Vec<_>, Vec<_>) = orders.iter().cloned().unzip();
        let recipe = Recipe {
            part: self.part.get().cloned(),
            kernels: originals.iter().map(|kernel| kernel.name.clone()).collect(),
            tuning: Some(Tuning { entries }),
            cpu_limit,
            verifies,
            ..Recipe::default()
        };
        let why = match self.experiment.run(recipe, &originals)? {
            Ending::Built(round) => {
                let of_order = |(entry, original): &Order| {
                    let is_its = |trial: &&Trial| trial.kernel.name == original.name;
                    let trial = round.trials.iter().find(is_its)?.clone();
                    let settings = entry.settings.clone();
                    Some(Trial { settings, ..trial })
                };
                return Ok(orders.iter().map(of_order).collect());
            }
            Ending::OutOfTime => "takes too long to compile",
            _ => "makes the compiler fail",
        };
        if let [(entry, original)] = orders {
            let (name, settings) = (&original.name, in_words(&entry.settings));
            let note = format!("{name}: `{settings}` {why}, and is left out");
            build.runner.observer.note(&note);
            return Ok(vec![None]);
        }
        let (first, second) = orders.split_at(orders.len() / 2);
        let mut trials = self.round(first, cpu_limit, verifies)?;
        trials.extend(self.round(second, cpu_limit, verifies)?);
        Ok(trials)
    }
}
