//! Loads that wait for each other though they need not.
//!
//! A wave hides the latency of memory by having several loads under way. Here it asks for one or
//! two, waits, and only then asks for the next, whose address it already had. A store that may
//! alias, a guard on each load, or a loop that is not unrolled keeps the compiler from doing better.

use std::collections::BTreeMap;

use super::{Evidence, Found};
use crate::run::touches;
use isa::access::Direction;
use isa::work::Work;

/// So many needless round trips, of so few loads each, are worth a mention.
const LEAST_TRIPS: f64 = 3.0;
const FEW_LOADS: usize = 2;
/// The share of its time in which a wave by itself does nothing but wait for them.
const NOTABLE_STALL: f64 = 0.4;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let (code, events) = (evidence.code, evidence.events);
    // For each loop: the needless trips, and whether a store, or a guard, comes before any.
    let mut regions = BTreeMap::<_, (Found, bool, bool)>::new();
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
        let (found, stores, guards) = regions.entry(region).or_default();
        found.count += events[first].weight;
        found.sites.extend(
            pair.iter()
                .flat_map(|trip| &trip.loads)
                .map(|&at| events[at].site),
        );
        found.culprit.get_or_insert(events[first].site);
        *stores |= touches(between).any(|(_, touch)| {
            touch.direction == Direction::Store && touch.space == wave::Space::Global
        });
        *guards |= between.iter().filter(|event| event.steers).count() > 2;
    }
    let describe = |(region, (found, stores, guards)): (Option<usize>, (Found, bool, bool))| {
        let stall: f64 = found
            .sites
            .iter()
            .map(|&site| evidence.profile.sites[site].stall)
            .sum();
        let advice = [
            stores.then_some("mark the pointers `__restrict__`, if the stores between the loads never touch what those read"),
            guards.then_some("put one guard around all the loads"),
            region.map(|_| "unroll the loop"),
        ];
        let advice = Vec::from_iter(advice.into_iter().flatten());
        Found {
            message: match region {
                Some(_) => "in this loop, each load is waited for before the next is issued, though none needs another".into(),
                None => format!("{:.0} round trips to memory come one after another, though none needs the one before", found.count + 1.0),
            },
            advice: if advice.is_empty() { "load all the values first, and use them afterwards".into() } else { advice.join("; ") },
            is_minor: stall < NOTABLE_STALL * evidence.profile.life,
            ..found
        }
    };
    regions
        .into_iter()
        .filter(|each| each.1.0.count >= LEAST_TRIPS)
        .map(describe)
        .collect()
}
