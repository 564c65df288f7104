//! What the hardware and the runtime give a kernel when it starts.

use std::sync::Arc;

use isa::metadata::Inputs;
use isa::operand::{EXEC, FIRST_TTMP, FIRST_VGPR, SCRATCH_APERTURE};

use super::Basis;
use crate::state::Wave;

pub const ARGUMENTS: u64 = 0x7800 << 32;
pub const DISPATCH_PACKET: u64 = 0x7900 << 32;
/// Buffers are this many bits apart.
const BUFFER_BITS: u32 = 36;

/// The address of a buffer. It leaves room on both sides before its low half carries.
pub fn buffer(index: usize) -> u64 {
    (0x4000 << 32) + ((index as u64) << BUFFER_BITS) + (1 << 30)
}

/// What tells apart the buffers that addresses lie in.
pub fn buffer_of(address: u64) -> u64 {
    address >> BUFFER_BITS
}

/// What the run depends on in a processor.
#[derive(Clone, Copy)]
pub struct Hardware {
    pub lanes: usize,
    /// 64 or 128.
    pub line_bytes: u64,
    pub l1_bytes_per_cycle: u64,
    /// 32 or 64.
    pub lds_banks: usize,
    /// Whether a wide read of LDS serves neighbouring lanes together, as from gfx12 on.
    pub reads_lds_in_order: bool,
    /// Whether a work-group's number comes in `ttmp` registers, as from gfx12 on.
    pub has_group_in_ttmps: bool,
    /// Whether a thread's coordinates share one register.
    pub packs_coordinates: bool,
}

/// What stands in for all that only data could tell.
#[derive(Clone, Copy)]
pub struct Guess {
    /// A buffer's words rise from the first of these in steps of the second, and start again every 64 words.
    pub data: (u32, u32),
    /// An assumed branch goes to a side that has this many times the work of the other.
    pub lean: f64,
    /// The turns of a loop whose end is not in sight.
    pub turns: u64,
}

/// Memory whose contents are known.
#[derive(Clone)]
pub struct Region {
    pub start: u64,
    pub bytes: Arc<[u8]>,
}

#[derive(Clone)]
pub struct Start {
    pub guess: Guess,
    /// With this, no turn is skipped, and a wave may run so many instructions.
    pub in_full: Option<usize>,
    /// With this, a wave ends after so many instructions, and its accesses have only their addresses.
    pub only_first: Option<usize>,
    /// Whether the trace is to have a digest of what is stored.
    pub digests_stores: bool,
    pub hardware: Hardware,
    pub inputs: Inputs,
    pub block: [u32; 3],
    pub grid: [u32; 3],
    /// What the block's shape and the grid rest on.
    pub block_basis: Basis,
    pub grid_basis: Basis,
    /// The segment of arguments, hidden ones included, with what each byte rests on.
    pub arguments: Vec<(u8, Basis)>,
    /// In the order of their addresses.
    pub regions: Vec<Region>,
}

impl Start {
    pub fn threads(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }

    pub fn waves(&self) -> usize {
        self.threads().div_ceil(self.hardware.lanes)
    }

    pub(super) fn is_grid_assumed(&self) -> bool {
        self.grid_basis.has(Basis::GRID)
    }

    pub(super) fn packet(&self) -> Vec<(u8, Basis)> {
        let dimensions = self.dimensions().to_le_bytes();
        let mut packet = Vec::from([0, 0, dimensions[0], 0].map(|byte| (byte, Basis::default())));
        let sizes = self
            .block
            .iter()
            .chain(&[0])
            .flat_map(|&size| (size as u16).to_le_bytes());
        packet.extend(sizes.map(|byte| (byte, self.block_basis)));
        let threads = (0..3).flat_map(|axis| {
            self.grid[axis]
                .saturating_mul(self.block[axis])
                .to_le_bytes()
        });
        packet.extend(threads.map(|byte| (byte, self.grid_basis)));
        packet
    }

    pub fn dimensions(&self) -> u32 {
        (1..3)
            .rfind(|&axis| self.block[axis].max(self.grid[axis]) > 1)
            .map_or(1, |axis| axis as u32 + 1)
    }

    /// The wave's registers are all zero.
    pub(super) fn set_up(
        &self,
        wave: &mut Wave,
        group: [u32; 3],
        number: usize,
        bases: &mut [Basis],
    ) {
        let pointers = [SCRATCH_APERTURE, DISPATCH_PACKET, buffer(900), ARGUMENTS];
        for (input, address) in pointers.into_iter().enumerate() {
            if let Some(register) = self.inputs.sgpr_of(input) {
                wave.set_pair(register, address);
            }
        }
        for (register, offset) in self.inputs.preloaded() {
            let bytes =
                [0, 1, 2, 3].map(|at| self.arguments.get(offset + at).copied().unwrap_or_default());
            wave.scalars[register] = u32::from_le_bytes(bytes.map(|(byte, _)| byte));
            bases[register] = bytes.into_iter().map(|(_, basis)| basis).collect();
        }
        if self.hardware.has_group_in_ttmps {
            let ([x, y, z], along) = (group, Basis::group_along);
            (wave.scalars[FIRST_TTMP + 9], bases[FIRST_TTMP + 9]) = (x, along(0));
            (wave.scalars[FIRST_TTMP + 7], bases[FIRST_TTMP + 7]) =
                (y | z << 16, along(1) | along(2));
        } else {
            let axes = (0..3).filter(|&axis| self.inputs.group_numbers[axis]);
            for (register, axis) in (self.inputs.user_sgprs..).zip(axes) {
                (wave.scalars[register], bases[register]) = (group[axis], Basis::group_along(axis));
            }
        }
        // The wave's number in its group.
        wave.scalars[FIRST_TTMP + 8] = (number as u32) << 25;
        let (first, [wide, high, _]) = (number * self.hardware.lanes, self.block);
        for (lane, thread) in (first as u32..).take(self.hardware.lanes).enumerate() {
            let coordinates = [thread % wide, thread / wide % high, thread / wide / high];
            for (axis, coordinate) in coordinates
                .into_iter()
                .enumerate()
                .take(self.inputs.dimensions)
            {
                let (register, shift) = if self.hardware.packs_coordinates {
                    (0, 10 * axis)
                } else {
                    (axis, 0)
                };
                wave.vectors[register][lane] |= coordinate << shift;
                bases[usize::from(FIRST_VGPR) + register] = Basis::LANE | self.block_basis;
            }
        }
        wave.set_pair(
            EXEC,
            u64::MAX >> (64 - (self.threads() - first).min(self.hardware.lanes)),
        );
    }
}
