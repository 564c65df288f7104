//! Every way in which `tune` can build a kernel differently.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::MAX_WORKGROUP_SIZE;
use crate::llvm::Ability;

// The function attributes that carry settings.
pub const THREADS: &str = "amdgpu-flat-work-group-size";
pub const WAVES: &str = "amdgpu-waves-per-eu";
pub const SKIP: &str = "wavefit-skip";
pub const MAX_ELEMENTS: &str = "wavefit-max-elements";
/// Has `wavefit-anchor` act even where nothing would spill.
pub const ALWAYS_ANCHOR: &str = "wavefit-anchor";
/// The same for `wavefit-reload`, which then aims at full occupancy.
pub const ALWAYS_RELOAD: &str = "wavefit-reload";
/// How many VGPRs `wavefit-recompute` is to free.
pub const RECOMPUTE: &str = "wavefit-recompute";
/// How often `wavefit-unroll` is to repeat the body of a loop.
pub const UNROLL_BY: &str = "wavefit-unroll";
/// Lists that the plugin acts on inside the code generator.
pub const SKIPPED_PASSES: &str = "wavefit-skip-passes";
pub const OPTIONS: &str = "wavefit-options";

/// Skipping it can change rounding, which the plugin looks out for. So it has no flag for a whole file.
pub const VECTORIZER: &str = "load-store-vectorizer,GPU Load and Store Vectorizer";

pub const MAX_RECOMPUTED: u32 = 512;
/// No larger array fits in a thread's VGPRs, so no higher gate is worth trying.
pub const MAX_GATE: u32 = 256;

pub const SCHEDULERS: [&str; 5] = [
    "iterative-minreg",
    "iterative-maxocc",
    "iterative-ilp",
    "max-ilp",
    "max-memory-clause",
];

/// Something that is on or off for one kernel.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Switch {
    pub name: &'static str,
    attribute: &'static str,
    /// The names of a pass to skip, or an option with its value.
    value: &'static str,
    /// What does the same for a whole file, after `-mllvm`.
    pub flag: Option<&'static str>,
}

const fn plain(name: &'static str, attribute: &'static str) -> Switch {
    Switch {
        name,
        attribute,
        value: "",
        flag: None,
    }
}

const fn unroll(name: &'static str, value: &'static str) -> Switch {
    Switch {
        value,
        ..plain(name, UNROLL_BY)
    }
}

/// A pass has two names, and LLVM asks about it by either. The one that it is registered by is first.
const fn skip(name: &'static str, value: &'static str, flag: Option<&'static str>) -> Switch {
    Switch {
        value,
        flag,
        ..plain(name, SKIPPED_PASSES)
    }
}

/// The option must be a `cl::opt<bool>`.
const fn option(name: &'static str, value: &'static str) -> Switch {
    Switch {
        attribute: OPTIONS,
        ..skip(name, value, Some(value))
    }
}

/// Each adds or leaves out an optimisation, or changes a heuristic. `tune` tries every one.
pub const SWITCHES: [Switch; 14] = [
    plain("anchor", ALWAYS_ANCHOR),
    plain("reload", ALWAYS_RELOAD),
    unroll("unroll=2", "2"),
    unroll("unroll=4", "4"),
    option("trackers", "-amdgpu-use-amdgpu-trackers=true"),
    option("no-clustering", "-misched-cluster=false"),
    option("sink", "-sink-insts-to-avoid-spills=true"),
    skip(
        "no-machine-licm",
        "early-machinelicm,Early Machine Loop Invariant Code Motion",
        Some("-disable-machine-licm"),
    ),
    skip(
        "no-lsr",
        "loop-reduce,Loop Strength Reduction",
        Some("-disable-lsr"),
    ),
    skip(
        "no-machine-cse",
        "machine-cse,Machine Common Subexpression Elimination",
        Some("-disable-machine-cse"),
    ),
    skip("no-vectorizer", VECTORIZER, None),
    skip(
        "no-scheduler",
        "machine-scheduler,Machine Instruction Scheduler",
        Some("-enable-misched=false"),
    ),
    skip(
        "no-clauses",
        "si-form-memory-clauses,SI Form memory clauses",
        None,
    ),
    skip("no-slsr", "slsr,Straight line strength reduction", None),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub enum Setting {
    /// wavefit's passes, which run unless `NoPasses` is given.
    Passes,
    NoPasses,
    MaxElements(u32),
    /// A launch bound, and so a promise about every launch.
    BlockSize(u32),
    WavesPerEu(u32),
    /// How many VGPRs to free by computing cheap values again.
    Recompute(u32),
    Scheduler(&'static str),
    Switch(&'static Switch),
}

impl Setting {
    /// The function attribute that carries it.
    fn attribute(self) -> Option<(&'static str, String)> {
        Some(match self {
            Setting::Passes => return None,
            Setting::NoPasses => (SKIP, String::new()),
            Setting::MaxElements(gate) => (MAX_ELEMENTS, gate.to_string()),
            Setting::BlockSize(size) => (THREADS, format!("1,{size}")),
            Setting::WavesPerEu(waves) => (WAVES, waves.to_string()),
            Setting::Recompute(registers) => (RECOMPUTE, registers.to_string()),
            Setting::Scheduler(name) => ("amdgpu-sched-strategy", name.to_owned()),
            Setting::Switch(switch) => (switch.attribute, switch.value.to_owned()),
        })
    }

    /// Whether a kernel can have only one of the two.
    pub fn replaces(self, other: Setting) -> bool {
        let key = |setting: Setting| setting.attribute().map(|(key, _)| key);
        key(self)
            .is_some_and(|own| ![SKIPPED_PASSES, OPTIONS].contains(&own) && Some(own) == key(other))
    }

    /// Whether it acts through the passes, so that `NoPasses` would void it.
    pub fn needs_passes(self) -> bool {
        let key = self.attribute().map(|(key, _)| key);
        matches!(
            key,
            Some(MAX_ELEMENTS | ALWAYS_ANCHOR | ALWAYS_RELOAD | UNROLL_BY | RECOMPUTE)
        )
    }

    /// What LLVM must be able to do for it to have any effect.
    pub fn needs(self) -> Option<Ability> {
        match (self, self.attribute()?.0) {
            (Setting::Scheduler(_), _) => Some(Ability::ChoosesScheduler),
            (_, RECOMPUTE | SKIPPED_PASSES | OPTIONS) => Some(Ability::HooksCodeGenerator),
            _ => None,
        }
    }

    /// What does the same for a whole file, after `-mllvm`.
    pub fn flag(self) -> Option<String> {
        match self {
            Setting::Scheduler(name) => Some(format!("-amdgpu-sched-strategy={name}")),
            Setting::Switch(switch) => switch.flag.map(str::to_owned),
            _ => None,
        }
    }
}

/// The function attributes for some settings. Switches of one kind share theirs, as a list.
pub fn attributes(settings: &[Setting]) -> Vec<(&'static str, String)> {
    let mut attributes: Vec<(&str, String)> = Vec::new();
    for (key, value) in settings.iter().filter_map(|setting| setting.attribute()) {
        match attributes.iter_mut().find(|each| each.0 == key) {
            Some((SKIPPED_PASSES | OPTIONS, list)) => *list = format!("{list},{value}"),
            Some((_, old)) => *old = value,
            None => attributes.push((key, value)),
        }
    }
    attributes
}

/// The value for an attribute that was `old`. A request for waves keeps its author's maximum.
pub fn within(key: &str, value: String, old: &str) -> String {
    let most = old
        .split_once(',')
        .and_then(|(_, most)| most.trim().parse::<u32>().ok());
    match (key, value.parse::<u32>(), most) {
        (WAVES, Ok(least), Some(most @ 1..)) => format!("{},{most}", least.min(most)),
        _ => value,
    }
}

/// Whether this item of an [`OPTIONS`] list is one of [`SWITCHES`].
pub fn is_known_option(item: &str) -> bool {
    (SWITCHES.iter()).any(|each| each.attribute == OPTIONS && each.value == item)
}

/// The name by which LLVM registers the pass that an item of a [`SKIPPED_PASSES`] list names.
pub fn registered_name(item: &str) -> &str {
    let mut lists = SWITCHES
        .iter()
        .filter_map(|each| each.value.split_once(','));
    lists
        .find(|names| names.1 == item)
        .map_or(item, |names| names.0)
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Setting::Passes => f.write_str("passes"),
            Setting::NoPasses => f.write_str("no-passes"),
            Setting::MaxElements(gate) => write!(f, "max-elements={gate}"),
            Setting::BlockSize(size) => write!(f, "block-size={size}"),
            Setting::WavesPerEu(waves) => write!(f, "waves-per-eu={waves}"),
            Setting::Recompute(registers) => write!(f, "recompute={registers}"),
            Setting::Scheduler(name) => write!(f, "scheduler={name}"),
            Setting::Switch(switch) => f.write_str(switch.name),
        }
    }
}

impl From<Setting> for String {
    fn from(setting: Setting) -> String {
        setting.to_string()
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Setting, String> {
        let number =
            |value: &str, most| value.parse().ok().filter(|each| (1..=most).contains(each));
        let setting = match text.split_once('=') {
            Some(("max-elements", value)) => number(value, 1024).map(Setting::MaxElements),
            Some(("block-size", value)) => {
                number(value, MAX_WORKGROUP_SIZE).map(Setting::BlockSize)
            }
            Some(("waves-per-eu", value)) => number(value, 20).map(Setting::WavesPerEu),
            Some(("recompute", value)) => number(value, MAX_RECOMPUTED).map(Setting::Recompute),
            Some(("scheduler", value)) => SCHEDULERS
                .into_iter()
                .find(|&each| each == value)
                .map(Setting::Scheduler),
            _ if text == "passes" => Some(Setting::Passes),
            _ if text == "no-passes" => Some(Setting::NoPasses),
            _ => SWITCHES
                .iter()
                .find(|each| each.name == text)
                .map(Setting::Switch),
        };
        setting.ok_or_else(|| format!("`{text}` is not a setting"))
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Setting, D::Error> {
        String::deserialize(from)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}
