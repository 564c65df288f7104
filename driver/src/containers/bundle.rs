//! Clang's offload bundles, plain and compressed: one file for each target, behind a table.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use md5::{Digest, Md5};

use crate::system::files::MAX_BYTES;

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";

const MAX_ENTRIES: u64 = 1024;
/// Real code shrinks by a factor of tens, or of hundreds when many targets share it.
const MAX_EXPANSION: u64 = 2000;

pub struct Entry<'a> {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub id: Cow<'a, str>,
    pub contents: &'a [u8],
}

pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// Visits the entries of a run of bundles with zeros between them, as `.hip_fatbin` holds.
pub fn for_each_entry(mut bytes: &[u8], visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        if bytes.starts_with(COMPRESSED_MAGIC) {
            let expanded = expand(&mut bytes).context("cannot read a compressed offload bundle")?;
            visit_plain(&expanded, visit)?;
        } else {
            bytes = &bytes[visit_plain(bytes, visit)?..];
        }
    }
    Ok(())
}

/// The length of the bundle that begins so, where its header gives that.
pub fn length(head: &[u8]) -> Option<u64> {
    if let Some(mut header) = head.strip_prefix(COMPRESSED_MAGIC) {
        let stored = match number::<4>(&mut header).ok()? & 0xffff {
            2 => number::<4>(&mut header),
            3 => number::<8>(&mut header),
            _ => return None,
        };
        return stored.ok().filter(|&stored| stored > 0);
    }
    let (mut table, mut end) = (head.strip_prefix(MAGIC)?, 0);
    for _ in 0..number::<8>(&mut table).ok()? {
        let [offset, size, id_length] = [(); 3].map(|()| number::<8>(&mut table).ok());
        take(&mut table, id_length?).ok()?;
        end = offset?.checked_add(size?)?.max(end);
    }
    Some(end.max((head.len() - table.len()) as u64))
}

/// Returns the bundle's length.
fn visit_plain(bundle: &[u8], visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<usize> {
    let mut table = bundle
        .strip_prefix(MAGIC)
        .context("an offload bundle is damaged: it lacks its magic string")?;
    let count = number::<8>(&mut table)?;
    ensure!(
        count <= MAX_ENTRIES,
        "an offload bundle claims {count} entries; the limit is {MAX_ENTRIES}"
    );
    let mut end = 0;
    for _ in 0..count {
        let (offset, size) = (number::<8>(&mut table)?, number::<8>(&mut table)?);
        let id_length = number::<8>(&mut table)?;
        let id = String::from_utf8_lossy(take(&mut table, id_length)?);
        ensure!(
            size <= MAX_BYTES,
            "an offload bundle claims an entry of {size} bytes; the limit is {} GiB",
            MAX_BYTES >> 30
        );
        let mut rest = bundle;
        take(&mut rest, offset)?;
        let contents = take(&mut rest, size)?;
        end = end.max(bundle.len() - rest.len());
        visit(Entry { id, contents })?;
    }
    Ok(end.max(bundle.len() - table.len()))
}

/// Expands the compressed bundle at the start of `bytes`, and moves past it.
fn expand(bytes: &mut &[u8]) -> Result<Vec<u8>> {
    let available = bytes.len() as u64;
    take(bytes, COMPRESSED_MAGIC.len() as u64)?;
    let (version, method) = (number::<2>(bytes)?, number::<2>(bytes)?);
    let (stored, size) = match version {
        1 => (available, number::<4>(bytes)?),
        2 => (number::<4>(bytes)?, number::<4>(bytes)?),
        3 => (number::<8>(bytes)?, number::<8>(bytes)?),
        _ => bail!("it is version {version}, and wavefit reads 1 to 3"),
    };
    let hash = take(bytes, 8)?;
    ensure!(
        size <= MAX_BYTES && size / MAX_EXPANSION <= stored,
        "it claims to expand from {stored} to {size} bytes; the limit is {} GiB, and {MAX_EXPANSION} times its size",
        MAX_BYTES >> 30
    );
    ensure!(stored <= available, "it is cut short");

    let mut stream: Box<dyn Read> = match method {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(bytes)),
        1 => Box::new(zstd::Decoder::with_buffer(bytes)?.single_frame()),
        _ => bail!("it uses the unknown compression method {method}"),
    };
    let mut expanded = Vec::new();
    stream
        .by_ref()
        .take(MAGIC.len() as u64)
        .read_to_end(&mut expanded)?;
    ensure!(expanded == MAGIC, "what it holds is not an offload bundle");
    // One byte more than claimed is enough to show that the claim is false.
    stream
        .take(size.saturating_sub(MAGIC.len() as u64) + 1)
        .read_to_end(&mut expanded)?;
    ensure!(
        expanded.len() as u64 <= size,
        "it expands past the {size} bytes that it claims, which is the limit"
    );
    ensure!(
        Md5::digest(&expanded).starts_with(hash),
        "its contents do not match its checksum"
    );
    Ok(expanded)
}

fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8]> {
    let taken = usize::try_from(length)
        .ok()
        .and_then(|length| bytes.split_off(..length));
    taken.context("an offload bundle is cut short")
}

fn number<const BYTES: usize>(bytes: &mut &[u8]) -> Result<u64> {
    let mut number = [0; 8];
    number[..BYTES].copy_from_slice(take(bytes, BYTES as u64)?);
    Ok(u64::from_le_bytes(number))
}
