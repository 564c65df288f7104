//! How many cycles LDS takes over an access.
//!
//! Each cycle serves one group of lanes, with one word from each bank. The groups are from AMD's
//! note on bank conflicts in Composable Kernel, and for 64 banks from the HipKittens paper.

use crate::access::Reach;
use crate::bits::lanes;

/// Wide reads take their lanes from apart. These are the first 32 lanes' groups.
const WIDE_READS: [u64; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
const WIDE_READS_OF_64_BANKS: [u64; 2] = [0x0ff0_f00f, 0xf00f_0ff0];

/// The cycles that it takes, and those that it would take if no two lanes met in a bank.
pub fn cycles(
    reach: &Reach,
    bytes: usize,
    is_read: bool,
    banks: usize,
    wave_lanes: usize,
) -> (u32, u32) {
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
        match is_read && words > 2 {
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
                in_bank[same[0] as usize % banks] += 1;
            }
            cycles += in_bank.into_iter().fold(1, u32::max);
            fewest += 1;
        }
    }
    (cycles, fewest)
}
