//! Pass names with their parameters, such as `wavefit<max-elements=16;deny>`, and the flags.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Pass {
    All,
    Gate,
    Calls,
    Promote,
    Index,
    Anchor,
    Reload,
    Shuffle,
    Fill,
    Recompute,
    Inbounds,
    Report,
    Tuning,
    Isolate,
    Retarget,
    Inventory,
    Trial,
}

impl Pass {
    pub fn takes_module(self) -> bool {
        use Pass::*;
        matches!(self, Calls | Tuning | Isolate | Retarget)
    }
}

/// Each pass with the parameters that it takes.
const PASSES: [(&str, Pass, &[&str]); 17] = [
    ("wavefit", Pass::All, &["max-elements", "deny"]),
    ("wavefit-gate", Pass::Gate, &["max-elements"]),
    ("wavefit-calls", Pass::Calls, &["max-elements"]),
    ("wavefit-promote", Pass::Promote, &["max-elements"]),
    ("wavefit-index", Pass::Index, &[]),
    ("wavefit-anchor", Pass::Anchor, &["always"]),
    ("wavefit-reload", Pass::Reload, &["always"]),
    ("wavefit-shuffle", Pass::Shuffle, &[]),
    ("wavefit-fill", Pass::Fill, &[]),
    ("wavefit-recompute", Pass::Recompute, &["registers"]),
    ("wavefit-inbounds", Pass::Inbounds, &["late"]),
    ("wavefit-report", Pass::Report, &["max-elements", "deny"]),
    ("wavefit-tuning", Pass::Tuning, &["defer"]),
    ("wavefit-isolate", Pass::Isolate, &["sharers"]),
    ("wavefit-retarget", Pass::Retarget, &["processor"]),
    ("wavefit-inventory", Pass::Inventory, &[]),
    (
        "wavefit-trial",
        Pass::Trial,
        &["threads", "waves", "drop-volatile", "unroll"],
    ),
];

/// Each flag with the name of its value and its help. Those with no help are for the `wavefit` command.
#[rustfmt::skip]
pub const FLAGS: [(&str, &str, &str); 9] = [
    ("wavefit-max-elements", "uint", "The most elements of an array that wavefit keeps in registers"),
    ("wavefit-deny", "", "Make an array left in memory an error"),
    ("wavefit-skip", "symbol", "Keep wavefit out of this function and those it calls"),
    ("wavefit-tuning", "file", "Give kernels the settings that `wavefit tune` found"),
    ("wavefit-digest", "text", ""),
    ("wavefit-no-hook", "", ""),
    ("wavefit-keep", "symbol", ""),
    ("wavefit-messages", "file", ""),
    ("wavefit-frames", "file", ""),
];

pub struct Flags {
    /// The same as in `wavefit<...>`, for hosts that take no pipeline text.
    defaults: Options,
    pub skip: Vec<String>,
    pub tuning: Option<PathBuf>,
    /// The kernels that `wavefit-isolate` keeps.
    pub keep: Vec<String>,
    /// The file to append messages to.
    pub messages: Option<PathBuf>,
    /// Whether the code generator is to make stock code.
    pub only_watches: bool,
    /// Whether the code generator is known to load no plugin.
    pub has_no_hook: bool,
    /// Whether to keep warnings of arrays in memory out of the build.
    pub is_quiet: bool,
}

impl Flags {
    /// `values` gives a flag's value for each time that it was used.
    pub fn parse<'a>(values: impl Fn(&str) -> Vec<&'a [u8]>) -> Result<Flags, String> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let texts = |flag| Vec::from_iter(values(flag).into_iter().map(text));
        let path = |flag| {
            let last = values(flag).pop().filter(|path| !path.is_empty());
            last.map(|path| PathBuf::from(OsStr::from_bytes(path)))
        };
        let mut defaults = Options::default();
        for gate in texts("wavefit-max-elements") {
            defaults.set(&format!("max-elements={gate}"))?;
        }
        for value in texts("wavefit-deny") {
            defaults.deny = match &*value.to_lowercase() {
                "" | "true" | "1" => true,
                "false" | "0" => false,
                _ => return Err(format!("wavefit cannot read '-wavefit-deny={value}'")),
            };
        }
        Ok(Flags {
            defaults,
            skip: texts("wavefit-skip"),
            tuning: path("wavefit-tuning"),
            keep: texts("wavefit-keep"),
            messages: path("wavefit-frames").or(path("wavefit-messages")),
            only_watches: path("wavefit-frames").is_some(),
            has_no_hook: !values("wavefit-no-hook").is_empty(),
            is_quiet: std::env::var_os(amdgpu::QUIET_VARIABLE).is_some(),
        })
    }
}

#[derive(Clone, Default)]
pub struct Options {
    pub max_elements: Option<u32>,
    pub deny: bool,
    /// Whether to anchor or reload even where registers are not short.
    pub always: bool,
    /// How many VGPRs to free by recomputing.
    pub registers: Option<u32>,
    /// Whether instruction selection comes next.
    pub late: bool,
    /// Whether to keep the functions that could change how the kept ones compile.
    pub sharers: bool,
    pub defer: bool,
    pub processor: String,
    /// This and the rest are a trial's edits.
    pub threads: Option<u32>,
    pub waves: Option<u32>,
    pub drop_volatile: bool,
    pub unroll: bool,
}

pub struct Request {
    pub pass: Pass,
    pub options: Options,
}

impl Request {
    /// `None` is someone else's pass.
    pub fn parse(text: &str, flags: &Flags) -> Result<Option<Self>, String> {
        let bracketed = text.strip_suffix('>').and_then(|text| text.split_once('<'));
        let (name, parameters) = bracketed.unwrap_or((text, ""));
        let Some(&(_, pass, accepted)) = PASSES.iter().find(|(known, ..)| *known == name) else {
            return Ok(None);
        };
        let mut options = flags.defaults.clone();
        for parameter in parameters.split_terminator(';') {
            let key = parameter.split_once('=').map_or(parameter, |(key, _)| key);
            if !accepted.contains(&key) {
                let list = accepted.join(", ");
                let list = if list.is_empty() { "none" } else { &list };
                return Err(format!("{name} has no parameter '{key}'; it takes {list}"));
            }
            options.set(parameter)?;
        }
        Ok(Some(Self { pass, options }))
    }
}

impl Options {
    fn set(&mut self, parameter: &str) -> Result<(), String> {
        let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let misread = |form: &str| format!("wavefit cannot read '{parameter}'; write {key}{form}");
        let number = |example| value.parse().map(Some).map_err(|_| misread(example));
        let flag = || (key == parameter).then_some(true).ok_or(misread(" alone"));
        match key {
            "max-elements" => self.max_elements = number("=32, or deny")?,
            "registers" => self.registers = number("=8")?,
            "threads" => self.threads = number("=256")?,
            "waves" => self.waves = number("=4")?,
            "processor" => self.processor = value.into(),
            "deny" => self.deny = flag()?,
            "defer" => self.defer = flag()?,
            "late" => self.late = flag()?,
            "always" => self.always = flag()?,
            "sharers" => self.sharers = flag()?,
            "drop-volatile" => self.drop_volatile = flag()?,
            "unroll" => self.unroll = flag()?,
            _ => unreachable!("no pass takes '{key}'"),
        }
        Ok(())
    }
}
