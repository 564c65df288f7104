//! Estimates a kernel's time from its machine code, and finds what slows it down. No I/O happens here.
//!
//! ```text
//! code, launch ─▶ groups, run ─▶ events ─┬▶ streams, reuse ─▶ cost, model, grid ─▶ timing, summary, activity, roofline
//!                                        └▶ assumption, slowdown
//! ```
//!
//! docs/estimate.md explains the model.

mod activity;
pub mod arguments;
mod assumption;
mod code;
mod compare;
mod cost;
mod evidence;
mod given;
mod grid;
pub mod groups;
pub mod launch;
mod model;
pub mod recorded;
mod relaunch;
pub mod result;
mod reuse;
mod roofline;
mod run;
mod slowdown;
mod streams;
mod summary;
pub mod total;

use anyhow::Result;

use arguments::Arguments;
pub use assumption::Assumption;
use assumption::Assumptions;
pub use code::Code;
pub use compare::Ratio;
use evidence::Evidence;
pub use given::{DEFAULTS, Given};
use grid::Grid;
pub use launch::Launch;
pub use relaunch::better_launch;
use result::{Bound, Detail};
pub use result::{Estimate, MODEL};
pub use slowdown::{Advice, Means, Slowdown, SlowdownKind};

pub fn estimate(code: &Code, given: &Given) -> Result<Estimate> {
    let arguments = Arguments::of(code, given);
    let grid = Grid::new(code, given, &arguments, &DEFAULTS[0])?;
    let assumptions = Assumptions::of(code, given, &arguments, &grid.run);
    let is_varied = assumptions.all.iter().any(Assumption::is_varied);
    let other_defaults = DEFAULTS[1..].iter().filter(|_| is_varied);
    let others = Vec::from_iter(
        other_defaults.map(|defaults| Grid::new(code, given, &arguments, defaults).ok()),
    );

    let (run, profile, waves) = (&grid.run, &grid.profiles[0], grid.waves());
    let crowded = profile.crowded(waves, 1.0);
    let evidence = Evidence::new(&grid, &crowded);
    let detail = Detail {
        assumptions: assumptions.sentences,
        lines: activity::lines(&evidence),
        spent_on: activity::of_kernel(&evidence),
        overflowing_code_bytes: Some(evidence.machine.code_bytes)
            .filter(|&bytes| bytes > given.product.instruction_cache_bytes),
        median_error: given.product.measured_error(),
        better_launch: None,
        busy: cost::PARTS
            .into_iter()
            .zip(profile.busy(waves, &crowded))
            .collect(),
        with_most_waves: grid.with_most_waves(),
        hottest_loop: summary::hottest_loop(&evidence),
        executed: summary::mix(&evidence, 1.0, |_| true),
        roofline: roofline::of(code, &grid),
        reached: run.reached(code),
    };
    let other_run = others.iter().flatten().next().map(|other| &other.run);
    Ok(Estimate {
        model: MODEL,
        gpu: given.product.name.into(),
        block: run.start.block,
        grid: given.launch.grid.map(|grid| grid.axes()),
        arguments: arguments
            .values
            .into_values()
            .map(|value| value.meaning)
            .collect(),
        refused: arguments.refused,
        timing: grid.timing(),
        assumed: assumptions.all,
        alternatives: others
            .iter()
            .map(|other| other.as_ref().map(Grid::timing))
            .collect(),
        bound: if grid.is_sparse() {
            Bound::Grid
        } else {
            profile.bound(waves, &crowded)
        },
        slowdowns: slowdown::find(&evidence, &detail.roofline, other_run),
        total: None,
        detail: Some(detail),
    })
}
