//! What summaries and slowdowns are drawn from.

use std::collections::BTreeMap;

use wave::dry::Event;

use crate::code::Code;
use crate::cost::Machine;
use crate::grid::Grid;
use crate::model::{self, Crowded, Profile, RoundTrip};
use crate::run::Run;

/// The innermost loop around some code, if there is one.
pub type Region = Option<usize>;

#[derive(Default)]
pub struct RegionTally<'a> {
    /// Those of the busiest wave.
    pub events: Vec<&'a Event>,
    pub share: f64,
    pub executions: f64,
}

/// A run's typical group, with what the model made of it.
pub struct Evidence<'a> {
    pub code: &'a Code<'a>,
    pub grid: &'a Grid<'a>,
    pub machine: Machine<'a>,
    pub run: &'a Run,
    pub profile: &'a Profile,
    /// Of the busiest wave.
    pub events: &'a [Event],
    pub trips: Vec<RoundTrip>,
    /// Of the time, for each site.
    pub shares: Vec<f64>,
    pub regions: BTreeMap<Region, RegionTally<'a>>,
}

impl<'a> Evidence<'a> {
    pub fn new(grid: &'a Grid<'a>, crowded: &Crowded) -> Evidence<'a> {
        let (code, run, profile) = (grid.code, &grid.run, &grid.profiles[0]);
        let (events, shares) = (run.typical().busiest_wave(), profile.shares(crowded));
        let mut regions = BTreeMap::<Region, RegionTally>::new();
        for (site, tally) in profile
            .sites
            .iter()
            .enumerate()
            .filter(|(_, tally)| tally.executions > 0.0)
        {
            let region = regions.entry(code.within(site)).or_default();
            region.share += shares[site];
            region.executions += tally.executions;
        }
        for event in events {
            regions
                .entry(code.within(event.site))
                .or_default()
                .events
                .push(event);
        }
        let trips = model::round_trips(code, events, grid.given.gpu.processor.generation);
        Evidence {
            code,
            grid,
            machine: grid.machine(run.typical()),
            run,
            profile,
            events,
            trips,
            shares,
            regions,
        }
    }
}
