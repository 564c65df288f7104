//! Slowdowns are patterns in a run's events and its code. Each kind has a file, and a row in [`RULES`].

mod agpr_copies;
mod bank_conflict;
mod cas_loop;
mod dispatch_packet;
mod double_precision;
mod flat_access;
mod kind;
mod lost_scalar_load;
mod narrow_access;
mod scattered_access;
mod serial_loads;
mod slow_division;
mod waterfall_loop;

use std::collections::{BTreeMap, BTreeSet};

use wave::dry::{Basis, Event, Touch};

use crate::evidence::Evidence;
use crate::given::Given;
use crate::run::{Run, touches};
pub use kind::{Slowdown, SlowdownKind};

type Rule = fn(&Evidence) -> Vec<Found>;

const RULES: [(SlowdownKind, Rule); 12] = [
    (SlowdownKind::SerialLoads, serial_loads::find),
    (SlowdownKind::NarrowAccess, narrow_access::find),
    (SlowdownKind::ScatteredAccess, scattered_access::find),
    (SlowdownKind::BankConflict, bank_conflict::find),
    (SlowdownKind::FlatAccess, flat_access::find),
    (SlowdownKind::CasLoop, cas_loop::find),
    (SlowdownKind::WaterfallLoop, waterfall_loop::find),
    (SlowdownKind::DoublePrecision, double_precision::find),
    (SlowdownKind::SlowDivision, slow_division::find),
    (SlowdownKind::AgprCopies, agpr_copies::find),
    (SlowdownKind::LostScalarLoad, lost_scalar_load::find),
    (SlowdownKind::DispatchPacket, dispatch_packet::find),
];

/// A slowdown matters if its instructions take this share of the time.
const NOTABLE_SHARE: f64 = 0.05;
/// Arithmetic hides behind memory in the model more than it does in a GPU. So that also matters if its
/// loop takes the first share of the time, and it is the second of the instructions there.
const NOTABLE_PART: (f64, f64) = (0.2, 0.1);
const MOST_OF_A_KIND: usize = 5;

/// What a rule reports.
#[derive(Default)]
struct Found {
    sites: BTreeSet<usize>,
    /// The site to point at, if that is not the costliest.
    culprit: Option<usize>,
    /// How often a wave meets it.
    count: f64,
    message: String,
    advice: String,
    /// If it lies in how far apart lanes' addresses are.
    pattern: Option<Pattern>,
    /// Set where the rule itself knows that it costs little.
    is_minor: bool,
}

#[derive(Clone, Copy)]
struct Pattern {
    site: usize,
    stride: Option<i64>,
    /// Of its address.
    basis: Basis,
}

impl Found {
    fn of<'e>(
        events: impl IntoIterator<Item = &'e Event>,
        message: impl Into<String>,
        advice: impl Into<String>,
    ) -> Found {
        let mut found = Found {
            message: message.into(),
            advice: advice.into(),
            ..Found::default()
        };
        for event in events {
            found.sites.insert(event.site);
            found.count += event.weight;
        }
        found
    }

    fn with_pattern(self, (event, touch): (&Event, &Touch)) -> Found {
        Found {
            pattern: Some(Pattern {
                site: event.site,
                stride: Some(touch.stride),
                basis: event.basis,
            }),
            ..self
        }
    }
}

type Accesses<'a> = Vec<(&'a Event, &'a Touch)>;

impl<'a> Evidence<'a> {
    /// The busiest wave's accesses that pass a test, by the user's line. Without lines, they go by their loops.
    fn accesses_by_line(
        &self,
        test: impl Fn(&Event, &Touch) -> bool,
    ) -> impl Iterator<Item = Accesses<'a>> {
        let mut groups = BTreeMap::<_, Accesses>::new();
        for (event, touch) in
            touches(self.events).filter(|(event, touch)| event.lanes > 0 && test(event, touch))
        {
            let line = self
                .code
                .place(event.site)
                .map(|place| (&place.file, place.line));
            let region = self.code.within(event.site).filter(|_| line.is_none());
            groups
                .entry((line, region, touch.direction as u8))
                .or_default()
                .push((event, touch));
        }
        groups.into_values()
    }

    /// The events of a loop, without those of the loops in it.
    fn events_in(&self, id: usize) -> impl Iterator<Item = &'a Event> {
        self.regions[&Some(id)].events.iter().copied()
    }

    /// The same for its sites.
    fn sites_of(&self, id: usize) -> BTreeSet<usize> {
        self.code.program.loops[id].sites.iter().copied().collect()
    }

    /// The loops that were entered.
    fn loops(&self) -> impl Iterator<Item = usize> {
        self.regions.keys().flatten().copied()
    }

    fn is_notable_arithmetic(&self, sites: &BTreeSet<usize>) -> bool {
        let mut executions = BTreeMap::<_, f64>::new();
        for &site in sites
            .iter()
            .filter(|&&site| self.profile.sites[site].stall == 0.0)
        {
            *executions.entry(self.code.within(site)).or_default() +=
                self.profile.sites[site].executions;
        }
        executions.iter().any(|(region, own)| {
            region.is_some()
                && self.regions.get(region).is_some_and(|all| {
                    all.share >= NOTABLE_PART.0 && *own >= NOTABLE_PART.1 * all.executions
                })
        })
    }
}

/// The costliest first. `other` is a run under other defaults.
pub fn find(evidence: &Evidence, given: &Given, other: Option<&Run>) -> Vec<Slowdown> {
    // A default can itself cause a stride. If so, another default gives another.
    let assumed = |Pattern {
                       site,
                       stride,
                       basis,
                   }| {
        let is_same = |run: &Run| {
            touches(run.events())
                .any(|(event, touch)| event.site == site && Some(touch.stride) == stride)
        };
        (basis.has(Basis::DEFAULTS) && !other.is_some_and(is_same)).then(|| {
            let arguments = Vec::from_iter(
                (0..given.arguments().count()).filter(|&index| basis.has(Basis::argument(index))),
            );
            match arguments[..] {
                [] => "it rests on the default launch; --block and --grid give yours".into(),
                [one] => format!("it rests on the default for argument {one}; --arg gives yours"),
                _ => format!(
                    "it rests on the defaults for arguments {}; --arg gives yours",
                    amdgpu::text::list(&arguments)
                ),
            }
        })
    };
    let mut all = Vec::new();
    for (kind, rule) in RULES {
        let share = |found: &Found| {
            found
                .sites
                .iter()
                .map(|&site| evidence.shares[site])
                .sum::<f64>()
        };
        let mut founds = rule(evidence);
        founds.sort_by(|a, b| share(b).total_cmp(&share(a)));
        // Many lines may each have a little of one fault.
        let is_widespread = founds
            .iter()
            .filter(|found| !found.is_minor)
            .map(share)
            .sum::<f64>()
            >= 4.0 * NOTABLE_SHARE;
        for (rank, found) in founds.into_iter().enumerate().take(MOST_OF_A_KIND) {
            let costliest = found
                .sites
                .iter()
                .rev()
                .copied()
                .max_by(|&a, &b| evidence.shares[a].total_cmp(&evidence.shares[b]));
            let is_arithmetic = matches!(
                kind,
                SlowdownKind::DoublePrecision
                    | SlowdownKind::SlowDivision
                    | SlowdownKind::AgprCopies
                    | SlowdownKind::WaterfallLoop
            );
            let is_notable = share(&found) >= NOTABLE_SHARE
                || is_widespread && rank == 0
                || is_arithmetic && evidence.is_notable_arithmetic(&found.sites);
            let matters = is_notable && !found.is_minor;
            all.push(Slowdown {
                kind,
                location: found
                    .culprit
                    .or(costliest)
                    .and_then(|site| evidence.code.place(site))
                    .cloned(),
                share: (share(&found) * 1000.0).round() / 1000.0,
                count: (found.count * 100.0).round() / 100.0,
                matters,
                assumed: found.pattern.filter(|_| matters).and_then(assumed),
                message: found.message,
                advice: found.advice,
            });
        }
    }
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    all
}
