//! What one access touches: its cache lines or LDS banks, and whether it was there before.

use isa::access::{Access, Direction, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::banks;
use super::start::{Hardware, buffer_of};
use crate::access::{Reach, Space};
use crate::bits::{LANES, lanes};

/// A line that is touched again within this many others adds nothing to a distance.
const NEAR: f64 = 64.0;

#[derive(Clone, Debug)]
pub struct Touch {
    pub unit: Unit,
    pub space: Space,
    pub direction: Direction,
    /// Whether it is a compare-and-swap.
    pub swaps: bool,
    /// Whether the wave gets something back.
    pub returns: bool,
    /// Whether it goes past the L1, as a volatile access does.
    pub is_coherent: bool,
    /// For each lane.
    pub bytes: u32,
    /// Half of that, if each lane has two addresses.
    pub piece: u32,
    /// The addresses of the first lane and of the last.
    pub first: u64,
    pub last: u64,
    /// From the first lane's address to the second's.
    pub stride: i64,
    pub is_uniform: bool,
    /// From one turn of an extrapolated loop to the next.
    pub step: i64,
    /// The cycles that LDS or the L1 takes over it, and the fewest that so wide an access can take.
    pub cycles: u32,
    pub fewest_cycles: u32,
    /// For LDS: whether a piece of several words lies off its boundary.
    pub is_misaligned: bool,
    /// The rest is for global memory. For an atomic, this is the most lanes that have one address.
    pub crowd: u32,
    pub lines: u32,
    /// In all of those.
    distinct_bytes: u32,
    /// How many of the lines this wave, and its whole work-group, touch for the first time.
    pub new_to_wave: f32,
    pub new_to_group: f32,
    /// The bytes that no wave of the group has touched before.
    pub new_bytes: f32,
    /// Whether it stands for turns of an uneven loop.
    pub(super) is_sampled: bool,
    /// The lowest address of a byte, and the highest.
    pub span: (u64, u64),
    /// The most lines that the wave has touched since it last touched one of these.
    pub distance: f32,
    /// The share of turns in which it waits for a new line.
    pub miss_rate: f32,
}

/// A line of global memory that a run has touched.
#[derive(Clone, Copy)]
pub struct TouchedLine {
    pub address: u64,
    /// A bit for each that was touched.
    pub bytes: u128,
    /// The first to touch it.
    pub site: usize,
}

struct Line {
    bytes: u128,
    address: u64,
    site: usize,
    /// How many lines were touched before it.
    arrival: usize,
    /// A bit for each wave that has touched it.
    waves: u64,
    /// That of the last of them. Waves that take turns have much the same.
    clock: f64,
}

/// The lines that some waves have touched. Loads are counted apart from stores and atomics.
#[derive(Default)]
pub struct Footprint {
    lines: FxHashMap<(u64, bool), Line>,
    buffers_with_atomics: FxHashSet<u64>,
}

/// What one wave has done to a footprint.
#[derive(Default)]
pub struct Toucher {
    /// Its place among the waves of the run.
    pub number: usize,
    /// Of the access that it is making.
    pub site: usize,
    /// Counts the lines that it has brought into its cache.
    pub clock: f64,
    /// Each line to which it added, with the bytes, and whether that was its first touch.
    pub added: Vec<((u64, bool), u128, bool)>,
}

impl Touch {
    pub fn buffer(&self) -> u64 {
        buffer_of(self.first)
    }

    /// This turn stands for many, which `earlier` came just before. If each moves on by less than a
    /// line, then it is chance whether this one entered a new line.
    pub(super) fn average(&mut self, earlier: &Touch, line_bytes: u64) {
        if self.step != 0 {
            return;
        }
        self.step = self.first.wrapping_sub(earlier.first) as i64;
        if (1..line_bytes).contains(&self.step.unsigned_abs()) {
            let of_a_line = self.distinct_bytes as f32 / self.lines.max(1) as f32;
            self.miss_rate = of_a_line.min(self.step.unsigned_abs() as f32) / line_bytes as f32;
            self.new_to_group = self.new_bytes / line_bytes as f32;
            self.new_to_wave = self.new_to_group.max(self.lines as f32 * self.miss_rate);
        }
    }
}

impl Footprint {
    /// Whether the waves may have changed this byte.
    pub fn has_changed(&self, at: u64, line_bytes: u64) -> bool {
        let stored = self.lines.get(&(at / line_bytes, true));
        stored.is_some_and(|line| line.bytes >> (at % line_bytes) & 1 == 1)
            || self.buffers_with_atomics.contains(&buffer_of(at))
    }

    pub fn into_lines(self) -> Vec<TouchedLine> {
        let mut lines = Vec::from_iter(self.lines.into_values().filter(|line| line.bytes != 0));
        lines.sort_unstable_by_key(|line| line.arrival);
        let touched = |Line {
                           address,
                           bytes,
                           site,
                           ..
                       }| TouchedLine {
            address,
            bytes,
            site,
        };
        lines.into_iter().map(touched).collect()
    }

    /// Takes back all but the first so many of a wave's additions.
    pub fn take_back(&mut self, toucher: &mut Toucher, kept: usize) {
        for (key, bytes, was_first) in toucher.added.drain(kept..) {
            self.lines.entry(key).and_modify(|line| {
                line.bytes &= !bytes;
                line.waves &= !(u64::from(was_first) << (toucher.number % 64));
            });
        }
    }

    /// Without hardware, it only says where the access goes.
    pub fn touch(
        &mut self,
        access: Access,
        reach: &Reach,
        hardware: Option<Hardware>,
        wave: &mut Toucher,
    ) -> Touch {
        let (mut all, count) = ([0; LANES], reach.lanes.count_ones() as usize);
        all.iter_mut()
            .zip(lanes(reach.lanes))
            .for_each(|(address, lane)| *address = reach.places[lane].1);
        let addresses = || all[..count].iter().copied();
        let first = addresses().next().unwrap_or(0);
        let direction = access.direction;
        let space = lanes(reach.lanes).next().map(|lane| reach.places[lane].0);
        let mut touch = Touch {
            unit: access.unit,
            space: space.unwrap_or(if access.unit == Unit::Lds {
                Space::Lds
            } else {
                Space::Global
            }),
            direction,
            swaps: access.swaps,
            returns: direction == Direction::Load,
            is_coherent: false,
            bytes: access.bytes as u32 * (1 + u32::from(reach.second.is_some())),
            piece: access.bytes as u32,
            first,
            last: addresses().next_back().unwrap_or(0),
            stride: addresses()
                .nth(1)
                .map_or(0, |second| second.wrapping_sub(first) as i64),
            is_uniform: addresses().all(|address| address == first),
            step: 0,
            cycles: 0,
            fewest_cycles: 0,
            is_misaligned: false,
            crowd: 1,
            lines: 0,
            distinct_bytes: 0,
            new_to_wave: 0.0,
            new_to_group: 0.0,
            new_bytes: 0.0,
            is_sampled: false,
            span: (0, 0),
            distance: 0.0,
            miss_rate: 0.0,
        };
        if touch.space == Space::Global {
            let highest = addresses().max().unwrap_or(0);
            touch.span = (
                addresses().min().unwrap_or(0),
                highest.saturating_add(u64::from(touch.bytes) - 1),
            );
        }
        let Some(hardware) = hardware else {
            touch.lines = u32::from(touch.space == Space::Global && count > 0);
            return touch;
        };
        touch.fewest_cycles =
            (hardware.lanes * access.bytes.max(4)) as u32 / hardware.l1_bytes_per_cycle as u32;
        match touch.space {
            Space::Lds => {
                (touch.cycles, touch.fewest_cycles) = banks::cycles(reach, access, hardware);
                touch.is_misaligned = banks::is_misaligned(reach, access.bytes);
            }
            // The lanes' words lie side by side.
            Space::Scratch if touch.is_uniform => touch.cycles = touch.fewest_cycles,
            Space::Scratch => touch.cycles = (hardware.lanes / 4 * access.bytes.div_ceil(4)) as u32,
            Space::Global => {
                touch.cycles =
                    l1_cycles(reach, access.bytes as u64, hardware).max(touch.fewest_cycles);
                if direction == Direction::Atomic {
                    self.buffers_with_atomics.insert(touch.buffer());
                    let mut sorted = Vec::from_iter(addresses());
                    sorted.sort_unstable();
                    touch.crowd = sorted
                        .chunk_by(u64::eq)
                        .fold(1, |most, same| most.max(same.len() as u32));
                }
                self.add_lines(&mut touch, addresses(), hardware.line_bytes, wave);
            }
        }
        touch
    }

    fn add_lines(
        &mut self,
        touch: &mut Touch,
        addresses: impl Iterator<Item = u64>,
        line_bytes: u64,
        toucher: &mut Toucher,
    ) {
        let mut pieces: Vec<(u64, u128)> = Vec::with_capacity(LANES);
        for at in addresses {
            let (line, offset) = (at >> line_bytes.ilog2(), at & (line_bytes - 1));
            let inside = u64::from(touch.bytes).min(line_bytes - offset);
            let mask = |bytes: u64| (1u128 << bytes) - 1;
            match pieces.last_mut() {
                Some(last) if last.0 == line => last.1 |= mask(inside) << offset,
                _ => pieces.push((line, mask(inside) << offset)),
            }
            let beyond = u64::from(touch.bytes) - inside;
            pieces.extend((beyond > 0).then(|| (line + 1, mask(beyond))));
        }
        pieces.sort_unstable();
        let (wave, clock) = (1 << (toucher.number % 64), toucher.clock);
        for same in pieces.chunk_by(|a, b| a.0 == b.0) {
            let bytes = same.iter().fold(0, |all, piece| all | piece.1);
            let key = (same[0].0, touch.direction != Direction::Load);
            let arrival = self.lines.len();
            let line = self.lines.entry(key).or_insert(Line {
                bytes: 0,
                address: key.0 * line_bytes,
                site: toucher.site,
                arrival,
                waves: 0,
                clock,
            });
            touch.lines += 1;
            touch.distinct_bytes += bytes.count_ones();
            touch.new_to_group += f32::from(line.bytes == 0);
            touch.new_bytes += (bytes & !line.bytes).count_ones() as f32;
            let is_known = line.waves & wave != 0;
            if !is_known || bytes & !line.bytes != 0 {
                toucher.added.push((key, bytes & !line.bytes, !is_known));
            }
            match is_known {
                true => touch.distance = touch.distance.max((clock - line.clock) as f32),
                false => (touch.new_to_wave, touch.miss_rate) = (touch.new_to_wave + 1.0, 1.0),
            }
            toucher.clock += f64::from(!is_known || clock - line.clock > NEAR);
            *line = Line {
                bytes: line.bytes | bytes,
                waves: line.waves | wave,
                clock,
                ..*line
            };
        }
    }
}

/// The L1 takes four lanes in a cycle, and more for each further line. It is at its full rate only
/// where the four lie side by side, with no gaps.
fn l1_cycles(reach: &Reach, bytes: u64, hardware: Hardware) -> u32 {
    let (mut is_dense, mut cycles) = (true, 0);
    for quad in 0..hardware.lanes / 4 {
        let (mut all, mut count) = ([0; 4], 0);
        for lane in lanes(reach.lanes & 0xf << (4 * quad)) {
            (all[count], count) = (reach.places[lane].1, count + 1);
        }
        let sorted = &mut all[..count];
        sorted.sort_unstable();
        is_dense &= count < 2
            || sorted[0] != sorted[count - 1]
                && sorted.windows(2).all(|pair| pair[1] - pair[0] <= bytes);
        cycles += sorted.chunk_by(|a, b| a ^ b < hardware.line_bytes).count() as u32;
    }
    if is_dense { 0 } else { cycles }
}
