//! One kernel's estimate, from its code and its launch.

use anyhow::{Context, Result, bail};

use super::code::Code;
use super::cost::{Machine, PARTS};
use super::launch::Given;
use super::model::Profile;
use super::run::{self, Run};
use super::{Depth, Evidence, slowdown, summary};
use crate::model::timing::{Bound, Detail, Estimate, MODEL, Timing};
use crate::model::{Kernel, Launch};

/// A grid bounds a kernel if a full GPU would take less than this share of the time for each group.
const FULL_ENOUGH: f64 = 0.6;

/// How the work-groups of a kernel fill a GPU.
struct Packing {
    /// A compute unit, or two that act as one.
    units: f64,
    groups_in_unit: f64,
    /// What one work-group adds to each SIMD of its unit.
    waves_for_group: f64,
}

/// With `like`, it makes the assumptions of that estimate.
pub fn of(code: &Code, given: &Given, like: Option<&Estimate>, depth: Depth) -> Result<Timing> {
    let (product, gpu) = (
        given.product,
        given.kernel.gpu().context("its occupancy is unknown")?,
    );
    let mut run = Run::new(code, given, like.map(|other| other.lowered.clone()))?;
    let packing = Packing {
        units: f64::from(product.compute_units / gpu.units()),
        groups_in_unit: resident_groups(given.kernel, run.launch.threads() as u32)?.into(),
        waves_for_group: run.launch.waves() as f64 / f64::from(gpu.simds()),
    };
    run.find_sharing(code, (packing.units * packing.groups_in_unit) as u32);
    let waves = packing.groups_in_unit * packing.waves_for_group;
    let machine = Machine::new(product, gpu, &run, waves);
    let profile = Profile::of(code, &run, &machine);
    let crowded = profile.crowded(waves, 1.0);

    let (grid, hertz) = (
        given.dispatch.grid.map(|grid| grid.axes()),
        product.gigahertz * 1e9,
    );
    let groups = grid.map(|axes| axes.map(f64::from).iter().product::<f64>());
    let cycles = crowded.life / packing.groups_in_unit;
    let whole = groups.map(|groups| packing.cycles(&profile, groups));
    let is_sparse = groups
        .zip(whole)
        .is_some_and(|(groups, whole)| groups * cycles / packing.units < FULL_ENOUGH * whole);
    let estimate = Estimate {
        model: MODEL,
        gpu: product.name.into(),
        block: run.launch.block,
        grid,
        seconds: whole.map(|cycles| rounded(cycles / hertz)),
        cycles: rounded(cycles * f64::from(gpu.units())),
        cycles_alone: rounded(packing.cycles(&profile, 1.0)),
        bound: if is_sparse {
            Bound::Grid
        } else {
            profile.bound(waves, &crowded)
        },
        lowered: run.defaults.lowered.clone(),
    };
    let mut timing = Timing {
        estimate: Some(estimate),
        ..Timing::default()
    };
    if depth == Depth::Time {
        return Ok(timing);
    }

    let evidence = Evidence::new(code, &run, &profile, &crowded, gpu);
    timing.slowdowns = Some(slowdown::find(&evidence, given));
    let most = Packing {
        groups_in_unit: (f64::from(gpu.processor.max_waves) / packing.waves_for_group)
            .floor()
            .max(packing.groups_in_unit),
        ..packing
    };
    // Without a grid, the GPU stays full.
    let many = groups.unwrap_or(packing.units * packing.groups_in_unit * most.groups_in_unit);
    let seconds = whole.unwrap_or(cycles / packing.units) / hertz;
    timing.detail = (depth == Depth::Detail).then(|| {
        Box::new(Detail {
            assumptions: run.assumptions(code, given),
            lines: summary::lines(&evidence),
            busy: PARTS
                .into_iter()
                .zip(profile.busy(waves, &crowded))
                .collect(),
            with_most_waves: (most.cycles(&profile, many) / packing.cycles(&profile, many))
                .min(1.0),
            hottest_loop: summary::hottest_loop(&evidence),
            executed: summary::mix(&evidence, 1.0, |_| true),
            roofline: summary::roofline(&evidence, &machine, groups.unwrap_or(1.0), seconds),
            reached: run::reached(code, &run.trace),
        })
    });
    Ok(timing)
}

fn resident_groups(kernel: &Kernel, threads: u32) -> Result<u32> {
    let mut launched = Kernel {
        target: kernel.target.clone(),
        figures: kernel.figures.clone(),
        allocation: kernel.allocation.clone(),
        ..Kernel::default()
    };
    launched.set_launch(Launch {
        block_size: Some(threads),
        ..kernel.launch
    });
    if let Some(why) = launched.why_it_cannot_launch() {
        bail!("it cannot launch: {why}");
    }
    let groups = launched
        .gpu()
        .zip(launched.demand(&launched.figures, launched.launch));
    let (gpu, demand) = groups.context("its LDS is unknown; --dynamic-lds gives it")?;
    Ok(gpu
        .resident_groups(gpu.what_counts(&demand), threads)
        .max(1))
}

impl Packing {
    /// For so many work-groups: the full rounds, and the last.
    fn cycles(&self, profile: &Profile, groups: f64) -> f64 {
        let round = |groups: f64| {
            let in_unit = (groups / self.units).ceil();
            profile
                .crowded(
                    in_unit * self.waves_for_group,
                    groups / in_unit / self.units,
                )
                .life
        };
        let resident = self.units * self.groups_in_unit;
        let (full, rest) = ((groups / resident).floor(), groups % resident);
        full * round(resident) + if rest > 0.0 { round(rest) } else { 0.0 }
    }
}

/// To six digits, so that a stored figure is the same on every machine.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}
