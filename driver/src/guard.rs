//! Keeps the passes out of each kernel that they make worse.
//!
//! The passes guess before llc has run, and can be wrong. So `compile`, `cc` and `report` build both
//! ways and measure. All three come here, and take no launch into account, so they give one result.

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::Message;
use anyhow::Result;

use crate::judge::{Change, Cost, Judge, Times};
use crate::model::dispatch::Dispatches;
use crate::model::pressure::Code;
use crate::model::{Figure, Finding, Kernel, Severity};
use crate::text::printable;
use crate::time::{self, Depth};
use crate::toolchain::{Build, Compiled, Recipe};

pub struct Guarded {
    /// Without it, nothing was compared.
    pub stock: Result<Compiled>,
    pub compiled: Compiled,
    /// What built that.
    pub recipe: Recipe,
    /// A finding for each kernel that is built as stock. They are among `compiled`'s too.
    pub worse: Vec<Finding>,
}

/// Builds the job with the passes, and as stock.
pub fn build(build: &Build) -> Result<Guarded> {
    let (job, mut recipe) = (build.job, Recipe::with_passes(build.job));
    let (stock, mut compiled) = build.run_beside_stock(&recipe)?;
    let mut worse = Vec::new();
    // Under a lowered gate, scratch is what the user asked for.
    let is_wanted = job.is_guarded && !matches!(job.max_elements, Some(..DEFAULT_MAX_ELEMENTS));
    // A skipped kernel takes its callees with it, which can change their other callers.
    while let Some(stock) = stock.as_ref().ok().filter(|_| is_wanted) {
        let more = worse_kernels(build, &recipe, stock, &compiled)?;
        if more.is_empty() {
            break;
        }
        (recipe.worse).extend(more.iter().map(|finding| finding.function.clone()));
        worse.extend(more);
        compiled = build.run(&recipe)?;
    }
    (compiled.messages).extend(worse.iter().cloned().map(Message::Finding));
    Ok(Guarded {
        stock,
        compiled,
        recipe,
        worse,
    })
}

fn worse_kernels(
    build: &Build,
    recipe: &Recipe,
    stock: &Compiled,
    compiled: &Compiled,
) -> Result<Vec<Finding>> {
    let job = build.job;
    let mut pairs = Vec::new();
    for new in &compiled.report.kernels {
        // `tune` has weighed some already, by the user's own limits.
        let is_settled = recipe.worse.contains(&new.name)
            || job.tuning.iter().any(|file| file.has_entry_for(&new.name));
        let old = stock.report.kernels.iter().find(|old| old.name == new.name);
        let old = old.filter(|old| old.figures != new.figures && !is_settled);
        pairs.extend(old.map(|old| (old.clone(), new.clone())));
    }
    let (mut before, mut after): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let estimate = |side: &Compiled, kernels: &mut [Kernel], earlier: time::Earlier| {
        let (code, mut kernels) = (
            Code::Assembly(side.assembly.as_str().into()),
            Vec::from_iter(kernels),
        );
        time::add_for(
            build.runner,
            &Dispatches::default(),
            &code,
            &mut kernels,
            earlier,
            Depth::Time,
        )
    };
    estimate(stock, &mut before, &|_| None)?;
    estimate(compiled, &mut after, &time::among(&before))?;
    let judge = Judge::for_compile(job.max_elements > Some(DEFAULT_MAX_ELEMENTS));
    let finding = |(old, new): (&Kernel, &Kernel)| {
        let loss = loss(&judge, old, new, time::change(new, old.timing().as_deref()))?;
        let name = printable(&new.readable_name());
        Some(Finding {
            // An array that the passes had freed is in memory again.
            severity: match old.figures.scratch_bytes > new.figures.scratch_bytes {
                true => Severity::Warning,
                false => Severity::Note,
            },
            kind: "BuiltAsStock".into(),
            function: new.name.clone(),
            location: None,
            message: format!("{name} is built as stock: the passes made it worse ({loss})"),
            variable: None,
            bytes: None,
            index: None,
            outcome: None,
            reason: Some(loss),
        })
    };
    Ok(before.iter().zip(&after).filter_map(finding).collect())
}

fn loss(judge: &Judge, old: &Kernel, new: &Kernel, time: Option<Times>) -> Option<String> {
    let (old, new) = (&old.figures, &new.figures);
    let ruling = judge.compare(
        old,
        new,
        Cost {
            time,
            instructions: None,
        },
    );
    let in_words = |figure: Figure| {
        format!(
            "{} {}",
            figure.key(),
            figure.change(old.get(figure), new.get(figure))
        )
    };
    let slower = time
        .filter(|_| ruling.is_slower)
        .map(|time| time.whole.max(time.alone));
    let figure = ruling.figures(Change::Loss).next().map(in_words);
    figure.or(slower.map(|ratio| format!("{ratio:.2} times the estimated time")))
}
