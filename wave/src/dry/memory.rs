//! The memory of a dry run. Scratch and LDS keep what was stored; a buffer holds stand-ins, or what was recorded.

use anyhow::Result;

use super::program::{CODE, IN_TABLE};
use super::start::{ARGUMENTS, DISPATCH_PACKET, buffer};
use super::{Basis, Region, Start};
use crate::access::Space;
use crate::bits::{LANES, Row};

/// What is stored beyond these is dropped.
const MAX_SCRATCH_BYTES: u64 = 1 << 14;
const MAX_LDS_BYTES: u64 = 1 << 19;

/// The word that a buffer is taken to hold. It depends on the address alone, so two builds of a
/// kernel see the same data. As an index or a count it is moderate, as a pair of offsets it bounds
/// a few elements, and as a float it is just above zero.
fn stand_in((least, step): (u32, u32), word: u64) -> u32 {
    least + step * (word % 64) as u32
}

pub type Lds = Vec<(u32, Basis)>;

pub struct Memory<'a> {
    arguments: &'a [(u8, Basis)],
    packet: Vec<(u8, Basis)>,
    /// A row for each word.
    pub scratch: Vec<Row>,
    pub scratch_bases: Vec<Basis>,
    pub lds: Lds,
    data: (u32, u32),
    regions: &'a [Region],
    /// Whether the present access reads those.
    pub reads_recorded: bool,
    /// What the data that is being stored rests on, word by word.
    pub storing: [Basis; 4],
}

impl<'a> Memory<'a> {
    pub fn new(start: &'a Start) -> Memory<'a> {
        Memory {
            arguments: &start.arguments,
            packet: start.packet(),
            scratch: Vec::new(),
            scratch_bases: Vec::new(),
            lds: Vec::new(),
            data: start.guess.data,
            regions: &start.regions,
            reads_recorded: false,
            storing: Default::default(),
        }
    }

    /// The byte of the launch that is at an address, if it is in those segments.
    fn of_launch(&self, at: u64) -> Option<(u8, Basis)> {
        let segment = match at >> 32 << 32 {
            ARGUMENTS => self.arguments,
            DISPATCH_PACKET => &self.packet,
            _ => return None,
        };
        Some(segment.get(at as u32 as usize).copied().unwrap_or_default())
    }

    /// Whether all between two addresses holds stand-ins.
    pub fn is_buffer((low, high): (u64, u64)) -> bool {
        low >= buffer(0) >> 1 && high < ARGUMENTS
    }

    pub fn recorded(&self, at: u64) -> Option<u8> {
        let region =
            self.regions[..self.regions.partition_point(|region| region.start <= at)].last()?;
        region
            .bytes
            .get(usize::try_from(at - region.start).ok()?)
            .copied()
    }

    pub fn stand_in(&self, word: u64) -> u32 {
        stand_in(self.data, word)
    }

    fn is_in_table(at: u64) -> bool {
        at >> 31 << 31 == CODE | IN_TABLE
    }

    pub fn basis(&self, space: Space, at: u64) -> Basis {
        let word = (at / 4) as usize;
        let known = match space {
            Space::Global if self.reads_recorded || Memory::is_in_table(at) => {
                Some(Basis::default())
            }
            Space::Global => (0..4)
                .map(|byte| Some(self.of_launch(at.wrapping_add(byte))?.1))
                .collect(),
            Space::Scratch => self.scratch_bases.get(word).copied(),
            Space::Lds => self.lds.get(word).map(|&(_, basis)| basis),
        };
        known.unwrap_or(Basis::DATA)
    }

    fn word(&self, space: Space, lane: usize, word: u64) -> u32 {
        let (at, index) = (word * 4, word as usize);
        let known = match space {
            Space::Global if self.reads_recorded => Some(u32::from_le_bytes(
                [0, 1, 2, 3].map(|byte| self.recorded(at + byte).unwrap_or(0)),
            )),
            Space::Global if Memory::is_in_table(at) => {
                Some([at & !IN_TABLE, CODE >> 32][index % 2] as u32)
            }
            Space::Global => (self.of_launch(at)).map(|_| {
                u32::from_le_bytes(
                    [0, 1, 2, 3].map(|byte| self.of_launch(at + byte).unwrap_or_default().0),
                )
            }),
            Space::Scratch => self.scratch.get(index).map(|row| row[lane]),
            Space::Lds => self.lds.get(index).map(|&(value, _)| value),
        };
        known.unwrap_or_else(|| self.stand_in(word))
    }

    fn place(&mut self, space: Space, lane: usize, at: u64) -> Option<(&mut u32, &mut Basis)> {
        let (word, data) = ((at / 4) as usize, self.data);
        match space {
            Space::Scratch if at < MAX_SCRATCH_BYTES => {
                let added = self.scratch.len() as u64..=at / 4;
                self.scratch
                    .extend(added.map(|word| [stand_in(data, word); LANES]));
                self.scratch_bases.resize(
                    self.scratch.len().max(self.scratch_bases.len()),
                    Basis::DATA,
                );
                Some((&mut self.scratch[word][lane], &mut self.scratch_bases[word]))
            }
            Space::Lds if at < MAX_LDS_BYTES => {
                let added = self.lds.len() as u64..=at / 4;
                self.lds
                    .extend(added.map(|word| (stand_in(data, word), Basis::DATA)));
                let (value, basis) = &mut self.lds[word];
                Some((value, basis))
            }
            _ => None,
        }
    }
}

impl crate::access::Memory for Memory<'_> {
    fn read(&mut self, space: Space, lane: usize, at: u64, into: &mut [u8]) -> Result<()> {
        let mut words = [[0; 4]; 17];
        let (skipped, length) = (at as usize % 4, into.len());
        for (bytes, word) in words[..(skipped + length).div_ceil(4)].iter_mut().zip(0..) {
            *bytes = self
                .word(space, lane, (at / 4 + word) & u64::MAX >> 2)
                .to_le_bytes();
        }
        into.copy_from_slice(&words.as_flattened()[skipped..][..length]);
        Ok(())
    }

    fn write(&mut self, space: Space, lane: usize, at: u64, bytes: &[u8]) -> Result<()> {
        let piece = if at.is_multiple_of(4) && bytes.len() >= 4 {
            4
        } else {
            1
        };
        for (bytes, offset) in bytes.chunks(piece).zip((0..).step_by(piece)) {
            let (at, stored) = (
                at.wrapping_add(offset),
                self.storing[offset as usize / 4 % 4],
            );
            let Some((word, basis)) = self.place(space, lane, at) else {
                break;
            };
            let mut whole = word.to_le_bytes();
            whole[at as usize % 4..][..bytes.len()].copy_from_slice(bytes);
            (*word, *basis) = (u32::from_le_bytes(whole), stored);
        }
        Ok(())
    }
}
