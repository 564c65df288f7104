//! The dry runs of a kernel under one set of defaults.

use std::collections::BTreeMap;

use anyhow::Result;
use isa::access::Direction;
use wave::dry::{Event, Start, Touch};

use crate::arguments::Arguments;
use crate::code::Code;
use crate::given::{Defaults, Given};
use crate::groups::{Groups, Sample};

pub struct Run {
    pub start: Start,
    /// Those that do the most of the grid's work come first.
    pub groups: Groups,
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
        Ok(Run { start, groups })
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
