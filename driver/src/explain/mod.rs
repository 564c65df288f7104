//! `explain`: the causes of each kernel's scratch in the stock build, and remedies that were measured.
//!
//! `stock` gathers the facts, `causes` accounts for the bytes, `search` chooses which edits to try,
//! `trial` compiles them, and `advice` puts the ones that helped into words.

mod advice;
mod causes;
mod edit;
mod metadata;
mod registers;
mod search;
mod stock;
mod trial;

use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use metadata::from_metadata;

use crate::input::Program;
use crate::model::explanation::Explanation;
use crate::model::{Kernel, Report, Target};
use crate::system::console;
use crate::toolchain::{Build, Compiler};
use stock::Stock;
use trial::Trials;

pub struct Explainer<'a> {
    pub compiler: &'a Compiler,
    /// Which kernels to explain, judged by name. `None` is all of them.
    pub wanted: Option<&'a (dyn Fn(&Kernel) -> bool + Sync)>,
    /// The compile time that one kernel's trials may use.
    pub time_limit: Duration,
}

impl Explainer<'_> {
    /// The program's kernels, with their explanations.
    pub fn explain(&self, program: &Program, targets: &[Target]) -> Result<Report> {
        let target = &program.targets(targets)[0];
        let mut report = self
            .explain_build(program.build(self.compiler, target)?)
            .with_context(|| format!("cannot compile for {target}"))?;
        report.add_features_to_variants(target);
        Ok(report)
    }

    fn explain_build(&self, mut build: Build) -> Result<Report> {
        let mut only = Vec::new();
        if let Some(wanted) = self.wanted {
            let named = |name| Kernel {
                name,
                target: build.target.processor.clone(),
                ..Kernel::default()
            };
            let (kept, others): (Vec<_>, Vec<_>) =
                build.symbols()?.into_iter().map(named).partition(wanted);
            if kept.is_empty() {
                // Unmeasured, for the caller to pass over: this file is not one without kernels.
                return Ok(Report {
                    kernels: others,
                    ..Report::default()
                });
            }
            only.extend(kept.into_iter().map(|kernel| kernel.name));
            build.narrow(&only)?;
        }
        let (stock, mut report) = Stock::build(&build, &only)?;
        for kernel in &mut report.kernels {
            kernel.explanation = Some(Explanation {
                location: stock.frame(&kernel.name)?.place.clone(),
                causes: causes::of_kernel(&stock, kernel)?,
                register_cap: Some(registers::cap(stock.frame(&kernel.name)?)),
                untried: if self.time_limit.is_zero() {
                    "No remedy was tried, since --time-limit is 0."
                } else {
                    "None of the remedies that wavefit knows fits these causes, so none was tried."
                },
                ..Explanation::default()
            });
        }

        let mut troubled: Vec<_> = (report.kernels.iter_mut())
            .filter(|kernel| !self.time_limit.is_zero() && !kernel.causes().is_empty())
            .collect();
        let progress = console::progress("trying remedies", troubled.len());
        (troubled.par_iter_mut().with_max_len(1)).try_for_each(|kernel| {
            self.add_remedies(&build, &stock, kernel)?;
            progress.inc(1);
            anyhow::Ok(())
        })?;
        Ok(report)
    }

    fn add_remedies(&self, build: &Build, stock: &Stock, kernel: &mut Kernel) -> Result<()> {
        let trials = Trials::new(build, kernel, self.time_limit);
        let helpful = search::remedies(&trials, &search::Options::of(stock, kernel)?);
        let remedies = (helpful.iter())
            .map(|trial| advice::remedy(stock, kernel, trial))
            .collect();
        let tried = trials.attempts();
        if let Some(explanation) = &mut kernel.explanation {
            (explanation.remedies, explanation.tried) = (remedies, tried);
        }
        Ok(())
    }
}
