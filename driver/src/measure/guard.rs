//! Keeps the passes out of each kernel that they make worse.
//!
//! The passes guess before llc has run, and can be wrong. So `compile`, `cc` and `report` build both
//! ways and measure. All three come here, and take no launch into account, so they give one result.
//! Only `compile --launches` asks for more.

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::Message;
use anyhow::Result;

use super::time;
use crate::judge;
use crate::model::{Finding, Kernel, Launch, Severity};
use crate::text::printable;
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
        let more = worse_kernels(build, &recipe, stock, &compiled);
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
) -> Vec<Finding> {
    let (job, mut before, mut after) = (build.job, Vec::new(), Vec::new());
    for new in &compiled.report.kernels {
        // `tune` has weighed some already, by the user's own limits.
        let is_settled = recipe.worse.contains(&new.name)
            || job
                .tuning
                .iter()
                .any(|tuning| tuning.has_settings_for(&new.name));
        let old = stock.report.kernels.iter().find(|old| old.name == new.name);
        if let Some(old) = old.filter(|old| old.figures != new.figures && !is_settled) {
            before.push(old.clone());
            after.push(new.clone());
        }
    }
    for kernel in before
        .iter_mut()
        .chain(&mut after)
        .filter(|_| !job.guards_by_launches)
    {
        kernel.usage = None;
        kernel.set_launch(Launch::default());
    }
    time::add(build.runner, stock.code(), &mut before);
    time::add(build.runner, compiled.code(), &mut after);
    let finding = |(old, new): (&Kernel, &Kernel)| {
        let loss = judge::guard::loss(old, new, job.max_elements > Some(DEFAULT_MAX_ELEMENTS))?;
        let name = printable(&new.readable_name());
        let message = format!("{name} is built as stock: the passes made it worse ({loss})");
        let mut finding = Finding::note("BuiltAsStock", &new.name, message);
        // An array that the passes had freed is in memory again.
        if old.figures.scratch_bytes > new.figures.scratch_bytes {
            finding.severity = Severity::Warning;
        }
        finding.reason = Some(loss);
        Some(finding)
    };
    before.iter().zip(&after).filter_map(finding).collect()
}
