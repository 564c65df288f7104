//! Global memory, scratch and LDS.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use wave::{LANES, Space};

/// The words of LDS that other waves write at each barrier.
pub const FOR_OTHER_WAVES: std::ops::Range<usize> = 192..256;

/// Where global memory starts, with the module's variables.
pub const IMAGE: u64 = 0x7f00_8000_0000;

/// Each lane's scratch, unless a kernel's descriptor asks for less.
pub const STACK_BYTES: usize = 1 << 14;
pub const LDS_BYTES: usize = 1 << 16;
/// Allocations in global memory are this aligned, and at least this far apart.
const GAP: usize = 256;

static JUNK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = vec![0; LANES * STACK_BYTES];
    Rng::with_seed(0).fill(&mut bytes);
    bytes
});

pub struct Memory {
    global: Vec<u8>,
    scratch: Vec<u8>,
    lds: Vec<u8>,
    stack_bytes: usize,
    /// Whether a store to LDS drops the low bits of its address, as where misaligned accesses are not set up.
    pub aligns_lds: bool,
    /// Whether the instruction that is running is a volatile store.
    pub is_volatile: bool,
    /// The thread in lane 0 of the wave that is running.
    pub first_thread: usize,
    /// The global addresses that each thread may write.
    pub writable: Vec<Vec<Range<u64>>>,
    /// Each thread's volatile stores to global memory, byte by byte, with their addresses.
    pub shown: Vec<Vec<(u64, u8)>>,
}

impl Memory {
    pub fn new(image: &[u8], threads: usize, stack_bytes: usize, lds_bytes: usize) -> Self {
        let mut memory = Memory {
            global: Vec::new(),
            scratch: JUNK[..LANES * stack_bytes].repeat(threads.div_ceil(LANES)),
            lds: JUNK[..lds_bytes].to_vec(),
            stack_bytes,
            aligns_lds: false,
            is_volatile: false,
            first_thread: 0,
            writable: vec![Vec::new(); threads],
            shown: vec![Vec::new(); threads],
        };
        memory.allocate(image);
        memory
    }

    /// Adds to global memory, and returns the addresses.
    pub fn allocate(&mut self, bytes: &[u8]) -> Range<u64> {
        let start = IMAGE + self.global.len() as u64;
        self.global.extend_from_slice(bytes);
        let gap = bytes.len().next_multiple_of(GAP) + GAP - bytes.len();
        self.global.extend_from_slice(&JUNK[..gap]);
        start..start + bytes.len() as u64
    }

    fn bytes(&mut self, space: Space, lane: usize, at: u64, length: usize) -> Option<&mut [u8]> {
        let (all, offset) = match space {
            Space::Global => (&mut self.global[..], at.checked_sub(IMAGE)?),
            Space::Lds => (&mut self.lds[..], at & 0xffff_ffff),
            Space::Scratch => {
                let thread = self.first_thread + lane;
                let stack = &mut self.scratch[thread * self.stack_bytes..][..self.stack_bytes];
                (stack, at & 0xffff_ffff)
            }
        };
        all.get_mut(offset as usize..)?.get_mut(..length)
    }

    /// Changes the words of LDS that the floating-point kernels leave to the rest of their block.
    pub fn let_other_waves_write(&mut self) {
        let words = self.lds.chunks_mut(4).take(FOR_OTHER_WAVES.end);
        for word in words.skip(FOR_OTHER_WAVES.start) {
            word[1] = word[1].wrapping_add(37);
        }
    }

    pub fn contents(&self, range: &Range<u64>) -> &[u8] {
        &self.global[(range.start - IMAGE) as usize..(range.end - IMAGE) as usize]
    }
}

impl wave::Memory for Memory {
    /// Only global memory faults. llc may widen a load past the end of scratch or LDS.
    fn read(&mut self, space: Space, lane: usize, at: u64, into: &mut [u8]) -> Result<()> {
        if let Some(bytes) = self.bytes(space, lane, at, into.len()) {
            into.copy_from_slice(bytes);
            return Ok(());
        }
        ensure!(space != Space::Global, "lane {lane} reads {at:#x}");
        for (offset, byte) in into.iter_mut().enumerate() {
            let found = self.bytes(space, lane, at.wrapping_add(offset as u64), 1);
            *byte = found.map_or(JUNK[offset], |found| found[0]);
        }
        Ok(())
    }

    fn write(&mut self, space: Space, lane: usize, at: u64, bytes: &[u8]) -> Result<()> {
        let holds = |own: &Range<u64>| own.contains(&at) && at + bytes.len() as u64 <= own.end;
        let allowed =
            space != Space::Global || self.writable[self.first_thread + lane].iter().any(holds);
        let at = match space {
            Space::Lds if self.aligns_lds => at & !(bytes.len().next_power_of_two() as u64 - 1),
            _ => at,
        };
        let place = self.bytes(space, lane, at, bytes.len()).filter(|_| allowed);
        let place = place.with_context(|| format!("lane {lane} writes {at:#x}, not its own"))?;
        place.copy_from_slice(bytes);
        if space == Space::Global && self.is_volatile {
            self.shown[self.first_thread + lane].extend((at..).zip(bytes.iter().copied()));
        }
        Ok(())
    }
}
