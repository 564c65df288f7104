//! The strings in a Python pickle. Loading one runs code, so this only steps over its opcodes.

use anyhow::{Context, Result, bail};

pub const PROTOCOL: u8 = 0x80;
const STOP: u8 = b'.';
const CUT_SHORT: &str = "it is cut short";

/// Its texts and byte strings, in order. It takes protocol 3 and later.
pub fn strings(mut rest: &[u8]) -> Result<Vec<&[u8]>> {
    let mut strings = Vec::new();
    loop {
        match take(&mut rest, 1)?[0] {
            STOP if rest.is_empty() => return Ok(strings),
            b'C' | 0x8c => strings.push(counted(&mut rest, 1)?),
            b'B' | b'X' => strings.push(counted(&mut rest, 4)?),
            0x8d | 0x8e | 0x96 => strings.push(counted(&mut rest, 8)?),
            // Long integers.
            0x8a => _ = counted(&mut rest, 1)?,
            0x8b => _ = counted(&mut rest, 4)?,
            // Numbers, places in the memo, and the length of a frame.
            PROTOCOL | b'K' | b'h' | b'q' => _ = take(&mut rest, 1)?,
            b'M' => _ = take(&mut rest, 2)?,
            b'J' | b'j' | b'r' => _ = take(&mut rest, 4)?,
            b'G' | 0x95 => _ = take(&mut rest, 8)?,
            // A module and a name, each on a line.
            b'c' => {
                let end = memchr::memchr_iter(b'\n', rest).nth(1).context(CUT_SHORT)?;
                rest = &rest[end + 1..];
            }
            // These work on the stack alone.
            b'(' | b')' | b'0' | b'1' | b'N' | b'R' | b']' | b'a' | b'b' | b'e' | b's' | b't' => {}
            b'u' | b'}' | 0x81 | 0x85..=0x89 | 0x8f..=0x94 => {}
            _ => bail!("it is damaged"),
        }
    }
}

/// What follows a length of so many bytes.
fn counted<'a>(rest: &mut &'a [u8], width: usize) -> Result<&'a [u8]> {
    let mut length = [0; size_of::<usize>()];
    length[..width].copy_from_slice(take(rest, width)?);
    take(rest, usize::from_le_bytes(length))
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8]> {
    rest.split_off(..length).context(CUT_SHORT)
}
