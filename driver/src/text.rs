//! Small pieces of text that messages and pages share.

use std::ffi::OsStr;

pub use amdgpu::text::{count, list};

/// Users' text with its control characters spelled out, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            printable.extend(c.escape_default());
        } else {
            printable.push(c);
        }
    }
    printable
}

/// The words as a line that a shell can run.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let words = words.into_iter();
    Vec::from_iter(words.map(|word| shell_word(&word.as_ref().to_string_lossy()))).join(" ")
}

fn shell_word(word: &str) -> String {
    // shlex would also quote `-mcpu=gfx942`, which is safe as an argument and easier to read bare.
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_=,./:+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    shlex::try_quote(word).map_or_else(|_| word.escape_debug().to_string(), Into::into)
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Such as `64 by 1024 blocks of 64 by 4 threads`.
pub fn launch(block: [u32; 3], grid: [u32; 3]) -> String {
    let axes = (0..3)
        .rfind(|&axis| block[axis] > 1 || grid[axis] > 1)
        .unwrap_or(0);
    let by = |sizes: [u32; 3]| sizes.map(|size| size.to_string())[..=axes].join(" by ");
    let plural = |sizes| if sizes == [1; 3] { "" } else { "s" };
    format!(
        "{} block{} of {} thread{}",
        by(grid),
        plural(grid),
        by(block),
        plural(block)
    )
}
