//! Reads a large HIP library one offload bundle at a time, so that it need not fit in memory.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectSection, ReadCache};
use rayon::prelude::*;

use crate::containers::{Reader, binary, bundle};
use crate::model::Report;

/// A smaller file is read whole.
const LARGE_BYTES: u64 = 32 << 20;
/// Enough for any bundle's table.
const HEAD_BYTES: u64 = 128 << 10;

/// `None` for a file that is small, or anything but a plain run of bundles in a host's section.
pub fn read(path: &Path, reader: Reader) -> Option<Result<Report>> {
    let metadata = path.metadata().ok()?;
    (metadata.is_file() && metadata.len() >= LARGE_BYTES).then_some(())?;
    let file = File::open(path).ok()?;
    let section = section(&file).filter(|section| section.end <= metadata.len())?;
    let bundles = bundles(&file, section).filter(|bundles| !bundles.is_empty())?;
    let read = |range| reader.bundles(&bytes(&file, range)?);
    let parts: Vec<_> = bundles.into_par_iter().with_max_len(1).map(read).collect();
    let count = parts.iter().flatten().map(|part| part.kernels.len()).sum();
    let mut report = Report::of(Vec::with_capacity(count));
    let absorbed = parts
        .into_iter()
        .try_for_each(|part| part.map(|part| report.absorb(part)));
    Some(absorbed.map(|()| report))
}

fn bytes(file: &File, range: Range<u64>) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes)
}

fn section(file: &File) -> Option<Range<u64>> {
    let cache = ReadCache::new(file);
    let host = object::File::parse(&cache).ok()?;
    let mut sections = host
        .sections()
        .filter(|section| section.name_bytes().map_or(true, binary::may_hold_gpu_code));
    let only = sections
        .next()
        .filter(|section| section.name() == Ok(".hip_fatbin") && sections.next().is_none())?;
    let (start, size) = only.file_range()?;
    Some(start..start.checked_add(size)?)
}

fn bundles(file: &File, mut rest: Range<u64>) -> Option<Vec<Range<u64>>> {
    let mut bundles = Vec::new();
    while !rest.is_empty() {
        let head = bytes(file, rest.start..rest.end.min(rest.start + HEAD_BYTES)).ok()?;
        let zeros = head.iter().take_while(|&&byte| byte == 0).count();
        rest.start += zeros as u64;
        if zeros == 0 {
            let end = rest.start.checked_add(bundle::length(&head)?)?;
            bundles.push(rest.start..Some(end).filter(|&end| end <= rest.end)?);
            rest.start = end;
        }
    }
    Some(bundles)
}
