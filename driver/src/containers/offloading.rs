//! LLVM's offloading binaries, in which OpenMP and clang's new driver keep GPU code.

use anyhow::{Context, Result, ensure};

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// Offsets in the header.
const VERSION_AT: usize = 4;
const SIZE_AT: usize = 8;
const ENTRIES_AT: usize = 16;
const ENTRY_COUNT_AT: usize = 24;
/// Offsets in an entry.
const STRINGS_AT: usize = 8;
const IMAGE_AT: usize = 24;
const ENTRY_BYTES: usize = 40;

/// The images for AMD GPUs in a run of binaries with zeros between them.
pub fn images(mut bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let mut images = Vec::new();
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        ensure!(bytes.starts_with(MAGIC), "an offloading binary is damaged");
        let version = bytes.get(VERSION_AT).copied().unwrap_or(1);
        ensure!(
            matches!(version, 1 | 2),
            "an offloading binary is version {version}, and wavefit reads 1 and 2"
        );
        let size = number(bytes, SIZE_AT).filter(|&size| size > 0);
        let binary = size.and_then(|size| bytes.split_off(..size));
        let found = binary.and_then(|binary| of_binary(binary, version));
        images.extend(found.context("an offloading binary is cut short")?);
    }
    Ok(images)
}

fn of_binary(binary: &[u8], version: u8) -> Option<Vec<&[u8]>> {
    let count = if version == 1 {
        1
    } else {
        number(binary, ENTRY_COUNT_AT)?
    };
    let entries = binary
        .get(number(binary, ENTRIES_AT)?..)?
        .get(..count.checked_mul(ENTRY_BYTES)?)?;
    let mut images = Vec::new();
    for entry in entries.chunks(ENTRY_BYTES) {
        // Pairs of offsets: of a key, and of its value.
        let strings = binary.get(number(entry, STRINGS_AT)?..)?;
        let mut pairs = strings.chunks(16).take(number(entry, STRINGS_AT + 8)?);
        let text = |pair, at| binary.get(number(pair, at)?..);
        let triple =
            pairs.find(|pair| text(pair, 0).is_some_and(|key| key.starts_with(b"triple\0")));
        let is_foreign =
            |triple: &[u8]| !triple.starts_with(b"amdg") && !triple.starts_with(b"spirv64-amd");
        if !triple
            .and_then(|pair| text(pair, 8))
            .is_some_and(is_foreign)
        {
            let image = binary.get(number(entry, IMAGE_AT)?..)?;
            images.push(image.get(..number(entry, IMAGE_AT + 8)?)?);
        }
    }
    Some(images)
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?)
        .try_into()
        .ok()
}
