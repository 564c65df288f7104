//! The words that an access can touch.

use super::uses::Access;
use crate::progression::gcd;

/// The access touches `length` neighbouring words, from word `first + n × stride` for one `n < choices`.
pub struct Footprint {
    pub first: i64,
    pub stride: i64,
    pub choices: i64,
    pub length: i64,
    /// How many bytes into a word it starts. Absent if that varies.
    pub misalignment: Option<i64>,
    /// Whether it covers each word that it touches.
    pub is_whole: bool,
}

impl Footprint {
    /// Absent for an access that never runs.
    pub fn of(access: &Access, word_bytes: i64) -> Option<Self> {
        let starts = access.starts?;
        let (first, last, step) = (starts.first as i64, starts.last as i64, starts.step as i64);
        let granule = gcd(step.into(), word_bytes.into()) as i64;
        let most_misaligned = word_bytes - granule + first % granule;
        let misalignment = (granule == word_bytes).then_some(most_misaligned);
        Some(Self {
            first: first / word_bytes,
            stride: if misalignment.is_some() {
                step / word_bytes
            } else {
                1
            },
            choices: match misalignment {
                Some(_) => starts.count() as i64,
                None => last / word_bytes - first / word_bytes + 1,
            },
            length: (most_misaligned + access.width + word_bytes - 1) / word_bytes,
            misalignment,
            is_whole: misalignment == Some(0) && access.width % word_bytes == 0,
        })
    }

    /// Whether one word can be its first or a later one, so that a shifter saves selects.
    pub fn overlaps_itself(&self) -> bool {
        self.choices > 2 && self.length > self.stride.max(2)
    }

    /// The words that may be the access's `nth`.
    pub fn column(&self, nth: i64) -> impl Iterator<Item = i64> + use<> {
        let (first, stride) = (self.first + nth, self.stride);
        (0..self.choices).map(move |choice| first + choice * stride)
    }

    /// Every word that it may touch, some more than once.
    pub fn words(&self) -> impl Iterator<Item = i64> {
        (0..self.length).flat_map(|nth| self.column(nth))
    }
}
