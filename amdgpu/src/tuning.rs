//! The tuning file, and the settings that it can give a kernel.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::MAX_WORKGROUP_SIZE;

pub const VERSION: u32 = 1;

/// The function attributes that the plugin acts on inside the code generator.
const SKIPPED_PASSES: &str = "wavefit-skip-passes";
const OPTIONS: &str = "wavefit-options";

/// The attribute that has `wavefit-anchor` act even where nothing would spill.
pub const ALWAYS_ANCHOR: &str = "wavefit-anchor";

/// The attribute that says how many VGPRs `wavefit-recompute` is to free.
pub const RECOMPUTE: &str = "wavefit-recompute";

pub const MAX_RECOMPUTED: u32 = 512;

pub const SCHEDULERS: [&str; 5] = [
    "iterative-minreg",
    "iterative-maxocc",
    "iterative-ilp",
    "max-ilp",
    "max-memory-clause",
];

/// Something in the code generator that is on or off for one kernel.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Switch {
    pub name: &'static str,
    attribute: &'static str,
    /// The names of a pass to skip, or an option with its value.
    value: &'static str,
    /// What does the same for a whole file, after `-mllvm`.
    pub flag: Option<&'static str>,
}

const fn skip(name: &'static str, pass: &'static str, flag: Option<&'static str>) -> Switch {
    Switch {
        name,
        attribute: SKIPPED_PASSES,
        value: pass,
        flag,
    }
}

const fn option(name: &'static str, flag: &'static str) -> Switch {
    Switch {
        name,
        attribute: OPTIONS,
        value: flag,
        flag: Some(flag),
    }
}

/// Each leaves out an optimisation, or changes a heuristic. A pass has two names: LLVM 22 asks
/// about a function pass by the short one, and LLVM 21 by the long one.
pub const SWITCHES: [Switch; 11] = [
    Switch {
        name: "anchor",
        attribute: ALWAYS_ANCHOR,
        value: "",
        flag: None,
    },
    option("trackers", "-amdgpu-use-amdgpu-trackers=true"),
    option("no-clustering", "-misched-cluster=false"),
    option("sink", "-sink-insts-to-avoid-spills=true"),
    skip(
        "no-machine-licm",
        "early-machinelicm,Early Machine Loop Invariant Code Motion",
        Some("-disable-machine-licm"),
    ),
    skip("no-lsr", "Loop Strength Reduction", Some("-disable-lsr")),
    skip(
        "no-machine-cse",
        "machine-cse,Machine Common Subexpression Elimination",
        Some("-disable-machine-cse"),
    ),
    skip(
        "no-vectorizer",
        "load-store-vectorizer,GPU Load and Store Vectorizer",
        Some("-amdgpu-load-store-vectorizer=false"),
    ),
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
            Setting::NoPasses => ("wavefit-skip", String::new()),
            Setting::MaxElements(gate) => ("wavefit-max-elements", gate.to_string()),
            Setting::BlockSize(size) => ("amdgpu-flat-work-group-size", format!("1,{size}")),
            Setting::WavesPerEu(waves) => ("amdgpu-waves-per-eu", waves.to_string()),
            Setting::Recompute(registers) => (RECOMPUTE, registers.to_string()),
            Setting::Scheduler(name) => ("amdgpu-sched-strategy", name.to_owned()),
            Setting::Switch(switch) => (switch.attribute, switch.value.to_owned()),
        })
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

/// One kernel, as one compiler optimised it for one processor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    /// The symbol.
    pub kernel: String,
    pub target: String,
    pub llvm: String,
    /// A hash of its optimised IR, and of that of its callees.
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub subject: Subject,
    pub settings: Vec<Setting>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Tuning {
    pub entries: Vec<Entry>,
}

impl Tuning {
    pub fn parse(text: &str) -> Result<Tuning, String> {
        let not_one = |error: serde_json::Error| format!("it is not a tuning file: {error}");
        let json: serde_json::Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(not_one)?;
        match json["wavefit_tuning"].as_u64() {
            Some(version) if version == u64::from(VERSION) => {
                serde_json::from_value(json).map_err(not_one)
            }
            Some(version) => Err(format!(
                "it has version {version}, and this wavefit reads {VERSION}"
            )),
            None => Err("it is not a tuning file, which `wavefit tune -o` writes".into()),
        }
    }

    /// Sorted, with one line for each entry, so that it merges well.
    pub fn text(&self) -> String {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort();
        entries.dedup();
        let line = |entry| {
            format!(
                "\n    {}",
                serde_json::to_string(entry).expect("keys are strings")
            )
        };
        let lines = Vec::from_iter(entries.into_iter().map(line)).join(",");
        format!("{{\n  \"wavefit_tuning\": {VERSION},\n  \"entries\": [{lines}\n  ]\n}}\n")
    }

    /// A kernel's settings, or why its entry is stale.
    pub fn settings(&self, subject: &Subject) -> Result<&[Setting], String> {
        let is_named = |entry: &&Entry| {
            entry.subject.kernel == subject.kernel && entry.subject.target == subject.target
        };
        let mut named = self.entries.iter().filter(is_named);
        if let Some(entry) = named.clone().find(|entry| entry.subject == *subject) {
            return Ok(&entry.settings);
        }
        match named.next() {
            None => Ok(&[]),
            Some(old) if old.subject.llvm != subject.llvm => Err(format!(
                "it was made with LLVM {}, and this is {}",
                old.subject.llvm, subject.llvm
            )),
            Some(_) => Err("the kernel, or the flags that it is built with, have changed".into()),
        }
    }
}

/// What the user is told of an entry that is not used.
pub fn stale(subject: &Subject, why: &str) -> String {
    format!(
        "the tuning of `{}` for {} is stale and was not used: {why}; run `wavefit tune` again",
        subject.kernel, subject.target
    )
}
