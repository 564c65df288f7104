//! The dry runs of a kernel under one set of defaults.

use std::collections::BTreeMap;

use anyhow::Result;
use isa::access::Direction;
use wave::dry::{Basis, Event, Start, Touch};

use crate::arguments::Arguments;
use crate::code::Code;
use crate::given::{Defaults, Given};
use crate::groups::{Groups, Sample};
use crate::launch::volume;

/// How many work-groups along x and along y are looked at, to see what they share.
const NEIGHBOURS: [u32; 2] = [32, 4];

pub struct Run {
    pub start: Start,
    /// Those that do the most of the grid's work come first.
    pub groups: Groups,
    /// For each buffer, how many work-groups that run at one time want each line.
    pub sharing: BTreeMap<u64, f64>,
    /// The same for the lines that all groups want.
    pub sharing_by_all: f64,
}

impl Run {
    pub fn new(
        code: &Code,
        given: &Given,
        arguments: &Arguments,
        defaults: &Defaults,
    ) -> Result<Run> {
        let start = given.start(code, arguments, defaults)?;
        let mut groups = match given.launch.grid {
            Some(_) => Groups::of_grid(code, &start)?,
            None => Groups::just(
                code,
                &start,
                start.grid.map(|size| defaults.group.min(size - 1)),
            )?,
        };
        let work = |sample: &Sample| sample.share * sample.amount.0[0];
        groups
            .samples
            .sort_by(|one, other| work(other).total_cmp(&work(one)));
        Ok(Run {
            start,
            groups,
            sharing: BTreeMap::new(),
            sharing_by_all: f64::INFINITY,
        })
    }

    /// The group that stands for the kernel, where one must.
    pub fn typical(&self) -> &Sample {
        &self.groups.samples[0]
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.groups
            .samples
            .iter()
            .flat_map(|sample| sample.trace.events())
    }

    /// Runs the first wave of some of the `resident` groups around the typical one, and sees how their lines overlap.
    pub fn find_sharing(&mut self, code: &Code, resident: u32, l2_bytes: u32) {
        let (grid, typical) = (self.start.grid, self.typical().group);
        let for_all = touches(self.typical().trace.events())
            .filter(|(event, _)| !event.basis.has(Basis::GROUP));
        let bytes: f64 = for_all
            .map(|(event, touch)| event.weight * f64::from(touch.new_bytes))
            .sum();
        let groups = volume(grid);
        // What does not fit the cache is read again by each round of groups.
        self.sharing_by_all = if bytes <= l2_bytes.into() {
            groups
        } else {
            groups.min(resident.into())
        };
        for (axis, running) in [resident, resident / grid[0]].into_iter().enumerate() {
            let count = NEIGHBOURS[axis].min(running).min(grid[axis]);
            let first = typical[axis].min(grid[axis] - count);
            let neighbour = |number| {
                let mut group = typical;
                group[axis] = number;
                (group, 0)
            };
            let Some(Ok(trace)) = (count > 1)
                .then(|| code.follow(&self.start, (first..first + count).map(neighbour)))
            else {
                continue;
            };
            let mut lines = BTreeMap::<u64, (f64, f64)>::new();
            for (event, touch) in
                touches(trace.events()).filter(|(_, touch)| touch.direction != Direction::Store)
            {
                let (wanted, distinct) = lines.entry(touch.buffer()).or_default();
                *wanted += event.weight * f64::from(touch.new_to_wave);
                *distinct += event.weight * f64::from(touch.new_to_group);
            }
            for (buffer, (wanted, distinct)) in lines
                .into_iter()
                .filter(|&(_, (_, distinct))| distinct > 0.0)
            {
                // What all of these share, so do the rest.
                let sharing = if wanted / distinct > f64::from(count) - 0.5 {
                    f64::from(running.min(grid[axis])) * self.evenness(buffer)
                } else {
                    wanted / distinct
                };
                *self.sharing.entry(buffer).or_insert(1.0) *= sharing.max(1.0);
            }
        }
    }

    /// What a mean group reads of a buffer, as a share of the most that one does.
    fn evenness(&self, buffer: u64) -> f64 {
        let (mut mean, mut most) = (0.0, 0.0);
        for sample in &self.groups.samples {
            let reads = touches(sample.trace.events()).filter(|(_, touch)| {
                touch.buffer() == buffer && touch.direction != Direction::Store
            });
            let bytes: f64 = reads
                .map(|(event, touch)| event.weight * f64::from(touch.new_bytes))
                .sum();
            (mean, most) = (mean + sample.share * bytes, bytes.max(most));
        }
        if most > 0.0 { mean / most } else { 1.0 }
    }

    /// The distinct bytes that a mean group writes to the buffer that gets the most.
    pub fn results(&self) -> f64 {
        let mut written = BTreeMap::<u64, f64>::new();
        for sample in &self.groups.samples {
            for (event, touch) in touches(sample.trace.events())
                .filter(|(_, touch)| touch.direction != Direction::Load)
            {
                *written.entry(touch.buffer()).or_default() +=
                    sample.share * event.weight * f64::from(touch.new_bytes);
            }
        }
        written.into_values().fold(0.0, f64::max)
    }

    /// The share of the instructions that some wave gets to.
    pub fn reached(&self, code: &Code) -> f64 {
        // Padding is not there to be run.
        let mut seen = Vec::from_iter(
            code.instructions
                .iter()
                .map(|instruction| instruction.is_padding()),
        );
        self.events().for_each(|event| seen[event.site] = true);
        seen.iter().filter(|&&is_seen| is_seen).count() as f64 / seen.len() as f64
    }
}

impl Sample {
    /// The wave that does the most.
    pub fn busiest_wave(&self) -> &[Event] {
        let work = |events: &&Vec<Event>| events.iter().map(|event| event.weight).sum::<f64>();
        let waves = self.trace.waves.iter().rev();
        waves
            .max_by(|one, other| work(one).total_cmp(&work(other)))
            .map_or(&[], |events| events)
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
