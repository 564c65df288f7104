//! The part of an object that one call can see, and the words of it that travel.

use std::collections::BTreeSet;

use super::declined::Declined;
use super::summary::Summaries;
use super::trace::Access;
use crate::llvm::Value;
use crate::progression::Progression;

pub const WORD: i128 = 4;
/// The most bytes that one access may reach, as in promotion.
const MAX_BYTES: i128 = 4096;

/// The callee's own object. It says nothing of the caller's, so that calls can share a copy.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Window {
    /// Each parameter that points into it, with its offset.
    pub parameters: Vec<(u32, i128)>,
    pub bytes: i128,
    pub align: u32,
    /// The offsets of the words that are arguments, and of those that are results.
    pub inputs: Vec<i128>,
    pub outputs: Vec<i128>,
    /// The most words that one run-time offset can reach.
    pub indexed: i128,
}

impl Window {
    /// The window for these arguments into an object of `size` bytes, and where in it that starts.
    pub fn of(
        summaries: &mut Summaries,
        callee: Value,
        arguments: &[(u32, i128)],
        size: i128,
    ) -> Result<(i128, Self), Declined> {
        let (mut start, mut end, mut align, mut indexed) = (size, 0, WORD as u32, 0);
        let [mut read, mut written, mut replaced] = [const { BTreeSet::new() }; 3];
        for &(position, offset) in arguments {
            let summary = summaries.of(callee, position)?;
            if !(0..=size).contains(&offset) {
                return Err(Declined::OutOfBounds);
            }
            start = start.min(offset + summary.reach.start);
            end = end.max(offset + summary.reach.end);
            align = align.max(summary.align);
            for &(access, is_certain) in &summary.accesses {
                let is_fixed = access.starts.step == 0;
                let Some(access) = access.shifted(offset).inside(size)? else {
                    continue;
                };
                let Access { starts, width, .. } = access;
                if starts.step != 0 {
                    indexed = indexed.max((starts.last + width - starts.first + WORD - 1) / WORD);
                }
                let covers = |&word: &i128| {
                    starts.first <= word && size.min(word + WORD) <= starts.first + width
                };
                if is_certain && is_fixed {
                    replaced.extend(access.words().filter(covers));
                }
                let words = if access.is_write {
                    &mut written
                } else {
                    &mut read
                };
                words.extend(access.words());
            }
        }
        let start = start.max(0) / i128::from(align) * i128::from(align);
        let end = size.min((end + WORD - 1) / WORD * WORD);
        // What the callee may leave as it was has to go in, so that it can come out.
        if !crate::planted::bug("unwritten-words-lost") {
            read.extend(&written - &replaced);
        }
        let rebased = |words: BTreeSet<i128>| words.into_iter().map(|at| at - start).collect();
        let parameters = arguments.iter().map(|&(it, offset)| (it, offset - start));
        let window = Self {
            parameters: parameters.collect(),
            bytes: end - start,
            align,
            inputs: rebased(read),
            outputs: rebased(written),
            indexed,
        };
        Ok((start, window))
    }

    /// How many words go one way or both.
    pub fn words(&self) -> i64 {
        BTreeSet::from_iter(self.inputs.iter().chain(&self.outputs)).len() as i64
    }
}

impl Access {
    /// Without the offsets that are outside an object of this size, where it never runs.
    pub fn inside(self, size: i128) -> Result<Option<Self>, Declined> {
        match self.starts.within(0, size - self.width) {
            _ if self.width == 0 => Ok(None),
            Some(starts) if starts.last + self.width - starts.first > MAX_BYTES => {
                Err(Declined::TooLarge)
            }
            Some(starts) => Ok(Some(Self { starts, ..self })),
            // Undefined as well, but it works in memory often enough for programs to rely on it.
            None if self.starts.within(1 - self.width, size - 1).is_some() => {
                Err(Declined::OutOfBounds)
            }
            None => Ok(None),
        }
    }

    /// The offset of each word that it may touch, some more than once.
    pub fn words(self) -> impl Iterator<Item = i128> {
        let Progression { first, last, step } = self.starts;
        // Starts that leave no gap between them are one run of bytes.
        let (runs, width) = match step <= self.width {
            true => (1, last - first + self.width),
            false => (self.starts.count(), self.width),
        };
        let starts = (0..runs).map(move |nth| first + nth * step);
        starts.flat_map(move |at| (at / WORD..=(at + width - 1) / WORD).map(|word| word * WORD))
    }
}

/// A copy of `callee` that has its own object for each window.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variant {
    pub callee: Value,
    /// In the order of their first parameters.
    pub windows: Vec<Window>,
}
