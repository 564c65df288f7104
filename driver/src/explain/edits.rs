//! Remedies for time that only the author can make: `__restrict__`, and more or less unrolling.

use std::time::Duration;

use anyhow::Result;

use super::advice::plain;
use super::trial::timing_after;
use crate::judge::Pace;
use crate::model::explanation::{Attempt, Change, Outcome, RESTRICT, Remedy, RemedyKind, Site};
use crate::model::{Figures, Kernel, Location, SlowdownKind, Timing};
use crate::request::Request;
use crate::system::process::cpu_spent;
use crate::text::list;
use crate::toolchain::edit::{self, Edit};
use crate::toolchain::{Build, Recipe, Trial};

const MOST_LOOPS: usize = 8;
const MORE_UNROLLING: u32 = 8;
/// The most that an edit which frees many registers may add to the estimate.
const PRICE_OF_REGISTERS: f64 = 1.1;
/// These can come from a store that may alias.
const CURED_BY_RESTRICT: [SlowdownKind; 3] = [
    SlowdownKind::SerialLoads,
    SlowdownKind::NarrowAccess,
    SlowdownKind::LostScalarLoad,
];

struct After {
    figures: Figures,
    timing: Timing,
}

struct Tester<'a> {
    request: &'a Request,
    build: &'a Build<'a>,
    kernel: &'a Kernel,
    time_left: Duration,
    tried: Vec<Attempt>,
}

/// Adds the remedies that help to a kernel that has its timing and its explanation.
pub fn add(
    request: &Request,
    build: &Build,
    kernel: &mut Kernel,
    time_left: Duration,
) -> Result<()> {
    let timing = kernel.timing().unwrap_or_default();
    let has = |kinds: &[SlowdownKind]| {
        timing
            .notable_slowdowns()
            .any(|each| kinds.contains(&each.kind))
    };
    let is_tight =
        kernel.figures.vgpr_spills > Some(0) || crate::tune::is_limited_by_registers(kernel);
    if timing.estimate.is_none() || !build.job.optimize || !(is_tight || has(&CURED_BY_RESTRICT)) {
        return Ok(());
    }
    let (text, mut found) = (build.front_end_text()?, Vec::new());
    let mut tester = Tester {
        request,
        build,
        kernel,
        time_left,
        tried: Vec::new(),
    };
    if has(&CURED_BY_RESTRICT) {
        found.extend(tester.restrict(edit::aliasing_arguments(text, &kernel.name))?);
    }
    let loops = edit::loops(text, &kernel.name);
    let hottest = timing
        .detail
        .as_ref()
        .and_then(|detail| detail.hottest_loop.as_ref()?.location.as_ref());
    let is_hottest = |place: &&Location| {
        hottest.is_some_and(|at| at.line == place.line) && has(&[SlowdownKind::SerialLoads])
    };
    found.extend(tester.unroll(loops.iter().filter(is_hottest), MORE_UNROLLING)?);
    found.extend(tester.unroll(loops.iter().filter(|_| is_tight), 1)?);
    let tried = tester.tried;
    for (change, After { figures, timing }) in found {
        let (kind, message) = (change.kind, change.message.clone());
        kernel.edit_timing(|own| drop(own.after_remedies.insert(message.clone(), timing)));
        let remedy = Remedy {
            kind,
            message,
            changes: vec![change],
            after: figures,
            costs: Vec::new(),
        };
        kernel
            .explanation
            .get_or_insert_default()
            .remedies
            .push(remedy);
    }
    kernel
        .explanation
        .get_or_insert_default()
        .tried
        .extend(tried);
    Ok(())
}

fn ratio(after: &After) -> f64 {
    after.timing.time_ratio.unwrap_or(f64::INFINITY)
}

impl Tester<'_> {
    /// The result, if the edit helps.
    fn run(
        &mut self,
        edit: Edit,
        kind: RemedyKind,
        message: Option<&str>,
    ) -> Result<Option<After>> {
        let (start, kernels) = (cpu_spent(), vec![self.kernel.name.clone()]);
        let recipe = Recipe {
            kernels,
            edit: Some(edit),
            cpu_limit: Some(self.time_left),
            ..Recipe::default()
        };
        let trial = if self.time_left.is_zero() {
            Trial::OutOfTime
        } else {
            self.build.try_out(&recipe)?
        };
        self.time_left = self.time_left.saturating_sub(cpu_spent() - start);
        let (after, outcome, error) = match trial {
            Trial::Built(mut compiled) => {
                let after = timing_after(self.request, self.kernel, &mut compiled)
                    .map(|(figures, timing)| After { figures, timing });
                let after = after.ok().filter(|after| self.helps(after));
                let outcome = if after.is_some() {
                    Outcome::Helped
                } else {
                    Outcome::NoGain
                };
                (after, outcome, None)
            }
            Trial::Failed(error) => (None, Outcome::Failed, Some(format!("{error:#}"))),
            _ => (None, Outcome::OutOfTime, None),
        };
        let scratch_bytes = after
            .as_ref()
            .map_or(self.kernel.figures.scratch_bytes, |after| {
                after.figures.scratch_bytes
            });
        self.tried.extend(message.map(|message| Attempt {
            kind,
            message: message.into(),
            outcome,
            scratch_bytes,
            error,
        }));
        Ok(after)
    }

    fn helps(&self, after: &After) -> bool {
        let (before, timing) = (
            &self.kernel.figures,
            self.kernel.timing().unwrap_or_default(),
        );
        let is_gone = |kind| {
            after
                .timing
                .notable_slowdowns()
                .all(|each| each.kind != kind)
        };
        let ends_one =
            timing.notable_slowdowns().any(|each| is_gone(each.kind)) && ratio(after) < 1.0;
        let frees_many = after.figures.occupancy > before.occupancy
            && after.figures.vgpr.map(|count| count * 4 / 3) <= before.vgpr;
        after.figures.scratch_bytes <= before.scratch_bytes
            && (Pace::of(ratio(after)) == Pace::Faster
                || ends_one
                || frees_many && ratio(after) <= PRICE_OF_REGISTERS)
    }

    /// All of them first, and then without each that makes no difference.
    fn restrict(
        &mut self,
        mut arguments: Vec<(usize, Option<String>)>,
    ) -> Result<Option<(Change, After)>> {
        let edit =
            |chosen: &[(usize, _)]| Edit::Restrict(chosen.iter().map(|each| each.0).collect());
        let (kind, message) = (
            RemedyKind::Combination,
            Some("mark the pointers `__restrict__`"),
        );
        let all = (!arguments.is_empty())
            .then(|| self.run(edit(&arguments), kind, message))
            .transpose()?;
        let Some(mut best) = all.flatten() else {
            return Ok(None);
        };
        let (least, trips) = (ratio(&best), best.timing.round_trips());
        for at in (0..arguments.len()).rev() {
            let fewer = [&arguments[..at], &arguments[at + 1..]].concat();
            let after = (!fewer.is_empty())
                .then(|| self.run(edit(&fewer), kind, None))
                .transpose()?
                .flatten();
            if let Some(after) = after
                .filter(|after| ratio(after) <= least * 1.01 && after.timing.round_trips() <= trips)
            {
                (arguments, best) = (fewer, after);
            }
        }
        let name = |(index, name): &(usize, Option<String>)| {
            name.as_ref()
                .map_or(format!("argument {index}"), |name| format!("`{name}`"))
        };
        let names = list(&Vec::from_iter(arguments.iter().map(name)));
        let location = self
            .kernel
            .explanation
            .as_ref()
            .and_then(|each| each.location.clone());
        let change = Change {
            opencl: Some("restrict".into()),
            sites: arguments
                .into_iter()
                .map(|(_, name)| Site {
                    name,
                    location: location.clone(),
                })
                .collect(),
            be_sure: Some(format!(
                "in every launch, what the kernel writes through any pointer never overlaps what it reaches through {names}, unless that is the same pointer"
            )),
            ..plain(
                kind,
                format!("mark {names} `__restrict__`"),
                Some(RESTRICT.into()),
            )
        };
        Ok(Some((change, best)))
    }

    /// The one loop that gains most.
    fn unroll<'l>(
        &mut self,
        loops: impl Iterator<Item = &'l Location>,
        count: u32,
    ) -> Result<Option<(Change, After)>> {
        let mut found = Vec::new();
        for place in loops.take(MOST_LOOPS) {
            let message = match count {
                1 => format!("keep the loop at line {} from being unrolled", place.line),
                _ => format!("unroll the loop at line {} {count} times", place.line),
            };
            if let Some(after) = self.run(
                Edit::Unroll(place.clone(), count),
                RemedyKind::Unroll,
                Some(&message),
            )? {
                let mut change = plain(
                    RemedyKind::Unroll,
                    message,
                    Some(format!("#pragma unroll {count}")),
                );
                (change.value, change.sites) = (
                    Some(count),
                    vec![Site {
                        name: None,
                        location: Some(place.clone()),
                    }],
                );
                found.push((change, after));
            }
        }
        Ok(found
            .into_iter()
            .min_by(|a, b| ratio(&a.1).total_cmp(&ratio(&b.1))))
    }
}
