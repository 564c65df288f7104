//! The program's buffers, and which stretches of them hold what the host put there.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::ops::Range;
use std::sync::Arc;

use amdgpu::recorder::{MOST_DATA_BYTES, data_file};
use memmap2::MmapMut;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::calls::memory::read_from_gpu;
use crate::foreign::{self, Address};
use crate::link::{DIRECTORY, RUN};

/// Beyond this many in a buffer, a new stretch joins the one that ends where it starts.
const MOST_APART: usize = 64;
/// Data with more pointers than this counts as unknown.
const MOST_POINTERS: usize = 4096;
/// A word whose lower half is under this is taken for a number, such as one before padding that once held a pointer.
const SMALL_NUMBER: u32 = 1 << 20;
/// Memory that the host writes with no call is read again at each launch, up to so many bytes in all. Then it is read ever more rarely.
const MOST_READ_AGAIN: usize = 256 << 20;
/// How many copies of results are remembered, and how many bytes of each.
const ECHOES: (usize, usize) = (16, 256);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
}

pub struct Allocation {
    pub bytes: usize,
    pub kind: Kind,
    /// What the host has filled, by the address at which each stretch starts.
    known: BTreeMap<Address, Stretch>,
    /// Absent if the program or the real runtime owns it.
    storage: Option<MmapMut>,
}

#[derive(Default)]
struct Stretch {
    end: Address,
    /// Whether a launch has only read through a pointer to its start. It is then an array of its own.
    is_apart: bool,
    content: Option<Arc<Content>>,
    uses: usize,
}

pub struct Content {
    pub hash: u64,
    /// The addresses in it, by their offsets.
    pub pointers: Vec<(usize, Address)>,
}

/// Rows of bytes, each a pitch after the last.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: Address,
    pub pitch: usize,
}

#[derive(Clone, Copy)]
pub struct Copying {
    pub to: Rows,
    pub from: Rows,
    pub width: usize,
    pub height: usize,
}

#[derive(Clone, Copy)]
pub struct Filling {
    pub to: Rows,
    pub width: usize,
    pub height: usize,
    pub value: u32,
    /// Of the value, in bytes.
    pub size: usize,
}

#[derive(Default)]
pub struct Memory {
    allocations: BTreeMap<Address, Allocation>,
    /// Where results were lately copied to on the host, and a hash of how they began. They are no data if they come back.
    echoes: VecDeque<(Address, usize, u64)>,
    /// What the host has copied back, of what it had not put there.
    pub result_bytes: u64,
    /// By their hashes, where the stretches lie that the last launch has used.
    used: FxHashMap<u64, Range<Address>>,
    saved: FxHashSet<u64>,
    saved_bytes: u64,
    pub has_left_out: bool,
}

impl Rows {
    pub fn at(start: Address) -> Rows {
        Rows { start, pitch: 0 }
    }

    fn span(self, width: usize, height: usize) -> Range<Address> {
        self.start..self.start + (height - 1) * self.pitch + width
    }
}

impl Allocation {
    fn overlapping(&self, range: &Range<Address>) -> Vec<Address> {
        let before = self.known.range(..range.end).rev();
        before
            .take_while(|(_, stretch)| stretch.end > range.start)
            .map(|(&start, _)| start)
            .collect()
    }

    fn forget(&mut self, range: &Range<Address>) {
        for start in self.overlapping(range) {
            let end = self.known.remove(&start).map_or(0, |stretch| stretch.end);
            let rest = [start..range.start, range.end..end]
                .into_iter()
                .filter(|part| !part.is_empty());
            self.known.extend(rest.map(|part| {
                (
                    part.start,
                    Stretch {
                        end: part.end,
                        ..Stretch::default()
                    },
                )
            }));
        }
    }

    fn learn(&mut self, mut range: Range<Address>) {
        self.forget(&range);
        if let Some((&start, before)) = self.known.range(..range.start).next_back()
            && before.end == range.start
            && self.known.len() > MOST_APART
        {
            range.start = start;
        }
        self.known.insert(
            range.start,
            Stretch {
                end: range.end,
                ..Stretch::default()
            },
        );
    }

    /// The stretch that a pointer leads into, and those after it that may be the same array.
    fn array_at(&self, address: Address) -> Vec<Address> {
        let first = self
            .overlapping(&(address..address + 1))
            .pop()
            .unwrap_or(address);
        let own = self
            .known
            .range(first..)
            .take_while(|&(&start, stretch)| start <= address || !stretch.is_apart);
        own.map(|(&start, _)| start).collect()
    }
}

impl Memory {
    pub fn add(&mut self, start: Address, bytes: usize, kind: Kind, storage: Option<MmapMut>) {
        let mut allocation = Allocation {
            bytes,
            kind,
            known: BTreeMap::new(),
            storage,
        };
        // The host writes to these with no call.
        if kind != Kind::Device {
            allocation.learn(start..start + bytes);
        }
        self.allocations.insert(start, allocation);
    }

    pub fn remove(&mut self, start: Address) -> bool {
        self.allocations.remove(&start).is_some()
    }

    /// The allocation that an address lies in or ends, with its start.
    pub fn find(&self, address: Address) -> Option<(Address, &Allocation)> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        (address - start <= allocation.bytes).then_some((start, allocation))
    }

    fn find_mut(&mut self, address: Address) -> Option<&mut Allocation> {
        self.allocations.get_mut(&self.find(address)?.0)
    }

    /// Whether the rows end inside the allocation that they start in, if there is one.
    pub fn holds(&self, rows: Rows, width: usize, height: usize) -> bool {
        let length = rows.pitch.saturating_mul(height - 1).saturating_add(width);
        let own = self
            .find(rows.start)
            .filter(|(_, allocation)| allocation.storage.is_some());
        rows.start != 0
            && own
                .is_none_or(|(start, allocation)| length <= allocation.bytes - (rows.start - start))
    }

    pub fn copy(
        &mut self,
        &Copying {
            to,
            from,
            width,
            height,
        }: &Copying,
    ) {
        for row in (0..height).filter(|_| !RUN.on_gpu) {
            foreign::copy(
                to.start + row * to.pitch,
                from.start + row * from.pitch,
                width,
            );
        }
        let (target, source) = (to.span(width, height), from.span(width, height));
        let head = |start, length| xxh3_64(&foreign::read(start, length));
        let on_device = self
            .find(source.start)
            .filter(|(_, allocation)| allocation.kind != Kind::Pinned);
        let is_known = match on_device {
            Some((_, allocation)) => {
                let common = |start: &Address| {
                    allocation.known[start].end.min(source.end) - source.start.max(*start)
                };
                allocation
                    .overlapping(&source)
                    .iter()
                    .map(common)
                    .sum::<usize>()
                    == source.len()
            }
            None => !self.echoes.iter().any(|&(start, length, hash)| {
                start == source.start && length <= width && head(start, length) == hash
            }),
        };
        let is_to_host = self
            .find(target.start)
            .is_none_or(|(_, allocation)| allocation.kind == Kind::Pinned);
        // A GPU's results are real.
        if is_to_host && !is_known && !RUN.on_gpu {
            let length = width.min(ECHOES.1);
            self.echoes.retain(|&(start, ..)| start != target.start);
            self.echoes.truncate(ECHOES.0 - 1);
            self.echoes
                .push_front((target.start, length, head(target.start, length)));
            self.result_bytes += (width * height) as u64;
        }
        match self.find_mut(target.start) {
            Some(allocation) if is_known => allocation.learn(target),
            Some(allocation) => allocation.forget(&target),
            None => {}
        }
    }

    pub fn fill(
        &mut self,
        &Filling {
            to,
            width,
            height,
            value,
            size,
        }: &Filling,
    ) {
        let allocation = self.find_mut(to.start);
        let is_own = allocation
            .as_ref()
            .is_some_and(|allocation| allocation.storage.is_some());
        for start in (0..height)
            .map(|row| to.start + row * to.pitch)
            .filter(|_| !RUN.on_gpu)
        {
            match value == 0 && is_own {
                true => foreign::clear(start, width),
                false => foreign::fill(start, width, value, size),
            }
        }
        if let Some(allocation) = allocation {
            allocation.learn(to.span(width, height));
        }
    }

    /// A launch has this pointer, and does not write through it.
    pub fn note_reader(&mut self, address: Address) {
        if let Some(stretch) = self
            .find_mut(address)
            .and_then(|allocation| allocation.known.get_mut(&address))
        {
            stretch.is_apart = true;
        }
    }

    /// A kernel may write through this pointer.
    pub fn note_writer(&mut self, address: Address) {
        if let Some(allocation) = self.find_mut(address) {
            for start in allocation.array_at(address) {
                allocation.known.remove(&start);
            }
        }
    }

    /// What is known of the array that a pointer leads into: stretches with no gap between them, each with its start.
    pub fn data_at(&mut self, address: Address) -> Vec<(Address, Arc<Content>)> {
        let Some((base, allocation)) = self.find(address) else {
            return Vec::new();
        };
        let (kind, mut found, mut reached) = (allocation.kind, Vec::new(), None);
        for start in allocation.array_at(address) {
            let stretch = &self.allocations[&base].known[&start];
            let (range, uses) = (start..stretch.end, stretch.uses + 1);
            if reached.replace(range.end).is_some_and(|end| end != start) {
                break;
            }
            let may_have_changed = kind != Kind::Device
                && (uses * range.len() <= MOST_READ_AGAIN || uses.is_power_of_two());
            let content = stretch.content.clone().filter(|_| !may_have_changed);
            let Some(content) =
                content.or_else(|| self.read(&range).map(|(_, content)| content.into()))
            else {
                self.has_left_out = true;
                break;
            };
            let stretch = self
                .allocations
                .get_mut(&base)
                .and_then(|allocation| allocation.known.get_mut(&start));
            stretch.into_iter().for_each(|stretch| {
                (stretch.content, stretch.uses) = (Some(content.clone()), uses)
            });
            self.used.insert(content.hash, range);
            found.push((start, content));
        }
        found
    }

    /// Its bytes, with every address made zero. `None` if that is too much to keep.
    fn read(&self, range: &Range<Address>) -> Option<(Vec<u8>, Content)> {
        (range.len() as u64 <= MOST_DATA_BYTES).then_some(())?;
        let mut bytes = match RUN.on_gpu {
            true => read_from_gpu(range.start, range.len())?,
            false => foreign::read(range.start, range.len()),
        };
        let (skipped, halves) = (
            (range.start.wrapping_neg() % 8).min(range.len()),
            foreign::upper_halves(),
        );
        let mut pointers = Vec::new();
        for (word, at) in bytes[skipped..]
            .as_chunks_mut::<8>()
            .0
            .iter_mut()
            .zip((skipped..).step_by(8))
        {
            let value = u64::from_le_bytes(*word);
            if !(1 << 32..1 << 48).contains(&value) {
                continue;
            }
            match self.find(value as Address) {
                Some((start, _)) if (value as u32) < SMALL_NUMBER && start != value as Address => {}
                Some(_) => {
                    pointers.push((at, value as Address));
                    *word = [0; 8];
                }
                None if halves.contains(&((value >> 32) as u32)) && foreign::is_on_host(value) => {
                    *word = [0; 8]
                }
                None => {}
            }
        }
        let hash = xxh3_64(&bytes);
        (pointers.len() <= MOST_POINTERS).then_some((bytes, Content { hash, pointers }))
    }

    pub fn begin_launch(&mut self) {
        self.used.clear();
    }

    /// Leaves the last launch's data for the driver, as far as there is room. The smallest goes first.
    pub fn save_used(&mut self) {
        let mut used = Vec::from_iter(
            self.used
                .drain()
                .filter(|(hash, _)| !self.saved.contains(hash)),
        );
        used.sort_by_key(|(hash, range)| (range.len(), *hash));
        for (hash, range) in used {
            let fits = self.saved_bytes + range.len() as u64 <= MOST_DATA_BYTES;
            let read = fits
                .then(|| self.read(&range))
                .flatten()
                .filter(|(_, content)| content.hash == hash);
            // Another process may be writing the same.
            let (path, partial) = (
                DIRECTORY.join(data_file(hash)),
                DIRECTORY.join(format!("partial-{}", std::process::id())),
            );
            match read.map(|(bytes, _)| {
                fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path))
            }) {
                Some(Ok(())) => self.saved_bytes += range.len() as u64,
                _ => self.has_left_out = true,
            }
            self.saved.insert(hash);
        }
    }
}
