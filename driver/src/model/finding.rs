//! What the `wavefit-report` pass says about a kernel's private arrays.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    /// The remark's name, such as `RuntimeIndex` or `InMemory`.
    pub kind: String,
    /// The kernel's symbol, or that of a function it calls.
    pub function: String,
    pub location: Option<Location>,
    pub message: String,
    pub variable: Option<String>,
    pub bytes: Option<u64>,
    /// `uniform` or `divergent`.
    pub index: Option<String>,
    /// `registers` or `memory`.
    pub outcome: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    #[serde(alias = "File")]
    pub file: String,
    #[serde(alias = "Line")]
    pub line: u32,
    #[serde(alias = "Column")]
    pub column: u32,
}

impl Finding {
    pub fn is_warning(&self) -> bool {
        self.severity == Severity::Warning
    }
}

/// The location, where there is one, and the message.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(Location { file, line, column }) = &self.location {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        f.write_str(&self.message)
    }
}
