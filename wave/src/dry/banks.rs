//! How many cycles LDS takes over an access.
//!
//! Each cycle serves one group of lanes, with one word from each bank. The groups are from AMD's
//! note on bank conflicts in Composable Kernel, and for 64 banks from the HipKittens paper.
//! How long the data of a store takes is from ROCm Compute Profiler's manual.

use isa::access::{Access, Direction};

use super::start::Hardware;
use crate::access::Reach;
use crate::bits::lanes;

/// Wide reads take their lanes from apart. These are the first 32 lanes' groups.
const WIDE_READS: [u64; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
const WIDE_READS_OF_64_BANKS: [u64; 2] = [0x0ff0_f00f, 0xf00f_0ff0];

/// The cycles that it takes, and those that it would take if no two lanes met in a bank.
pub fn cycles(reach: &Reach, access: Access, hardware: Hardware) -> (u32, u32) {
    let (bytes, is_read) = (access.bytes, access.direction == Direction::Load);
    let (banks, wave_lanes) = (hardware.lds_banks, hardware.lanes);
    // Only plain reads of 4, 8 or 16 bytes use all of 64 banks.
    let banks = if is_read && bytes != 12 && (reach.second.is_none() || bytes == 4) {
        banks
    } else {
        32
    };
    let words = bytes.div_ceil(4);
    let size = (banks / words.next_power_of_two()).clamp(1, wave_lanes);
    let group = |number: usize| {
        let apart: &[u64] = if banks == 64 {
            &WIDE_READS_OF_64_BANKS
        } else {
            &WIDE_READS
        };
        match is_read && words > 2 && !hardware.reads_lds_in_order {
            true => apart[number % apart.len()] << (number / apart.len() % 2 * 32),
            false => u64::MAX >> (64 - size) << (number * size),
        }
    };
    let (mut cycles, mut fewest) = (0, 0);
    for further in [0].into_iter().chain(reach.second) {
        for number in 0..wave_lanes / size {
            let (mut wanted, mut count) = ([0; 128], 0);
            for lane in lanes(reach.lanes & group(number)) {
                let first = reach.places[lane].1.wrapping_add(further) / 4;
                for word in first..first + words as u64 {
                    wanted[count % 128] = word;
                    count += 1;
                }
            }
            let wanted = &mut wanted[..count.min(128)];
            wanted.sort_unstable();
            let mut in_bank = [0; 64];
            for same in wanted.chunk_by(|a, b| a == b) {
                // Lanes that read or write one word are served together, but atomics take turns.
                let turns = if access.direction == Direction::Atomic {
                    same.len() as u32
                } else {
                    1
                };
                in_bank[same[0] as usize % banks] += turns;
            }
            cycles += in_bank.into_iter().fold(1, u32::max);
            fewest += 1;
        }
    }
    // An address and each word of data go to LDS one after another, for 32 lanes at a time.
    let sent = if is_read {
        0
    } else {
        words << usize::from(reach.second.is_some() || access.swaps)
    };
    let sending = (wave_lanes / 32 * (1 + sent)) as u32;
    (cycles.max(sending), fewest.max(sending))
}

/// Whether some lane's piece of several words lies off its natural boundary.
pub fn is_misaligned(reach: &Reach, bytes: usize) -> bool {
    let boundary = bytes.next_power_of_two() as u64;
    bytes > 4 && lanes(reach.lanes).any(|lane| !reach.places[lane].1.is_multiple_of(boundary))
}
