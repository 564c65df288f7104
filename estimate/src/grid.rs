//! One kernel's estimate: how its work-groups fill the GPU, and how long they then take.

use anyhow::Result;

use crate::code::Code;
use crate::cost::{Machine, PARTS};
use crate::evidence::Evidence;
use crate::given::Given;
use crate::model::Profile;
use crate::result::{Bound, Detail, Estimate, MODEL};
use crate::run::{self, Run};
use crate::{slowdown, summary};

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
pub fn estimate(code: &Code, given: &Given, like: Option<&Estimate>) -> Result<Estimate> {
    let (product, gpu) = (given.product, given.gpu);
    let mut run = Run::new(code, given, like.map(|other| other.lowered.clone()))?;
    let packing = Packing {
        units: f64::from(product.compute_units / gpu.units()),
        groups_in_unit: (given.resident_groups)(run.start.threads() as u32)?.into(),
        waves_for_group: run.start.waves() as f64 / f64::from(gpu.simds()),
    };
    run.find_sharing(code, (packing.units * packing.groups_in_unit) as u32);
    let waves = packing.groups_in_unit * packing.waves_for_group;
    let machine = Machine::new(product, gpu, &run, waves);
    let profile = Profile::of(code, &run, &machine);
    let crowded = profile.crowded(waves, 1.0);

    let (grid, hertz) = (
        given.launch.grid.map(|grid| grid.axes()),
        product.gigahertz * 1e9,
    );
    let groups = grid.map(|axes| axes.map(f64::from).iter().product::<f64>());
    let cycles = crowded.life / packing.groups_in_unit;
    let whole = groups.map(|groups| packing.cycles(&profile, groups));
    let is_sparse = groups
        .zip(whole)
        .is_some_and(|(groups, whole)| groups * cycles / packing.units < FULL_ENOUGH * whole);
    let evidence = Evidence::new(code, &run, &profile, &crowded, gpu);
    let most = Packing {
        groups_in_unit: (f64::from(gpu.processor.max_waves) / packing.waves_for_group)
            .floor()
            .max(packing.groups_in_unit),
        ..packing
    };
    // Without a grid, the GPU stays full.
    let many = groups.unwrap_or(packing.units * packing.groups_in_unit * most.groups_in_unit);
    let seconds = whole.unwrap_or(cycles / packing.units) / hertz;
    let detail = Detail {
        assumptions: run.assumptions(code, given),
        lines: summary::lines(&evidence),
        busy: PARTS
            .into_iter()
            .zip(profile.busy(waves, &crowded))
            .collect(),
        with_most_waves: (most.cycles(&profile, many) / packing.cycles(&profile, many)).min(1.0),
        hottest_loop: summary::hottest_loop(&evidence),
        executed: summary::mix(&evidence, 1.0, |_| true),
        roofline: summary::roofline(&evidence, &machine, groups.unwrap_or(1.0), seconds),
        reached: run::reached(code, &run.trace),
    };
    Ok(Estimate {
        model: MODEL,
        gpu: product.name.into(),
        block: run.start.block,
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
        slowdowns: slowdown::find(&evidence, given),
        detail: Some(detail),
    })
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
