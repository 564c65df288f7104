//! The arguments and the data of a launch that was recorded.

use std::fmt;
use std::sync::Arc;

use amdgpu::recorder::{MOST_BUFFERS, Piece, Pointer};
use wave::dry::{self, Region};

use crate::code::Code;

pub struct Recorded {
    pub arguments: Vec<Vec<Piece>>,
    pub data: Vec<Stretch>,
    /// The buffer that each is.
    pub variables: Vec<(String, usize)>,
    /// It stands for all the rest.
    pub digest: String,
}

/// Of a buffer.
pub struct Stretch {
    pub place: Pointer,
    pub bytes: Arc<[u8]>,
    /// By their offsets among the bytes, which they lie within.
    pub pointers: Vec<(u64, Pointer)>,
}

/// Where the dry run has it: clear of the buffers that stand in for other pointers.
pub(crate) fn address(Pointer { buffer, offset }: Pointer) -> u64 {
    dry::buffer(256 + buffer % MOST_BUFFERS).wrapping_add(offset)
}

impl Recorded {
    pub(crate) fn regions(&self, code: &Code) -> Vec<Region> {
        let mut regions = Vec::new();
        for Stretch {
            place,
            bytes,
            pointers,
        } in &self.data
        {
            let mut bytes = bytes.clone();
            for &(at, pointer) in pointers {
                Arc::make_mut(&mut bytes)[at as usize..][..8]
                    .copy_from_slice(&address(pointer).to_le_bytes());
            }
            let names = self
                .variables
                .iter()
                .filter(|(_, buffer)| *buffer == place.buffer);
            let as_variable = names.filter_map(|(name, _)| {
                code.program
                    .variable(name, place.offset.saturating_add(bytes.len() as u64))
            });
            let starts = as_variable
                .map(|start| start + place.offset)
                .chain([address(*place)]);
            regions.extend(starts.map(|start| Region {
                start,
                bytes: bytes.clone(),
            }));
        }
        regions.sort_by_key(|region| region.start);
        regions
    }
}

impl PartialEq for Recorded {
    fn eq(&self, other: &Recorded) -> bool {
        self.digest == other.digest
    }
}

impl fmt::Debug for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.digest)
    }
}
