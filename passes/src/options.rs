//! Pass names and their parameters: `wavefit<max-elements=16;deny>`.

use crate::explain::trial::Edits;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Pass {
    All,
    Gate,
    Calls,
    Promote,
    Index,
    Anchor,
    Recompute,
    Inbounds,
    Report,
    Inventory,
    Trial,
}

/// Each pass with the parameters that it takes.
const PASSES: [(&str, Pass, &[&str]); 11] = [
    ("wavefit", Pass::All, &["max-elements", "deny"]),
    ("wavefit-gate", Pass::Gate, &["max-elements"]),
    ("wavefit-calls", Pass::Calls, &["max-elements"]),
    ("wavefit-promote", Pass::Promote, &["max-elements"]),
    ("wavefit-index", Pass::Index, &[]),
    ("wavefit-anchor", Pass::Anchor, &["always"]),
    ("wavefit-recompute", Pass::Recompute, &["registers"]),
    ("wavefit-inbounds", Pass::Inbounds, &["late"]),
    ("wavefit-report", Pass::Report, &["max-elements", "deny"]),
    ("wavefit-inventory", Pass::Inventory, &[]),
    (
        "wavefit-trial",
        Pass::Trial,
        &["threads", "waves", "drop-volatile", "unroll"],
    ),
];

#[derive(Default)]
pub struct Options {
    pub max_elements: Option<u32>,
    pub trial: Edits,
    pub deny: bool,
    /// Whether to anchor even where registers are not short.
    pub always: bool,
    /// How many VGPRs to free by recomputing.
    pub registers: Option<u32>,
    /// Whether instruction selection comes next.
    pub late: bool,
}

pub struct Request {
    pub pass: Pass,
    pub options: Options,
}

impl Request {
    /// `None` is someone else's pass. `defaults` are the parameters that command-line flags gave.
    pub fn parse(text: &str, defaults: &str) -> Result<Option<Self>, String> {
        let bracketed = text.strip_suffix('>').and_then(|text| text.split_once('<'));
        let (name, parameters) = bracketed.unwrap_or((text, ""));
        let Some(&(_, pass, accepted)) = PASSES.iter().find(|(known, ..)| *known == name) else {
            return Ok(None);
        };
        let mut options = Options::default();
        for parameter in defaults.split_terminator(';') {
            options.set(parameter)?;
        }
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
        match parameter {
            "deny" => self.deny = true,
            "late" => self.late = true,
            "always" => self.always = true,
            _ if self.trial.set(parameter) => {}
            _ if parameter.starts_with("registers") => {
                self.registers = Some(number(parameter, "registers", "8")?);
            }
            _ => self.max_elements = Some(number(parameter, "max-elements", "32, or deny")?),
        }
        Ok(())
    }
}

fn number(parameter: &str, key: &str, example: &str) -> Result<u32, String> {
    let value = parameter.split_once('=').filter(|&(given, _)| given == key);
    (value.and_then(|(_, digits)| digits.parse().ok()))
        .ok_or_else(|| format!("wavefit cannot read '{parameter}'; write {key}={example}"))
}
