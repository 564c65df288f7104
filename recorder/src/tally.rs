//! Counts launches. Equal ones share a slot. Where a kernel has too many different ones of a size, a fair sample stands for all.
//!
//! The sample is Ting's unbiased space saving: a launch with no slot adds to the slot with the least count, and
//! takes its place with a chance of one in that count. So the total of calls stays exact.

use std::fs::File;

use amdgpu::recorder::{IS_SAMPLE, Launch, MOST_SLOTS, Message, Stop};
use memmap2::MmapMut;
use rustc_hash::FxHashMap;

use crate::foreign;
use crate::link::{DIRECTORY, Link, RUN, or_exit};
use crate::memory::Memory;

const SLOTS_FOR_A_SIZE: usize = 16;

/// A kernel, a block, and the grid's power of two.
type Size = (usize, [u32; 3], u32);

pub struct Tally {
    counts: Option<MmapMut>,
    sizes: FxHashMap<Size, Vec<(usize, Launch)>>,
    slots: usize,
    launches: u64,
    chance: fastrand::Rng,
    has_told_of_data: bool,
}

impl Default for Tally {
    fn default() -> Tally {
        // The same program gives the same recording.
        let chance = fastrand::Rng::with_seed(0);
        Tally {
            counts: None,
            sizes: FxHashMap::default(),
            slots: 0,
            launches: 0,
            chance,
            has_told_of_data: false,
        }
    }
}

fn open_counts(link: &mut Link) -> std::io::Result<MmapMut> {
    // One program may load the recorder again, or replace itself.
    let name = format!("counts-{}-{:x}", std::process::id(), fastrand::u64(..));
    let file = File::create_new(DIRECTORY.join(&name))?;
    file.set_len(8 * MOST_SLOTS as u64)?;
    link.tell(&Message::Counts(name));
    foreign::map(&file)
}

impl Tally {
    pub fn count(&mut self, launch: Launch, memory: &mut Memory, link: &mut Link) {
        if self.launches == RUN.most_launches {
            link.stop(Stop::Launches);
        }
        self.launches += 1;
        let counts = self
            .counts
            .get_or_insert_with(|| or_exit(open_counts(link)))
            .as_chunks_mut::<8>()
            .0;
        let calls = |count: [u8; 8]| u64::from_le_bytes(count) & !IS_SAMPLE;
        let size = launch.grid.map(u128::from).iter().product::<u128>().ilog2();
        let slots = self
            .sizes
            .entry((launch.kernel, launch.block, size))
            .or_default();
        let mut keep = |slot, launch: &Launch| {
            memory.save_used();
            link.tell(&Message::Launch {
                slot,
                launch: launch.clone(),
            });
        };
        let (slot, mark) = if let Some((slot, _)) = slots.iter().find(|(_, other)| *other == launch)
        {
            (*slot, 0)
        } else if slots.len() == SLOTS_FOR_A_SIZE {
            let (slot, kept) = slots
                .iter_mut()
                .min_by_key(|(slot, _)| calls(counts[*slot]))
                .expect("there are slots");
            if self.chance.u64(..=calls(counts[*slot])) == 0 {
                keep(*slot, &launch);
                *kept = launch;
            }
            (*slot, IS_SAMPLE)
        } else if self.slots < MOST_SLOTS {
            keep(self.slots, &launch);
            slots.push((self.slots, launch));
            self.slots += 1;
            (self.slots - 1, 0)
        } else {
            link.stop(Stop::Slots)
        };
        counts[slot] = ((u64::from_le_bytes(counts[slot]) + 1) | mark).to_le_bytes();
        if memory.has_left_out && !std::mem::replace(&mut self.has_told_of_data, true) {
            link.tell(&Message::DataLeftOut);
        }
    }
}
