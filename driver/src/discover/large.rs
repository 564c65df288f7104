//! Reads a large HIP library one offload bundle at a time, so that it need not fit in memory.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectSection, ReadCache};
use rayon::prelude::*;

use crate::isa::{Keep, binary, bundle};
use crate::model::Report;

/// A smaller file is read whole.
const LARGE_BYTES: u64 = 32 << 20;
/// Enough for any bundle's table.
const HEAD_BYTES: u64 = 128 << 10;

/// `None` for a file that is small, or anything but a plain run of bundles in a host's section.
pub fn read(path: &Path, keep: Keep) -> Option<Result<Report>> {
    path.metadata()
        .ok()
        .filter(|file| file.is_file() && file.len() >= LARGE_BYTES)?;
    let file = File::open(path).ok()?;
    let bundles = bundles(&file, section(&file)?).filter(|bundles| !bundles.is_empty())?;
    let parts = bundles
        .into_par_iter()
        .with_max_len(1)
        .map(|range| binary::bundles(&bytes(&file, range)?, keep));
    Some(
        parts
            .collect::<Vec<_>>()
            .into_iter()
            .collect::<Result<Vec<_>>>()
            .map(|parts| {
                let mut report = Report::default();
                report
                    .kernels
                    .reserve_exact(parts.iter().map(|part| part.kernels.len()).sum());
                parts.into_iter().for_each(|part| report.absorb(part));
                report
            }),
    )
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
    Some(
        start
            ..start
                .checked_add(size)
                .filter(|&end| file.metadata().is_ok_and(|whole| end <= whole.len()))?,
    )
}

fn bundles(file: &File, mut rest: Range<u64>) -> Option<Vec<Range<u64>>> {
    let mut bundles = Vec::new();
    while !rest.is_empty() {
        let head = bytes(file, rest.start..rest.end.min(rest.start + HEAD_BYTES)).ok()?;
        match head
            .iter()
            .position(|&byte| byte != 0)
            .unwrap_or(head.len())
        {
            0 => {
                let end = rest
                    .start
                    .checked_add(bundle::length(&head)?)
                    .filter(|&end| end <= rest.end)?;
                bundles.push(rest.start..end);
                rest.start = end;
            }
            zeros => rest.start += zeros as u64,
        }
    }
    Some(bundles)
}
