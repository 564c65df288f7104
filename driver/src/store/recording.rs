//! A recording, version 1: a file of launches that is made to be committed, and beside it a file of the program's data.
//!
//! docs/launches.md has the format. A field's name here is its key in users' files, so none may change.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use amdgpu::recorder::{MOST_DATA_BYTES, Piece, Pointer};
use anyhow::{Context, Result, bail, ensure};
use estimate::recorded::{Recorded, Stretch};
use serde::{Deserialize, Serialize};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::system::{files, user_cache};
use crate::text::hexadecimal;

const VERSION: u32 = 1;
pub const KIND: &str = "recording";
const DATA_SUFFIX: &str = ".program-data";

#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub kind: String,
    pub schema: u32,
    pub target: String,
    pub gpu: Option<String>,
    /// How the program ended, if not by itself and well. It is a clause.
    pub cut_short: Option<String>,
    /// That of the data file, if there is one.
    pub data_digest: Option<String>,
    #[serde(skip_serializing)]
    pub launches: Vec<StoredLaunch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredLaunch {
    pub kernel: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub specialisation: Option<String>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds_bytes: u32,
    pub arguments: Vec<Argument>,
    pub buffers: Vec<StoredBuffer>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, usize>,
    pub calls: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sample: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredBuffer {
    pub bytes: u64,
    /// By offset, the entries of the data file that it holds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: BTreeMap<u64, usize>,
}

/// Words such as `00100000`, `????????` and `@1+256`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Argument(pub Vec<Piece>);

/// Of the data file.
pub struct Entry {
    pub bytes: Arc<[u8]>,
    pub pointers: Vec<(u64, Pointer)>,
}

/// The file of entries begins with this list. Each has the number of its bytes' member, and its pointers' offsets, buffers and targets.
type Index = Vec<(usize, Vec<(u64, usize, u64)>)>;
const INDEX: &str = "index.json";

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let word = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => hexadecimal(bytes),
            Piece::Unknown(size) => "??".repeat(*size),
            Piece::Pointer(Pointer { buffer, offset }) => format!("@{buffer}+{offset}"),
        };
        f.write_str(&Vec::from_iter(self.0.iter().map(word)).join(" "))
    }
}

impl From<Argument> for String {
    fn from(argument: Argument) -> String {
        argument.to_string()
    }
}

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(text: String) -> Result<Argument, String> {
        let piece = |word: &str| {
            if let Some((buffer, offset)) =
                word.strip_prefix('@').and_then(|rest| rest.split_once('+'))
            {
                return Some(Piece::Pointer(Pointer {
                    buffer: usize::from_str(buffer).ok()?,
                    offset: offset.parse().ok()?,
                }));
            }
            let bytes = (0..word.len()).step_by(2).map(|at| word.get(at..at + 2));
            match word.starts_with('?') {
                true => bytes
                    .clone()
                    .all(|byte| byte == Some("??"))
                    .then(|| Piece::Unknown(bytes.len())),
                false => bytes
                    .map(|byte| u8::from_str_radix(byte?, 16).ok())
                    .collect::<Option<_>>()
                    .map(Piece::Bytes),
            }
        };
        let pieces = text.split_whitespace().map(piece).collect::<Option<_>>();
        pieces
            .map(Argument)
            .ok_or(format!("`{}` is no argument", text.escape_debug()))
    }
}

pub fn data_path(recording: &Path) -> PathBuf {
    let mut name = recording.as_os_str().to_owned();
    name.push(DATA_SUFFIX);
    name.into()
}

impl Recording {
    pub fn new(
        target: String,
        gpu: Option<String>,
        cut_short: Option<String>,
        launches: Vec<StoredLaunch>,
    ) -> Recording {
        Recording {
            kind: KIND.into(),
            schema: VERSION,
            target,
            gpu,
            cut_short,
            data_digest: None,
            launches,
        }
    }

    pub fn parse(text: &str) -> Result<Recording> {
        let super::Header { schema, .. } =
            serde_json::from_str(text).context("the recording is damaged")?;
        ensure!(
            schema == VERSION,
            "it is a recording of version {schema}, and this wavefit reads version {VERSION}"
        );
        serde_json::from_str(text).context("the recording is damaged")
    }

    /// One launch a line. An older data file goes, if there is no new one.
    pub fn write(mut self, path: &Path, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            let _ = fs::remove_file(data_path(path));
        } else {
            let packed = pack(entries)?;
            self.data_digest = Some(user_cache::digest(&packed));
            files::replace(&data_path(path), &packed)?;
        }
        let lines = self
            .launches
            .iter()
            .map(|launch| Ok(format!("\n    {}", serde_json::to_string(launch)?)));
        let (head, lines) = (
            serde_json::to_string_pretty(&self)?,
            lines.collect::<Result<Vec<_>>>()?.join(","),
        );
        let text = format!(
            "{},\n  \"launches\": [{lines}\n  ]\n}}\n",
            head.trim_end_matches(['\n', '}'])
        );
        files::replace(path, text.as_bytes())
    }

    /// The entries of its data file.
    pub fn data(&self, path: &Path) -> Result<Vec<Entry>> {
        let Some(digest) = &self.data_digest else {
            return Ok(Vec::new());
        };
        let packed = files::read_stream(File::open(data_path(path))?.take(2 * MOST_DATA_BYTES), 0)?;
        ensure!(
            user_cache::digest(&packed) == *digest,
            "it is from another recording, or damaged"
        );
        unpack(&packed)
    }
}

impl StoredLaunch {
    /// What is not among the entries stays unknown.
    pub fn recorded(&self, entries: &[Entry], data_digest: &str) -> Result<Recorded> {
        let mut data = Vec::new();
        for (buffer, stored) in self.buffers.iter().enumerate() {
            for (&offset, entry) in stored
                .data
                .iter()
                .filter_map(|(offset, &at)| Some((offset, entries.get(at)?)))
            {
                let (bytes, pointers) = (entry.bytes.clone(), entry.pointers.clone());
                data.push(Stretch {
                    place: Pointer { buffer, offset },
                    bytes,
                    pointers,
                });
            }
        }
        let is_read = !data.is_empty();
        Ok(Recorded {
            arguments: self
                .arguments
                .iter()
                .map(|argument| argument.0.clone())
                .collect(),
            data,
            variables: self.variables.clone().into_iter().collect(),
            digest: user_cache::digest(&serde_json::to_vec(&(
                self,
                is_read.then_some(data_digest),
            ))?),
        })
    }
}

fn pack(entries: &[Entry]) -> Result<Vec<u8>> {
    let (mut zip, mut members) = (ZipWriter::new(Cursor::new(Vec::new())), HashMap::new());
    let (options, mut index) = (
        SimpleFileOptions::default().compression_level(Some(1)),
        Index::new(),
    );
    for Entry { bytes, pointers } in entries {
        let next = members.len();
        let member = *members.entry(bytes.as_ptr()).or_insert(next);
        if member == next {
            zip.start_file(member.to_string(), options)?;
            zip.write_all(bytes)?;
        }
        index.push((
            member,
            pointers
                .iter()
                .map(|&(at, pointer)| (at, pointer.buffer, pointer.offset))
                .collect(),
        ));
    }
    zip.start_file(INDEX, options)?;
    serde_json::to_writer(&mut zip, &index)?;
    Ok(zip.finish()?.into_inner())
}

fn unpack(packed: &[u8]) -> Result<Vec<Entry>> {
    let (mut zip, mut room) = (
        zip::ZipArchive::new(Cursor::new(packed))?,
        2 * MOST_DATA_BYTES,
    );
    let mut read = |name: &str| {
        let bytes = files::read_stream(zip.by_name(name)?.take(room + 1), 0)?;
        room = room
            .checked_sub(bytes.len() as u64)
            .context("it is larger than wavefit ever writes")?;
        anyhow::Ok(Arc::<[u8]>::from(bytes))
    };
    let index: Index = serde_json::from_slice(&read(INDEX)?)?;
    let (mut members, mut entries) = (Vec::new(), Vec::new());
    for (member, pointers) in index {
        if member == members.len() {
            members.push(read(&member.to_string())?);
        }
        let is_inside = |bytes: &&Arc<[u8]>| {
            pointers
                .iter()
                .all(|&(at, ..)| at.saturating_add(8) <= bytes.len() as u64)
        };
        let Some(bytes) = members.get(member).filter(is_inside).cloned() else {
            bail!("it is damaged")
        };
        let pointers = pointers
            .into_iter()
            .map(|(at, buffer, offset)| (at, Pointer { buffer, offset }));
        entries.push(Entry {
            bytes,
            pointers: pointers.collect(),
        });
    }
    Ok(entries)
}
