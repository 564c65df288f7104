//! Slowdowns are patterns in a run's events and its code. Each kind has a file, and a row in [`RULES`].
//!
//! A rule also says what its instructions would cost if the fault were cured. The model then runs again
//! with those costs, and the slowdown is worth the difference.

mod agpr_copies;
mod bank_conflict;
mod cas_loop;
mod contended_atomic;
mod device_fence;
mod dispatch_packet;
mod double_precision;
mod flat_access;
mod idle_lanes;
mod kind;
mod lost_scalar_load;
mod misaligned_lds;
mod narrow_access;
mod scattered_access;
mod serial_loads;
mod slow_division;
mod waterfall_loop;

use std::collections::{BTreeMap, BTreeSet};

use wave::dry::{Basis, Event, Touch};

use crate::cost::Cost;
use crate::evidence::Evidence;
use crate::result::Roofline;
use crate::run::{Run, touches};
pub use kind::{Advice, Means, Slowdown, SlowdownKind};

type Rule = fn(&Evidence) -> Vec<Found>;

const RULES: [(SlowdownKind, Rule); 16] = [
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
    (SlowdownKind::ContendedAtomic, contended_atomic::find),
    (SlowdownKind::DeviceFence, device_fence::find),
    (SlowdownKind::IdleLanes, idle_lanes::find),
    (SlowdownKind::MisalignedLds, misaligned_lds::find),
];

/// A slowdown matters if its cure saves this share of the time.
const NOTABLE_SAVING: f64 = 0.05;
/// Instructions with less of the time than this are not worth running the model again.
const NEGLIGIBLE_SHARE: f64 = 0.002;
const MOST_OF_A_KIND: usize = 5;

/// Lowers the cost of an event to what it would be without the fault.
type Cure = Box<dyn Fn(&Evidence, &Event, &mut Cost)>;

/// Of the estimate, and with no grid also of a lone work-group's time.
type Saving = (f64, Option<f64>);

/// What a rule reports.
struct Found {
    sites: BTreeSet<usize>,
    /// The site to point at, if that is not the costliest.
    culprit: Option<usize>,
    /// How often a wave meets it.
    count: f64,
    message: String,
    advice: Vec<Advice>,
    /// For the events of its sites.
    cure: Cure,
    /// If it lies in how far apart lanes' addresses are.
    pattern: Option<Pattern>,
    /// Anything else that it rests on.
    assumed: Option<&'static str>,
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
        advice: impl IntoIterator<Item = Advice>,
        cure: impl Fn(&Evidence, &Event, &mut Cost) + 'static,
    ) -> Found {
        let (mut sites, mut count) = (BTreeSet::new(), 0.0);
        for event in events {
            sites.insert(event.site);
            count += event.weight;
        }
        Found {
            sites,
            culprit: None,
            count,
            message: message.into(),
            advice: Vec::from_iter(advice),
            cure: Box::new(cure),
            pattern: None,
            assumed: None,
        }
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

    /// The share of the time that a finding's instructions take.
    fn share(&self, found: &Found) -> f64 {
        found.sites.iter().map(|&site| self.shares[site]).sum()
    }

    /// The share of the time that curing all of these would save.
    fn saving(&self, founds: &[Found]) -> Saving {
        if founds.iter().map(|found| self.share(found)).sum::<f64>() < NEGLIGIBLE_SHARE {
            return (0.0, None);
        }
        let mut cures = vec![None; self.shares.len()];
        for found in founds {
            found
                .sites
                .iter()
                .for_each(|&site| cures[site] = Some(&found.cure));
        }
        self.grid.saving(&self.machine, &|event, cost| {
            cures[event.site]
                .iter()
                .for_each(|cure| cure(self, event, cost))
        })
    }

    /// The costliest findings of one kind, each with its saving.
    fn weigh(&self, mut founds: Vec<Found>) -> Vec<(Saving, Found)> {
        founds.sort_by(|one, other| self.share(other).total_cmp(&self.share(one)));
        let each = founds.chunks(1).take(MOST_OF_A_KIND);
        let mut savings = Vec::from_iter(each.map(|one| self.saving(one)));
        // Many lines may each have a little of one fault.
        if founds.len() > 1
            && savings.iter().all(|saving| saving.0 < NOTABLE_SAVING)
            && let together @ ((NOTABLE_SAVING.., _) | (_, Some(NOTABLE_SAVING..))) =
                self.saving(&founds)
        {
            let others = amdgpu::text::count(founds.len() - 1, "more place");
            founds[0].message += &format!(", and so in {others}");
            savings[0] = together;
        }
        savings.into_iter().zip(founds).collect()
    }
}

/// The costliest first. `other` is a run under other defaults.
pub fn find(evidence: &Evidence, roofline: &Roofline, other: Option<&Run>) -> Vec<Slowdown> {
    let given = evidence.grid.given;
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
        for ((saving, alone), mut found) in evidence.weigh(rule(evidence)) {
            let sites = found.sites.iter().rev().copied();
            let costliest =
                sites.max_by(|&a, &b| evidence.shares[a].total_cmp(&evidence.shares[b]));
            let matters = saving >= NOTABLE_SAVING && !roofline.is_reached();
            let share_alone = alone.filter(|&alone| alone >= NOTABLE_SAVING && !matters);
            found
                .advice
                .retain(|piece| piece.means.suits(given.is_triton));
            all.push(Slowdown {
                kind,
                location: found
                    .culprit
                    .or(costliest)
                    .and_then(|site| evidence.code.place(site))
                    .cloned(),
                share: saving,
                share_alone,
                count: (found.count * 100.0).round() / 100.0,
                matters,
                assumed: found
                    .pattern
                    .filter(|_| matters || share_alone.is_some())
                    .and_then(assumed)
                    .or(found.assumed.map(String::from)),
                message: found.message,
                advice: found.advice,
            });
        }
    }
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    all
}
