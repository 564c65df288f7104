//! What the plugin tells the driver. With `-wavefit-messages=FILE` it appends each [`Message`] to
//! that file as a line of JSON. Remarks are for people, and the driver reads none.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Raise this with every change to the types below. Both sides must have the same.
pub const VERSION: u32 = 2;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// From `wavefit-report`.
    Finding(Finding),
    /// From `wavefit-inventory`.
    Object(Object),
    /// `wavefit-trial` asked for this loop to be unrolled.
    Unrolled(Site),
    /// `wavefit-trial` dropped `volatile` from this variable.
    DroppedVolatile(Site),
    /// A pass changed the function with this symbol.
    Rewrote(String),
    /// From the code generator, once it has laid a function's frame out.
    Frame(Frame),
    /// With `-wavefit-tuning`: a kernel, as an entry for it would name it.
    Subject(crate::tuning::Subject),
    /// The warning about an entry that was not used.
    Stale(String),
}

impl Message {
    /// The message as it is written, with its line end.
    pub fn line(&self) -> String {
        serde_json::to_string(&(VERSION, self)).expect("keys are strings") + "\n"
    }

    pub fn parse(line: &str) -> Result<Message, String> {
        let (version, message): (u32, serde_json::Value) =
            serde_json::from_str(line).map_err(|error| error.to_string())?;
        if version != VERSION {
            return Err(format!("they have version {version}, and not {VERSION}"));
        }
        serde_json::from_value(message).map_err(|error| error.to_string())
    }
}

/// A place in a source file. A column of 0 is unknown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Parts of the paths of headers and libraries that come with a compiler.
const LIBRARIES: [&str; 8] = [
    "/include/hip/",
    "/lib/clang/",
    "/usr/include/",
    "/include/c++/",
    "/opt/rocm",
    "/triton/language/",
    "/device-libs/",
    "/amd_detail/",
];

/// Code that was inlined from such a file is blamed on the line that called it.
pub fn is_library(file: &str) -> bool {
    LIBRARIES.iter().any(|part| file.contains(part))
}

/// Something that the passes say about a private array. Reports hold these as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    /// The remark's name, such as `RuntimeIndex` or `InMemory`.
    pub kind: String,
    /// The kernel's symbol, or that of a function it calls.
    pub function: String,
    /// With the file named as the compiler was given it.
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

impl Finding {
    /// One about a function as a whole.
    pub fn note(kind: &str, function: &str, message: String) -> Finding {
        Finding {
            severity: Severity::Note,
            kind: kind.into(),
            function: function.into(),
            location: None,
            message,
            variable: None,
            bytes: None,
            index: None,
            outcome: None,
            reason: None,
        }
    }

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

/// A kernel, callee, loop or variable. From here on, locations name files by their whole path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub name: Option<String>,
    pub location: Option<Location>,
}

/// An alloca that stock LLVM's optimizer left in memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub function: String,
    /// The name that the alloca is given, by which its slot in the frame is known.
    pub label: String,
    /// The variable's name and declaration.
    pub variable: Site,
    pub bytes: Option<u64>,
    /// Anything but a lone scalar.
    pub is_array: bool,
    /// Whether a short loop's counter indexes it.
    pub can_unroll: bool,
    pub is_volatile: bool,
    pub kept_by: Use,
    /// The reason, as a clause for people.
    pub why: String,
    /// The size gate that would let it through, where the default does not.
    pub elements: Option<u32>,
    /// The functions that are given its address.
    pub callees: Vec<String>,
}

/// The use that keeps a variable in memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub reason: Obstacle,
    pub location: Option<Location>,
    /// In the optimised IR, without its metadata.
    pub instruction: String,
}

/// Why a variable is in memory. The first two stop stock LLVM only; most others are remarks' names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Obstacle {
    RuntimeIndex,
    NotSplit,
    PassedToCall,
    AddressStored,
    AddressAsInteger,
    AddressOrdered,
    Escapes,
    Volatile,
    Atomic,
    DynamicAllocation,
    UnsupportedType,
    OutOfBounds,
    TooLarge,
    Rounding,
    Slower,
    OverGate,
    OverBudget,
    /// The compiler has no plugin in it to say.
    Unknown,
}

/// A function's stack frame, as the code generator laid it out. Sizes are per lane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub location: Option<Location>,
    /// What the function adds to a kernel's scratch size.
    pub bytes: u32,
    pub bounds: Bounds,
    /// The VGPRs that the register allocator could use.
    pub vgpr_limit: u32,
    pub slots: Vec<Slot>,
    pub calls: Vec<Call>,
    /// The names of the allocas that llc's own promotion left.
    pub allocas: Vec<String>,
    /// Bytes of LDS, by the name of the alloca that llc moved there.
    pub moved_to_lds: BTreeMap<String, u32>,
}

/// What a function's attributes promise and ask for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min_threads: u32,
    pub max_threads: u32,
    pub min_waves: u32,
    /// From `amdgpu_num_vgpr`.
    pub vgprs: Option<u32>,
}

impl Bounds {
    /// `attribute` gives the value of a function's string attribute.
    pub fn from_attributes(attribute: impl Fn(&str) -> Option<String>) -> Bounds {
        let number = |key, position| {
            let number: u32 = (attribute(key)?.split(',').nth(position)?.trim().parse()).ok()?;
            Some(number.max(1))
        };
        let threads = |position| number(crate::setting::THREADS, position);
        Bounds {
            min_threads: threads(0).unwrap_or(1),
            max_threads: threads(1).unwrap_or(crate::MAX_WORKGROUP_SIZE),
            min_waves: number(crate::setting::WAVES, 0).unwrap_or(1),
            vgprs: number("amdgpu-num-vgpr", 0),
        }
    }
}

impl Default for Bounds {
    fn default() -> Bounds {
        Bounds::from_attributes(|_| None)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub kind: SlotKind,
    /// The name of the alloca that it holds.
    pub alloca: Option<String>,
    /// The name of its variable in the debug info.
    pub variable: Option<String>,
    /// From the start of the frame.
    pub offset: i64,
    pub bytes: i64,
    pub traffic: Traffic,
    /// The depth of the deepest loop that accesses it at a known location.
    pub loop_depth: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotKind {
    Alloca,
    /// Allocated at run time.
    Dynamic,
    Spill,
    /// Saved for all lanes, as is a VGPR that holds spilled SGPRs.
    WholeWaveSpill,
    /// An incoming argument.
    Argument,
    /// Set aside in case llc runs out of registers for an address.
    Emergency,
    /// A copy that the code generator makes.
    #[default]
    Temporary,
}

/// Static counts of the instructions that touch some bytes of a frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub loads: u32,
    pub stores: u32,
    pub in_loops: u32,
    /// The access in the deepest loop.
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Absent for an indirect call.
    pub callee: Option<String>,
    pub in_loop: bool,
    pub location: Option<Location>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_read_back_only_at_its_own_version() {
        let message = Message::Rewrote("a \"name\"\nwith anything in it".into());
        let line = message.line();
        assert_eq!(line.lines().count(), 1);
        assert_eq!(Message::parse(&line), Ok(message));
        let other = line.replacen(&VERSION.to_string(), "0", 1);
        assert!(Message::parse(&other).unwrap_err().contains("version 0"));
    }
}
