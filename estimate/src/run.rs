//! Which dry runs are made of a kernel, and what they assumed.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use isa::access::{Direction, Unit};
use wave::Space;
use wave::dry::{self, Basis, Event, Start, Touch, Trace};

use super::code::Code;
use crate::given::{DEFAULT_NUMBER, Defaults, Given};
use amdgpu::text::list;

/// If the defaults reach less of the code than this, then smaller values are tried, so many at most.
const ENOUGH_REACHED: f64 = 0.5;
const MAX_LOWERINGS: usize = 24;
/// How many work-groups along x and along y are looked at, to see what they share.
const NEIGHBOURS: [u32; 2] = [32, 4];

/// One work-group's events. The model and the slowdowns need nothing else of a run.
pub struct Run {
    pub start: Start,
    pub(crate) defaults: Defaults,
    pub group: [u32; 3],
    pub trace: Trace,
    /// For each buffer, how many work-groups that run at one time want each line.
    pub sharing: BTreeMap<u64, f64>,
}

pub fn follow(
    code: &Code,
    start: &Start,
    waves: impl IntoIterator<Item = ([u32; 3], usize)>,
) -> Result<Trace> {
    dry::run(&code.program, start, waves).map_err(|(site, stop)| match code.place(site) {
        Some(place) => anyhow!("{stop} (line {})", place.line),
        None => anyhow!("{stop}"),
    })
}

fn events(trace: &Trace) -> impl Iterator<Item = &Event> {
    trace.waves.iter().flatten()
}

fn steering(trace: &Trace) -> Basis {
    events(trace)
        .filter(|event| event.steers)
        .map(|event| event.basis)
        .collect()
}

/// The share of the instructions that some wave gets to.
pub fn reached(code: &Code, trace: &Trace) -> f64 {
    let mut seen = vec![false; code.instructions.len()];
    events(trace).for_each(|event| seen[event.site] = true);
    seen.iter().filter(|&&each| each).count() as f64 / seen.len() as f64
}

impl Run {
    /// With `lowered`, it makes the assumptions of another build's run.
    pub fn new(code: &Code, given: &Given, lowered: Option<Vec<(usize, u32)>>) -> Result<Run> {
        let is_free = lowered.is_none();
        let run = Run::with(code, given, Defaults::usual(lowered.unwrap_or_default()))?;
        match is_free.then(|| run.lowerings(code, given)) {
            Some(lowered) if !lowered.is_empty() => {
                Run::with(code, given, Defaults::usual(lowered)).or(Ok(run))
            }
            _ => Ok(run),
        }
    }

    /// The middle of a grid stands for all of it. But under a default, only the first group is sure to have work.
    pub(crate) fn with(code: &Code, given: &Given, defaults: Defaults) -> Result<Run> {
        let start = given.start(code, &defaults)?;
        let whole = |group| {
            follow(
                code,
                &start,
                (0..start.waves()).map(|number| (group, number)),
            )
        };
        let mut group = start.grid.map(|size| (size - 1) / 2);
        let mut trace = whole(group)?;
        if group != [0; 3] && steering(&trace).has(Basis::ARGUMENTS | Basis::DATA) {
            let (first, work) = (whole([0; 3])?, |trace: &Trace| reached(code, trace));
            if work(&first) > work(&trace) {
                (group, trace) = ([0; 3], first);
            }
        }
        Ok(Run {
            start,
            defaults,
            group,
            trace,
            sharing: BTreeMap::new(),
        })
    }

    /// With every number the same, a test such as `x < border` can end a kernel at once.
    fn lowerings(&self, code: &Code, given: &Given) -> Vec<(usize, u32)> {
        let score = |trace: &Trace| {
            (
                reached(code, trace),
                trace.waves[0].iter().map(|event| event.weight).sum::<f64>(),
            )
        };
        let (mut best, mut lowered, mut steers) =
            (score(&self.trace), Vec::new(), steering(&self.trace));
        let (count, mut tries) = (given.arguments().count(), 0);
        for (index, value) in [1, 0]
            .into_iter()
            .flat_map(|value| (0..count).map(move |index| (index, value)))
        {
            if best.0 >= ENOUGH_REACHED || tries == MAX_LOWERINGS {
                break;
            }
            if steers.has(Basis::argument(index))
                && lowered.iter().all(|&(other, _)| other != index)
            {
                tries += 1;
                let tried = Defaults::usual([&lowered[..], &[(index, value)]].concat());
                let trace = given
                    .start(code, &tried)
                    .and_then(|start| follow(code, &start, [([0; 3], 0)]));
                if let Some(trace) = trace
                    .ok()
                    .filter(|trace| score(trace).0 > 1.2 * best.0 && score(trace).1 > best.1)
                {
                    (best, lowered, steers) = (score(&trace), tried.lowered, steering(&trace));
                }
            }
        }
        lowered
    }

    /// Runs the first wave of some of the `resident` groups around this one, and sees how their lines overlap.
    pub fn find_sharing(&mut self, code: &Code, resident: u32) {
        let grid = self.start.grid;
        for (axis, running) in [resident, resident / grid[0]].into_iter().enumerate() {
            let count = NEIGHBOURS[axis].min(running).min(grid[axis]);
            let first = self.group[axis].min(grid[axis] - count);
            let neighbour = |number| {
                let mut group = self.group;
                group[axis] = number;
                (group, 0)
            };
            let Some(Ok(trace)) = (count > 1)
                .then(|| follow(code, &self.start, (first..first + count).map(neighbour)))
            else {
                continue;
            };
            let mut lines = BTreeMap::<u64, (f64, f64)>::new();
            for (event, touch) in
                touches(events(&trace)).filter(|each| each.1.direction != Direction::Store)
            {
                let sums = lines.entry(touch.buffer()).or_default();
                sums.0 += event.weight * f64::from(touch.new_to_wave);
                sums.1 += event.weight * f64::from(touch.new_to_group);
            }
            for (buffer, (wanted, distinct)) in lines.into_iter().filter(|each| each.1.1 > 0.0) {
                // What all of these share, so do the rest.
                let sharing = if wanted / distinct > f64::from(count) - 0.5 {
                    running.min(grid[axis]).into()
                } else {
                    wanted / distinct
                };
                *self.sharing.entry(buffer).or_insert(1.0) *= sharing.max(1.0);
            }
        }
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        events(&self.trace)
    }

    /// The wave that does the most.
    pub fn busiest_wave(&self) -> &[Event] {
        let work = |events: &&Vec<Event>| events.iter().map(|event| event.weight).sum::<f64>();
        self.trace
            .waves
            .iter()
            .rev()
            .max_by(|a, b| work(a).total_cmp(&work(b)))
            .map_or(&[], |events| events)
    }

    /// Those that bear on which instructions run, or on where they reach.
    pub fn assumptions(&self, code: &Code, given: &Given) -> Vec<String> {
        let steers = steering(&self.trace);
        let vector_touches = touches(self.events())
            .filter(|each| each.1.unit != Unit::Scalar && each.1.space != Space::Scratch);
        let addresses = Basis::from_iter(vector_touches.map(|each| each.0.basis));
        let (all, mut assumptions) = (steers | addresses, Vec::new());
        let [x, y, _] = self.start.block;
        if all.has(Basis::SHAPE) {
            assumptions.push(format!(
                "A block is taken to be {x} by {y} threads; --block gives yours."
            ));
        } else if given.threads().is_none() {
            assumptions.push(format!(
                "A block is taken to have {} threads; --block gives yours.",
                x * y
            ));
        }
        if all.has(Basis::GRID) {
            assumptions.push("The kernel reads the size of its grid, which is taken to be 1; --grid gives yours.".into());
        }
        let mut by_value = BTreeMap::<String, Vec<String>>::new();
        for (index, argument) in given
            .arguments()
            .enumerate()
            .filter(|each| all.has(Basis::argument(each.0)))
        {
            let lowered = self.defaults.lowered.iter().find(|each| each.0 == index);
            let value = match (lowered, argument.size) {
                _ if argument.kind != "by_value" => continue,
                (_, 9..) => format!(
                    "a struct of numbers from {} up",
                    lowered.map_or(DEFAULT_NUMBER, |each| each.1)
                ),
                (Some((_, value)), _) => value.to_string(),
                _ if argument.size == 1 || argument.is_float() => "1".into(),
                _ => DEFAULT_NUMBER.to_string(),
            };
            let name = argument
                .name
                .as_ref()
                .map_or(String::new(), |name| format!(" (`{name}`)"));
            by_value
                .entry(value)
                .or_default()
                .push(format!("{index}{name}"));
        }
        assumptions.extend(by_value.iter().map(|(value, names)| match &names[..] {
            [one] => format!("Argument {one} is taken to be {value}; --arg gives yours."),
            _ => format!(
                "Arguments {} are each taken to be {value}; --arg gives yours.",
                list(names)
            ),
        }));
        match (steers.has(Basis::DATA), addresses.has(Basis::DATA)) {
            (false, false) => {}
            (true, false) => assumptions.push("Some branches depend on data in memory, for which small numbers stand in.".into()),
            (false, true) => assumptions.push("Some addresses depend on data in memory, for which small numbers stand in.".into()),
            (true, true) => assumptions.push("Some branches and addresses depend on data in memory, for which small numbers stand in.".into()),
        }
        if let Some(&site) = self.trace.cut_short.first() {
            let place = code
                .place(site)
                .map_or(String::new(), |place| format!(" at line {}", place.line));
            assumptions.push(format!(
                "The end of a loop{place} could not be foreseen, so it was left after a few turns."
            ));
        }
        let reached = reached(code, &self.trace);
        if reached < ENOUGH_REACHED {
            assumptions.push(format!("The run reached {:.0}% of the kernel's instructions; the rest is taken not to run.", reached * 100.0));
        }
        assumptions
    }
}

/// The accesses among some events.
pub fn touches<'e>(
    events: impl IntoIterator<Item = &'e Event>,
) -> impl Iterator<Item = (&'e Event, &'e Touch)> {
    events
        .into_iter()
        .filter_map(|event| Some((event, event.touch.as_deref()?)))
}
