//! Puts the launches of all the program's processes together, in an order that depends on nothing but them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use amdgpu::recorder::{Data, IS_SAMPLE, Launch, MOST_DATA_BYTES, data_file};
use amdgpu::tuning::stable_symbol;
use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::code::Code;
use super::server::Heard;
use crate::store::recording::{Argument, Entry, StoredBuffer, StoredLaunch};

pub struct Tally {
    pub launches: Vec<StoredLaunch>,
    pub entries: Vec<Entry>,
    pub lacks_data: bool,
}

pub fn of(heard: &[Heard], code: &Code, directory: &Path) -> Result<Tally> {
    let mut all = BTreeMap::<_, (u64, bool)>::new();
    for process in heard {
        let Some(name) = &process.counts else {
            continue;
        };
        let counts = fs::read(directory.join(name))?;
        for (&slot, launch) in &process.slots {
            let count = u64::from_le_bytes(
                *counts
                    .as_chunks()
                    .0
                    .get(slot)
                    .context("a count is missing")?,
            );
            let kernel = code.kernel(launch.kernel).context("a kernel is missing")?;
            // The end of a static kernel's symbol is a hash of its file's path.
            let key = (
                stable_symbol(&kernel.name).to_owned(),
                kernel.specialisation,
                Launch {
                    kernel: 0,
                    ..launch.clone()
                },
            );
            let (calls, is_sample) = all.entry(key).or_default();
            (*calls, *is_sample) = (
                *calls + (count & !IS_SAMPLE),
                *is_sample || count & IS_SAMPLE != 0,
            );
        }
    }
    let (mut contents, mut room, mut lacks_data) = (HashMap::new(), MOST_DATA_BYTES, false);
    let mut entries = IndexMap::new();
    let mut entry = |Data {
                         offset,
                         content,
                         pointers,
                     }: Data| {
        let read = || {
            let bytes = fs::read(directory.join(data_file(content))).ok()?;
            room = room.checked_sub(bytes.len() as u64)?;
            Some(Arc::<[u8]>::from(bytes))
        };
        let bytes = contents.entry(content).or_insert_with(read).clone();
        lacks_data |= bytes.is_none();
        Some((
            offset,
            entries
                .insert_full(
                    (content, pointers.clone()),
                    Entry {
                        bytes: bytes?,
                        pointers,
                    },
                )
                .0,
        ))
    };
    let mut launches = Vec::new();
    for ((kernel, specialisation, launch), (calls, sample)) in
        all.into_iter().filter(|(_, (calls, _))| *calls > 0)
    {
        let buffers = launch.buffers.into_iter();
        launches.push(StoredLaunch {
            kernel,
            specialisation,
            grid: launch.grid,
            block: launch.block,
            dynamic_lds_bytes: launch.dynamic_lds_bytes,
            arguments: launch.arguments.into_iter().map(Argument).collect(),
            buffers: buffers
                .map(|buffer| StoredBuffer {
                    bytes: buffer.bytes,
                    data: buffer.data.into_iter().filter_map(&mut entry).collect(),
                })
                .collect(),
            variables: launch.variables.into_iter().collect(),
            calls,
            sample,
        });
    }
    Ok(Tally {
        launches,
        entries: entries.into_values().collect(),
        lacks_data,
    })
}
