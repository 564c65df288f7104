//! Loads that wait for each other though they need not.
//!
//! A wave hides the latency of memory by having several loads under way. Here it asks for one or
//! two, waits, and only then asks for the next, whose address it already had. A store that may
//! alias, a guard on each load, or a loop that is not unrolled keeps the compiler from doing better.

use std::collections::{BTreeMap, BTreeSet};

use super::{Evidence, Found, Means};
use crate::run::touches;
use isa::access::Direction;
use isa::work::Work;
use wave::dry::Event;

/// So many needless round trips, of so few loads each, are worth a mention.
const LEAST_TRIPS: f64 = 3.0;
const FEW_LOADS: usize = 2;
/// The loads that are under way together once it is cured.
const TOGETHER: f64 = 4.0;

/// The needless round trips of a loop.
#[derive(Default)]
struct Waits<'a> {
    /// The first load of each.
    firsts: Vec<&'a Event>,
    sites: BTreeSet<usize>,
    /// Whether a store, or a guard, comes before any.
    has_store: bool,
    has_guard: bool,
}

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let (code, events) = (evidence.code, evidence.events);
    let mut regions = BTreeMap::<_, Waits>::new();
    for pair in evidence
        .trips
        .windows(2)
        .filter(|pair| pair.iter().all(|trip| trip.loads.len() <= FEW_LOADS))
    {
        let (start, first) = (pair[0].loads[0], pair[1].loads[0]);
        let between = &events[start..=first];
        let needs_it = |at: usize| {
            events[at]
                .basis
                .last_load()
                .is_some_and(|load| load >= start)
        };
        let is_ordered = between
            .iter()
            .any(|event| code.work(event.site) == Work::Barrier)
            || touches(between)
                .any(|(_, touch)| touch.is_coherent || touch.direction == Direction::Atomic)
            || (start..first).any(|at| events[at].steers && needs_it(at));
        let is_in_cache = touches([&events[first]])
            .all(|(_, touch)| touch.miss_rate == 0.0 && touch.distance == 0.0);
        let region = code.within(events[first].site);
        if is_ordered
            || is_in_cache
            || pair[1].loads.iter().copied().any(needs_it)
            || region != code.within(events[start].site)
        {
            continue;
        }
        let waits = regions.entry(region).or_default();
        waits.firsts.push(&events[first]);
        waits.sites.extend(
            pair.iter()
                .flat_map(|trip| &trip.loads)
                .map(|&at| events[at].site),
        );
        waits.has_store |= touches(between).any(|(_, touch)| {
            touch.direction == Direction::Store && touch.space == wave::Space::Global
        });
        waits.has_guard |= between.iter().filter(|event| event.steers).count() > 2;
    }
    let describe = |(region, waits): (Option<usize>, Waits)| {
        let trips: f64 = waits.firsts.iter().map(|event| event.weight).sum();
        let message = match region {
            Some(_) => "in this loop, each load is waited for before the next is issued, though none needs another".into(),
            None => format!("{:.0} round trips to memory come one after another, though none needs the one before", trips + 1.0),
        };
        let advice = [
            waits.has_store.then(|| Means::Restrict.to("mark the pointers `__restrict__`, if the stores between the loads never touch what those read")),
            region.map(|_| Means::Unroll.to("unroll the loop")),
            Some(Means::Rewrite.to(match waits.has_guard {
                true => "put one guard around all the loads",
                false => "load several values first, and use them afterwards",
            })),
        ];
        (trips >= LEAST_TRIPS).then(|| Found {
            culprit: Some(waits.firsts[0].site),
            sites: waits.sites,
            ..Found::of(
                waits.firsts,
                message,
                advice.into_iter().flatten(),
                |_, _, cost| cost.latency /= TOGETHER,
            )
        })
    };
    regions.into_iter().filter_map(describe).collect()
}
