//! What an estimate rests on, besides its launch and its code.

use std::collections::BTreeMap;

use amdgpu::text::list;
use isa::metadata::{Argument, Kind};
use serde::{Deserialize, Serialize};
use wave::Space;
use wave::dry::{Basis, Event};

use crate::arguments::Arguments;
use crate::code::Code;
use crate::given::{DEFAULTS, Given};
use crate::run::{Run, touches};

/// The output says so if the run reaches less of the code than this.
const ENOUGH_REACHED: f64 = 0.5;

/// Stored files have these names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assumption {
    BlockSize,
    BlockShape,
    Grid,
    /// With its name, if the code has that.
    Argument(usize, Option<String>),
    DynamicLds,
    Data,
    Turns,
    Overlap,
    Groups,
    Launches,
    /// The model has no figures for the processor.
    Relative,
}

impl Assumption {
    pub fn noun(&self) -> String {
        match self {
            Assumption::BlockSize => "the size of a block".into(),
            Assumption::BlockShape => "the shape of a block".into(),
            Assumption::Grid => "the grid".into(),
            Assumption::Argument(index, name) => {
                format!("argument {}", label(*index, name.as_deref()))
            }
            Assumption::DynamicLds => "the dynamic LDS".into(),
            Assumption::Data => "data in memory".into(),
            Assumption::Turns => "the turns of a loop".into(),
            Assumption::Overlap => "how much data its loops come back to".into(),
            Assumption::Groups => "work-groups that were not run".into(),
            Assumption::Launches => "launches that were not kept".into(),
            Assumption::Relative => "the figures of a related GPU".into(),
        }
    }

    /// Whether the other defaults try it another way.
    pub fn is_varied(&self) -> bool {
        !matches!(
            self,
            Assumption::BlockSize
                | Assumption::DynamicLds
                | Assumption::Overlap
                | Assumption::Groups
                | Assumption::Launches
                | Assumption::Relative
        )
    }
}

fn label(index: usize, name: Option<&str>) -> String {
    format!(
        "{index}{}",
        String::from_iter(name.map(|name| format!(" (`{name}`)")))
    )
}

/// Those that bear on which instructions run or on where they reach, and the sentences that say so.
#[derive(Default)]
pub struct Assumptions {
    pub all: Vec<Assumption>,
    pub sentences: Vec<String>,
}

impl Assumptions {
    pub fn of(code: &Code, given: &Given, arguments: &Arguments, run: &Run) -> Assumptions {
        let all = Basis::from_iter(run.events().map(Event::bearing));
        let steers = Basis::from_iter(
            run.events()
                .filter(|event| event.steers)
                .map(|event| event.basis),
        );
        let ([wide, high, _], mut found) = (run.start.block, Assumptions::default());
        let (processor, product) = (given.gpu.processor.name, given.product);
        if processor != product.processor {
            let sentence = format!(
                "The model has no figures for {processor}, so it takes those of its nearest relative, the {} ({}).",
                product.name, product.processor
            );
            found.add(Assumption::Relative, sentence);
        }
        if all.has(Basis::SHAPE) {
            let others = list(
                &DEFAULTS[1..]
                    .iter()
                    .map(|other| other.width)
                    .collect::<Vec<_>>(),
            );
            let sentence = format!(
                "A block is taken to be {wide} by {high} threads, and tried {others} wide; --block gives yours."
            );
            found.add(Assumption::BlockShape, sentence);
        } else if given.threads().is_none() {
            let sentence = format!(
                "A block is taken to have {} threads; --block gives yours.",
                wide * high
            );
            found.add(Assumption::BlockSize, sentence);
        }
        if all.has(Basis::GRID) {
            let number = DEFAULTS[0].number;
            found.add(Assumption::Grid, format!("The kernel reads the size of its grid, which is taken to be {number} threads wide; --grid gives yours."));
        } else if given.launch.grid.is_none() && steers.has(Basis::GROUP) {
            found.add(
                Assumption::Grid,
                "Work-groups may differ, and the first stands for all; --grid gives yours.".into(),
            );
        }
        found.add_arguments(given, arguments, all);
        if uses_unstated_lds(given, run) {
            found.add(
                Assumption::DynamicLds,
                "The kernel uses dynamic LDS, which is taken to be 0 B; --dynamic-lds gives yours."
                    .into(),
            );
        }
        let addresses = touches(run.events()).any(|(event, _)| event.bearing().has(Basis::DATA));
        let by_data = Vec::from_iter(
            [
                steers.has(Basis::DATA).then_some("branches"),
                addresses.then_some("addresses"),
            ]
            .into_iter()
            .flatten(),
        );
        if !by_data.is_empty() {
            found.add(
                Assumption::Data,
                format!(
                    "Some {} depend on data {}, for which small numbers stand in.",
                    list(&by_data),
                    if given.launch.recorded.is_some() {
                        "that a kernel wrote or that the recording lacks"
                    } else {
                        "in memory"
                    }
                ),
            );
        }
        let traces = || run.groups.samples.iter().map(|sample| &sample.trace);
        if let Some(&id) = traces().flat_map(|trace| &trace.unsure_loops).next() {
            let place = String::from_iter(
                code.place_of_loop(id)
                    .map(|place| format!(" at line {}", place.line)),
            );
            found.add(Assumption::Turns, format!("The end of a loop{place}, or what its turns do, could not be foreseen, so its count is a guess."));
        } else if run
            .events()
            .any(|event| event.bearing().has(Basis::SKIPPED) && !event.basis.has(Basis::DATA))
        {
            found.add(Assumption::Turns, "Some branches or addresses depend on what a loop computes in turns that were not run.".into());
        }
        if traces().any(|trace| trace.may_overlap) {
            found.add(Assumption::Overlap, "Loops come back to the same part of a buffer, and were not run in full, so their bytes are a guess.".into());
        }
        if !run.groups.are_settled {
            found.add(
                Assumption::Groups,
                "Work-groups differ so much that those which were run may not stand for the rest."
                    .into(),
            );
        }
        if traces().any(|trace| trace.was_steered) {
            found.sentences.push(
                "Where a guard depends on any of that, the run took the side that does the work."
                    .into(),
            );
        }
        let reached = run.reached(code);
        if reached < ENOUGH_REACHED && found.all.iter().any(Assumption::is_varied) {
            found.sentences.push(format!("The run reached {:.0}% of the kernel's instructions; the rest is taken not to run.", reached * 100.0));
        }
        found
    }

    fn add(&mut self, assumption: Assumption, sentence: String) {
        self.all.push(assumption);
        self.sentences.push(sentence);
    }

    fn add_arguments(&mut self, given: &Given, arguments: &Arguments, basis: Basis) {
        let [usual, others @ ..] = DEFAULTS.map(|defaults| defaults.number);
        let value = |argument: &Argument| match argument.size {
            9.. => format!(
                "a struct of numbers from {usual} up; --arg PLACE+OFFSET=VALUE gives a field"
            ),
            _ if arguments.is_choice(argument) => {
                format!(
                    "{}, and tried as {}; --arg gives yours",
                    DEFAULTS[0].choice, DEFAULTS[1].choice
                )
            }
            size if size == 1 || argument.type_kind() == Some(Kind::Float) => {
                "1; --arg gives yours".into()
            }
            _ => format!("{usual}, and tried as {}; --arg gives yours", list(&others)),
        };
        let mut by_value = BTreeMap::<_, Vec<_>>::new();
        for (index, argument) in given.arguments().enumerate() {
            if basis.has(Basis::argument(index)) && argument.kind == "by_value" {
                self.all.push(Assumption::Argument(
                    index,
                    argument.name().map(String::from),
                ));
                by_value
                    .entry(value(argument))
                    .or_default()
                    .push(label(index, argument.name()));
            }
        }
        self.sentences
            .extend(by_value.iter().map(|(value, labels)| match &labels[..] {
                [one] => format!("Argument {one} is taken to be {value}."),
                _ => format!("Arguments {} are each taken to be {value}.", list(labels)),
            }));
    }
}

/// Whether it reaches beyond its own LDS, and the launch adds none.
fn uses_unstated_lds(given: &Given, run: &Run) -> bool {
    let own = u64::from(given.static_lds_bytes);
    let was_steered = run
        .groups
        .samples
        .iter()
        .any(|sample| sample.trace.was_steered);
    let mut accesses =
        touches(run.events()).filter(|(event, touch)| touch.space == Space::Lds && event.lanes > 0);
    let is_sure = |event: &Event| !was_steered && !event.basis.has(Basis::ASSUMED | Basis::SKIPPED);
    let takes_pointer = given
        .arguments()
        .any(|argument| argument.kind == "dynamic_shared_pointer");
    let reads_size = || {
        given
            .signature
            .arguments
            .iter()
            .any(|argument| argument.kind == "hidden_dynamic_lds_size")
    };
    given.launch.dynamic_lds_bytes.is_none()
        && (takes_pointer
            || reads_size()
            || accesses.any(|(event, touch)| {
                own == 0 || is_sure(event) && (own..1 << 18).contains(&touch.first)
            }))
}
