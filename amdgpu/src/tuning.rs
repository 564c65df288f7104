//! The tuning file: settings for single kernels.

use serde::{Deserialize, Serialize};

pub use crate::setting::Setting;

pub const VERSION: u32 = 1;

/// One kernel, as one compiler optimised it for one processor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    /// The symbol.
    pub kernel: String,
    /// A target ID, such as `gfx90a:xnack-`.
    pub target: String,
    pub llvm: String,
    /// See [`fingerprint`].
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub subject: Subject,
    pub settings: Vec<Setting>,
    /// The source that was tuned, from the tuning file's directory. Only `tune` reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// A hash of what the search was asked. With the same, `tune` does not search this kernel again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
}

/// `hash` is that of a kernel's optimised IR with its callees', and `waves` what its author asks for.
pub fn fingerprint(hash: u64, waves: &str) -> String {
    format!("{hash:016x}+{waves}")
}

/// With `-fgpu-rdc` a static kernel's symbol ends in a hash of the command line, which is left out.
pub fn stable_symbol(symbol: &str) -> &str {
    let parts = symbol
        .split_once(".intern.")
        .or(symbol.split_once(".static."));
    parts.map_or(symbol, |parts| parts.0)
}

impl Subject {
    pub fn is_named_like(&self, other: &Subject) -> bool {
        stable_symbol(&self.kernel) == stable_symbol(&other.kernel)
    }

    fn processor(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }
}

impl Entry {
    pub fn new(subject: &Subject, settings: &[Setting]) -> Entry {
        Entry {
            subject: subject.clone(),
            settings: settings.to_vec(),
            file: None,
            search: None,
        }
    }

    /// Entries of the first release have a bare hash and a bare processor, and go by those alone.
    pub fn is_for(&self, subject: &Subject) -> bool {
        let own = &self.subject;
        let is_old = subject.fingerprint.split('+').next() == Some(&own.fingerprint)
            && own.target == subject.processor();
        let is_same = (&own.fingerprint, &own.target) == (&subject.fingerprint, &subject.target);
        own.is_named_like(subject) && own.llvm == subject.llvm && (is_same || is_old)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Tuning {
    pub entries: Vec<Entry>,
}

impl Tuning {
    pub fn parse(file: &[u8]) -> Result<Tuning, String> {
        let not_one = |error: serde_json::Error| format!("it is not a tuning file: {error}");
        let json: serde_json::Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(file).0).map_err(not_one)?;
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

    pub fn has_settings_for(&self, kernel: &str) -> bool {
        self.entries.iter().any(|entry| {
            stable_symbol(&entry.subject.kernel) == stable_symbol(kernel)
                && !entry.settings.is_empty()
        })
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

    /// A kernel's settings, or why its entry is stale. `was` says whether a symbol may be an earlier one of it.
    pub fn settings(
        &self,
        subject: &Subject,
        was: impl Fn(&str) -> bool,
    ) -> Result<&[Setting], String> {
        let own = self.entries.iter().filter(|entry| entry.is_for(subject));
        if let Some(entry) =
            own.min_by_key(|entry| entry.subject.fingerprint != subject.fingerprint)
        {
            return Ok(&entry.settings);
        }
        let tuned = self.entries.iter().filter(|it| !it.settings.is_empty());
        let related = tuned.map(|entry| &entry.subject).filter(|old| {
            let is_named = old.is_named_like(subject) || was(&old.kernel);
            is_named && old.processor() == subject.processor()
        });
        let nearest = |old: &&Subject| (!old.is_named_like(subject), old.target != subject.target);
        Err(match related.min_by_key(nearest) {
            None => return Ok(&[]),
            Some(old) if old.llvm != subject.llvm => {
                format!(
                    "it was made with LLVM {}, and this is {}",
                    old.llvm, subject.llvm
                )
            }
            Some(old) if !old.is_named_like(subject) => "its signature has changed".into(),
            Some(old) if old.fingerprint == subject.fingerprint => {
                format!("it was made for {}", old.target)
            }
            Some(_) => "the kernel, or the flags that it is built with, have changed".into(),
        })
    }
}

/// What the user is told of an entry that no longer fits.
pub fn stale(Subject { kernel, target, .. }: &Subject, why: &str) -> String {
    format!(
        "the tuning of `{kernel}` for {target} is stale and was not used: {why}; run `wavefit tune` again"
    )
}

/// The same of one that fits, but not this build.
pub fn unused(Subject { kernel, target, .. }: &Subject, why: &str) -> String {
    format!(
        "the tuning of `{kernel}` for {target} was not used: {why}; run `wavefit tune -p` on this build"
    )
}
