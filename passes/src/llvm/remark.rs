//! Optimization remarks: a message in parts, of which the keyed ones are fields of the YAML record.

use std::ffi::CStr;

use super::shim::{self, RemarkPart, Text};
use super::{Function, Value};

#[repr(C)]
#[derive(Clone, Copy)]
pub enum Severity {
    Passed,
    Missed,
    Analysis,
    Warning,
    Error,
}

#[must_use]
pub struct Remark {
    severity: Severity,
    pass: &'static CStr,
    name: &'static str,
    parts: Vec<(&'static str, String)>,
}

impl Remark {
    pub fn new(severity: Severity, pass: &'static CStr, name: &'static str) -> Self {
        Self {
            severity,
            pass,
            name,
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
        let parts: Vec<_> = (self.parts.iter())
            .map(|(key, value)| RemarkPart {
                key: Text::of(key),
                value: Text::of(value),
            })
            .collect();
        ffi!(shim::wavefit_remark(
            function.host,
            self.severity,
            self.pass.as_ptr(),
            Text::of(self.name),
            at.0,
            parts.as_ptr(),
            parts.len(),
        ));
    }
}

impl Function {
    /// Whether anyone reads this pass's remarks. Warnings and errors are always read.
    pub fn wants_remarks(&self, pass: &CStr) -> bool {
        ffi!(shim::wavefit_wants_remarks(self.host, pass.as_ptr()))
    }
}
