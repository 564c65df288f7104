//! The tuning file: settings for single kernels.

use serde::{Deserialize, Serialize};

pub use crate::setting::{SWITCHES, Setting};

pub const VERSION: u32 = 1;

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

#[derive(Clone, Debug, Default, Deserialize)]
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
