//! Optimization remarks: a message in parts, of which the keyed ones are fields of the YAML record.

use std::ffi::CStr;

use amdgpu::message::{self, Finding, Location, Message};

use super::shim::{self, Severity, Slice, Text};
use super::{Function, Value, messages};

#[must_use]
pub struct Remark {
    severity: Severity,
    pass: &'static CStr,
    name: String,
    parts: Vec<(&'static str, String)>,
}

impl Remark {
    pub fn new(severity: Severity, pass: &'static CStr, name: &str) -> Self {
        Self {
            severity,
            pass,
            name: name.into(),
            parts: Vec::new(),
        }
    }

    pub fn text(self, text: impl ToString) -> Self {
        self.field("String", text)
    }

    pub fn field(mut self, key: &'static str, value: impl ToString) -> Self {
        self.parts.push((key, value.to_string()));
        self
    }

    /// Adds "'hits' (64 bytes)", with `unnamed` for a missing name.
    pub fn variable(self, name: Option<&str>, unnamed: &str, bytes: Option<i64>) -> Self {
        let named = match name {
            Some(name) => self.text("'").field("Variable", name).text("'"),
            None => self.text(unnamed),
        };
        match bytes {
            Some(bytes) => named.text(" (").field("Bytes", bytes).text(" bytes)"),
            None => named,
        }
    }

    /// Emits the remark at the source location of the instruction `at`.
    pub fn emit(self, function: &Function, at: Value) {
        let at = at.instruction();
        // The message goes first, because the host may exit on an error.
        match (self.pass.to_bytes(), self.severity) {
            _ if !messages::wanted() => {}
            (b"wavefit-report", _) => {
                // SAFETY: `at` is a live instruction.
                let location = unsafe { shim::wavefit_remark_place(at) }.as_given();
                messages::send(Message::Finding(self.finding(function, location)));
            }
            (_, Severity::Passed) => messages::send(Message::Rewrote(function.name())),
            _ => {}
        }
        let parts: Vec<_> = (self.parts.iter())
            .map(|(key, value)| [Text::of(key), Text::of(value)])
            .collect();
        let (pass, name, parts) = (self.pass.as_ptr(), Text::of(&self.name), Slice::of(&parts));
        // SAFETY: `at` is a live instruction, and LLVM is done with the texts on return.
        unsafe { shim::wavefit_remark(function.host, self.severity, pass, name, at, parts) };
    }

    fn finding(&self, function: &Function, location: Option<Location>) -> Finding {
        let field = |wanted| {
            let is_wanted = |(key, text): &&(_, String)| *key == wanted && !text.is_empty();
            Some(self.parts.iter().find(is_wanted)?.1.clone())
        };
        Finding {
            severity: match self.severity {
                Severity::Warning | Severity::Error => message::Severity::Warning,
                _ => message::Severity::Note,
            },
            kind: self.name.clone(),
            function: function.name(),
            location,
            message: self.parts.iter().map(|(_, text)| text.as_str()).collect(),
            variable: field("Variable"),
            bytes: field("Bytes").and_then(|bytes| bytes.parse().ok()),
            index: field("Index"),
            outcome: field("Outcome"),
            reason: field("Reason"),
        }
    }
}

impl Function {
    /// Whether anyone reads this pass's remarks. Warnings and errors are always read.
    pub fn wants_remarks(&self, pass: &CStr) -> bool {
        // SAFETY: the host outlives `self`.
        messages::wanted() || unsafe { shim::wavefit_wants_remarks(self.host, pass.as_ptr()) }
    }
}
