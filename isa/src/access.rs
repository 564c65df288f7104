//! Loads, stores and atomics. Their names say what they do, so they are decoded by parts.

use serde::Serialize;

/// The family of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Scalar,
    Global,
    Buffer,
    Flat,
    Scratch,
    Lds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub unit: Unit,
    pub direction: Direction,
    /// For each lane and address. It is 0 where a format decides that.
    pub bytes: usize,
    /// Whether it is a compare-and-swap.
    pub swaps: bool,
    /// Whether it loads straight into LDS.
    pub to_lds: bool,
    pub signed: bool,
    /// `d16` and `d16_hi`: the data is the half of a register that starts at this bit.
    pub half: Option<u32>,
    /// `read2` and `write2` have two offsets, in units of this many elements.
    pub paired: Option<u64>,
    /// Whether its first operand is a result.
    pub has_result: bool,
}

fn size(word: &str) -> Option<usize> {
    Some(match word {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
        "dword" | "b32" => 4,
        "dwordx2" | "b64" | "u64" | "i64" | "f64" | "x2" => 8,
        "dwordx3" | "b96" => 12,
        "dwordx4" | "b128" => 16,
        "dwordx8" | "b256" => 32,
        "dwordx16" | "b512" => 64,
        _ => return None,
    })
}

impl Direction {
    pub fn word(self) -> &'static str {
        ["load", "store", "atomic"][self as usize]
    }
}

impl Access {
    pub(crate) fn of(mnemonic: &str, arguments: &str) -> Option<Access> {
        let (family, rest) = mnemonic.split_once('_')?;
        let (verb, ty) = rest
            .strip_prefix("buffer_")
            .unwrap_or(rest)
            .split_once('_')?;
        let unit = match family {
            "s" if verb == "load" => Unit::Scalar,
            "global" => Unit::Global,
            "buffer" => Unit::Buffer,
            "flat" => Unit::Flat,
            "scratch" => Unit::Scratch,
            // These move data between lanes, and through no memory.
            "ds" if !matches!(verb, "bpermute" | "permute" | "swizzle") => Unit::Lds,
            _ => return None,
        };
        let direction = match verb {
            "load" | "read" | "read2" | "read2st64" => Direction::Load,
            "store" | "write" | "write2" | "write2st64" => Direction::Store,
            _ if verb == "atomic" || unit == Unit::Lds => Direction::Atomic,
            _ => return None,
        };
        let has = |word| ty.split('_').any(|part| part == word);
        let says = |word| {
            arguments
                .split_whitespace()
                .any(|modifier| modifier == word)
        };
        let to_lds = has("lds") || unit == Unit::Buffer && says("lds");
        let is_far = verb.ends_with("st64") || has("stride64");
        let usual_bytes = if direction == Direction::Atomic { 4 } else { 0 };
        Some(Access {
            unit,
            direction,
            bytes: ty.split('_').find_map(size).unwrap_or(usual_bytes),
            swaps: rest.contains("cmps"),
            to_lds,
            signed: ["sbyte", "sshort", "i8", "i16"].into_iter().any(has),
            half: has("d16").then(|| 16 * u32::from(has("hi"))),
            paired: (verb.contains('2') || has("2addr")).then_some(if is_far { 64 } else { 1 }),
            has_result: match direction {
                Direction::Load => !to_lds,
                Direction::Store => false,
                Direction::Atomic => {
                    has("rtn") || says("glc") || says("sc0") || arguments.contains("RETURN")
                }
            },
        })
    }
}
