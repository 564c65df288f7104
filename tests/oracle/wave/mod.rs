//! The wave run: private programs as gfx942 machine code, on 64 lanes. See tests/oracle/README.md.

mod check;
mod dry;
mod expected;
mod fills;
mod floats;
mod gpu;
mod races;
mod shuffles;
mod source;
mod versus;

pub use gpu::FOR_OTHER_WAVES;

use std::env;
use std::ops::Range;

use rayon::prelude::*;

use crate::batch::{self, BATCH};
use crate::generate::Family;
use crate::report::{Fault, Report};
use crate::tools::Plugin;
use crate::{BUGGY_PLUGIN, batches, chosen_seeds_or};
use check::check;

/// A quick run takes a few seeds from each of this many batches, so that it meets every pipeline.
const PIPELINES: u64 = 7;

#[test]
fn stock_builds_agree_with_the_ir() {
    run(None, 8);
}

#[test]
fn every_lane_keeps_its_meaning() {
    run(Some(&Plugin::as_shipped()), 12);
}

#[test]
fn catches_a_divergent_index_taken_as_uniform() {
    let plugin = Plugin {
        path: BUGGY_PLUGIN.clone(),
        planted_bug: Some("index-as-uniform"),
    };
    let failures = quick(8).flat_map(|seeds| check(seeds, Some(&plugin)).failures);
    let mut mismatches = failures.filter(|failure| failure.fault == Fault::Mismatch);
    let alone = |seed| seed..seed + 1;
    // A seed that fails without the bug too would prove nothing.
    let caught = mismatches
        .find(|failure| check(alone(failure.seed), Some(&Plugin::as_shipped())).agreed == 1);
    let failure = caught.expect("the bug went unnoticed");
    println!("seed {}: {}", failure.seed, failure.cause);
    let on_one_lane = batch::check(Family::Private, alone(failure.seed), &plugin);
    assert_eq!(on_one_lane.agreed, 1, "one lane shows it:\n{on_one_lane}");
}

fn quick(per_batch: u64) -> impl Iterator<Item = Range<u64>> {
    (0..PIPELINES).map(move |number| number * BATCH..number * BATCH + per_batch)
}

fn run(plugin: Option<&Plugin>, per_quick_batch: u64) {
    let batches: Vec<_> = match env::var_os("WAVEFIT_ORACLE_SEEDS") {
        Some(_) => batches(chosen_seeds_or(0..0)).collect(),
        None => quick(per_quick_batch).collect(),
    };
    let count: u64 = batches.iter().map(|seeds| seeds.end - seeds.start).sum();
    let reports = batches.into_par_iter().map(|seeds| check(seeds, plugin));
    let mut report = reports.reduce(Report::default, Report::merge);
    report.wave_run = Some(plugin.map_or("wave-stock", |_| "wave"));
    println!("{report}");
    assert!(report.failures.is_empty(), "some programs failed on a wave");
    assert!(
        count < 50 || report.aside.len() as u64 * 50 <= count,
        "over 2% of the programs went unchecked"
    );
}
