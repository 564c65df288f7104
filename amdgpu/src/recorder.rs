//! What the recorder, which lives in the user's program, and the driver say to each other.
//!
//! They meet in the directory that the recorder was loaded from. Each message is a line of JSON on its socket.
//! A launch is sent once, and then counted in a file that both map, so a crash loses nothing.

use serde::{Deserialize, Serialize};

pub const SOCKET: &str = "socket";
pub const SETTINGS: &str = "settings.json";
/// The most bytes of the program's data that are kept.
pub const MOST_DATA_BYTES: u64 = 128 << 20;
/// The most different launches of one process.
pub const MOST_SLOTS: usize = 1 << 17;
/// Set in a count if the launch also stands for others of its size, which were not kept.
pub const IS_SAMPLE: u64 = 1 << 63;
/// The most buffers that one launch is followed into.
pub const MOST_BUFFERS: usize = 256;

/// The file that holds some data of the program.
pub fn data_file(content: u64) -> String {
    format!("data-{content:016x}")
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Settings {
    /// Whether calls go on to the real runtime.
    pub on_gpu: bool,
    pub most_launches: u64,
    /// Of what kernels would have written, copied back to the host.
    pub most_result_bytes: u64,
}

/// From the recorder. Code is named by its address, and the driver asks for its bytes.
#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The name of this process's file of counts, which has a `u64` for each slot.
    Counts(String),
    /// `real` is the target and the name of the GPU, if there is one.
    Device {
        code: Vec<u64>,
        real: Option<(String, String)>,
    },
    Module {
        code: u64,
    },
    Kernel {
        module: usize,
        name: String,
    },
    Variable {
        module: usize,
        name: String,
    },
    /// How many such blocks a compute unit holds.
    Occupancy {
        kernel: usize,
        threads: u32,
        dynamic_lds_bytes: u32,
    },
    /// Tells a Triton kernel from others of its name.
    Specialisation {
        kernel: usize,
        key: String,
    },
    /// It replaces what the slot held.
    Launch {
        slot: usize,
        launch: Launch,
    },
    /// Some data did not fit.
    DataLeftOut,
    Stop(Stop),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// Not yet the answer. The recorder sends as many of these bytes as it has, in pieces that each follow a `u64` length. The last is empty.
    Read {
        address: u64,
        length: u64,
    },
    Device(Device),
    Kernel(Kernel),
    /// A module's number, a variable's size, or a count of blocks.
    Number(u64),
    NotFound,
}

/// Why the recorder ended the program.
#[derive(Clone, Serialize, Deserialize)]
pub enum Stop {
    Lacks(String),
    Launches,
    Results,
    Slots,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub target: String,
    /// Compute units, or pairs of them where two act as one.
    pub units: u32,
    pub wave_size: u32,
    pub threads_in_unit: u32,
    pub lds_bytes: u32,
    pub l2_bytes: u32,
    pub kilohertz: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub number: usize,
    /// Those of its source.
    pub arguments: Vec<Parameter>,
    pub pointers: Pointers,
    pub vgprs: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub most_threads: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Parameter {
    pub offset: usize,
    pub size: usize,
}

/// What a kernel may do with the values that it loads, if they are pointers. It is a tree, whose first node points to the arguments.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pointers {
    pub nodes: Vec<PointerUse>,
    /// The node that points to each variable that the code names.
    pub variables: Vec<(String, usize)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PointerUse {
    pub is_written: bool,
    /// Whether what it points to may decide a branch or an address.
    pub is_needed: bool,
    /// The node of what is loaded from each offset. One with no offset is for all.
    pub loads: Vec<(Option<i64>, usize)>,
}

impl Pointers {
    /// For code that could not be read, and so may do anything.
    pub fn unknown() -> Pointers {
        let anything = PointerUse {
            is_written: true,
            is_needed: true,
            loads: vec![(None, 0)],
        };
        Pointers {
            nodes: vec![anything],
            variables: Vec::new(),
        }
    }
}

/// It has no address: buffers are numbered as this launch meets them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds_bytes: u32,
    pub arguments: Vec<Vec<Piece>>,
    pub buffers: Vec<Buffer>,
    /// The buffer that each is.
    pub variables: Vec<(String, usize)>,
}

/// Of an argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Piece {
    Bytes(Vec<u8>),
    /// So many bytes of an address on the host.
    Unknown(usize),
    Pointer(Pointer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pointer {
    pub buffer: usize,
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Buffer {
    pub bytes: u64,
    pub data: Vec<Data>,
}

/// A stretch of a buffer that the host has filled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Data {
    pub offset: u64,
    /// A hash of its bytes, in which every address is zero.
    pub content: u64,
    /// By their offsets in it.
    pub pointers: Vec<(u64, Pointer)>,
}

impl Piece {
    pub fn size(&self) -> usize {
        match self {
            Piece::Bytes(bytes) => bytes.len(),
            Piece::Unknown(size) => *size,
            Piece::Pointer(_) => 8,
        }
    }
}
