//! What `doctor` finds.

use serde::Serialize;

#[derive(Serialize)]
pub struct Diagnosis {
    /// The LLVM that compiles where no compiler is named.
    pub llvm: Option<String>,
    pub llvm_problem: Option<String>,
    pub compilers: Vec<Examined>,
}

/// A compiler, and what works with it.
#[derive(Default, Serialize)]
pub struct Examined {
    pub path: String,
    pub name: Option<String>,
    /// `report`, `check` and `explain`.
    pub figures: bool,
    /// Whether `explain` finds the use that keeps a variable in memory.
    pub exact_causes: bool,
    /// `-fpass-plugin`.
    pub plugin: bool,
    /// `wavefit cc`.
    pub launcher: bool,
    pub problem: Option<String>,
}
