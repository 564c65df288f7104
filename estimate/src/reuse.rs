//! What work-groups find in the caches because other groups brought it there.
//!
//! Groups are dealt to the dies in turn, and start in rounds that fill the GPU. Those of one round keep
//! in step, so a die fetches a line once for all of them. A line from an earlier round is still there
//! unless the bytes that came in between have pushed it out. Groups without long loops soon lose step,
//! so only the groups that start between two of those come between them. The caches start empty.

use amdgpu::product::{MAX_DIES, Product};
use isa::access::Direction;
use rustc_hash::FxHashMap;
use wave::dry::{Event, Touch};

use crate::code::Code;
use crate::launch::volume;
use crate::run::Run;
use crate::streams::{Motion, Source, Stream, Streams, global};

/// The first groups of a grid stand for all. They end at so many pieces, instructions or groups.
const MOST_PIECES: usize = 4_000_000;
const MOST_EFFORT: usize = 200_000;
const MOST_GROUPS: usize = 50_000;
/// Of a stream with more pieces than this in those groups, only some lines are followed.
const MOST_FOLLOWED: usize = 150_000;
/// A stream is in a long loop if each line that was run stands for so many.
const LONG_LOOP: f64 = 2.0;

/// What becomes of the lines that are new to a group. Each is a share of those.
#[derive(Clone, Copy)]
pub struct Fate {
    pub past_l2: f64,
    /// Past the last-level cache too.
    pub to_memory: f64,
    /// No group has touched these before, and they are used.
    pub first: f64,
    /// How many distinct lines a round of groups touches.
    pub lines_in_round: f64,
}

pub struct Reuse {
    fates: FxHashMap<Source, Fate>,
    /// The share of all new lines that go past the L2.
    pub past_l2: f64,
    /// Of the lines that every group reads.
    pub bytes_for_all: f64,
}

/// The share of uses that miss, when so many bytes compete for a cache. This lies between
/// dropping lines at random and dropping the oldest, which would lose them all.
pub fn overflow(wanted: f64, capacity: f64) -> f64 {
    if wanted > capacity {
        1.0 - (capacity / wanted).powi(2)
    } else {
        0.0
    }
}

/// In bytes, for one stream in one round.
#[derive(Clone, Copy, Default)]
struct Traffic {
    groups: f64,
    /// Distinct on each die, and on the whole GPU.
    on_dies: f64,
    on_gpu: f64,
    past_l2: f64,
    to_memory: f64,
    first: f64,
}

/// For one level of cache, after each round: the distinct bytes of that round, and all that have come in so far.
#[derive(Default)]
struct History(Vec<(f64, f64)>);

struct Caches<'a> {
    product: &'a Product,
    resident: u32,
    /// One more than the group with which each die last touched a line, or a sector that is written.
    touched: FxHashMap<(u64, u64), [u32; MAX_DIES]>,
    l2: History,
    last: History,
}

impl History {
    fn add(&mut self, distinct: f64, missed: f64) {
        self.0.push((
            distinct,
            missed + self.0.last().map_or(0.0, |round| round.1),
        ));
    }

    /// The bytes that have passed through since a group of an earlier round.
    fn since(&self, round: usize) -> f64 {
        let ((distinct, now), (_, then)) = (self.0[self.0.len() - 1], self.0[round]);
        distinct + now - then
    }
}

impl Caches<'_> {
    /// One line in `thinning` is followed, and counts for that many.
    fn add_group(
        &mut self,
        stream: &Stream,
        shift: i64,
        group: u32,
        thinning: u64,
        traffic: &mut Traffic,
    ) {
        let (die, bytes) = (
            (group % self.product.dies) as usize,
            stream.scale * (stream.grain * thinning) as f64,
        );
        // A mark above this is from the present round.
        let earlier = group - group % self.resident;
        let has_lost = |history: &History, mark: u32, capacity: u32| match mark {
            0 => 1.0,
            _ if mark > earlier => 0.0,
            _ => {
                let rounds = f64::from(group + 1 - mark) / f64::from(self.resident);
                let part = if stream.scale < LONG_LOOP {
                    rounds.min(1.0)
                } else {
                    1.0
                };
                overflow(
                    part * history.since(((mark - 1) / self.resident) as usize),
                    capacity.into(),
                )
            }
        };
        let (bits, length) = (
            stream.grain.ilog2(),
            (stream.span.1 - stream.span.0).saturating_add(1),
        );
        let place = |address: u64| match address.wrapping_add_signed(shift) {
            moved if stream.is_random => {
                stream.span.0
                    + (moved.wrapping_sub(stream.span.0) as i64).rem_euclid(length as i64) as u64
            }
            moved => moved,
        };
        let (mut before, followed) = (None, u64::MAX / thinning);
        traffic.groups += 1.0;
        for &address in stream.pieces.as_flattened() {
            let line = place(address) >> bits;
            if before.replace(line) == Some(line) || scrambled(line) > followed {
                continue;
            }
            let marks = self.touched.entry((line, stream.grain)).or_default();
            if marks[die] > earlier {
                marks[die] = group + 1;
                continue;
            }
            let latest = marks.iter().copied().fold(0, u32::max);
            let past_l2 = has_lost(&self.l2, marks[die], self.product.l2_bytes);
            traffic.on_dies += bytes;
            traffic.on_gpu += if latest > earlier { 0.0 } else { bytes };
            traffic.past_l2 += past_l2 * bytes;
            traffic.to_memory +=
                past_l2 * has_lost(&self.last, latest, self.product.last_cache_bytes) * bytes;
            traffic.first += if latest == 0 { bytes } else { 0.0 };
            marks[die] = group + 1;
        }
    }
}

/// Spreads any pitch evenly over all numbers.
fn scrambled(line: u64) -> u64 {
    let once = line.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (once ^ once >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// That of one group with the caches to itself.
fn alone(stream: &Stream) -> Traffic {
    let bytes = stream.scale * (stream.pieces.len() as u64 * stream.grain) as f64;
    Traffic {
        groups: 1.0,
        on_dies: bytes,
        on_gpu: bytes,
        past_l2: bytes,
        to_memory: bytes,
        first: bytes,
    }
}

impl Traffic {
    fn add(&mut self, times: f64, other: &Traffic) {
        self.groups += times * other.groups;
        self.on_dies += times * other.on_dies;
        self.on_gpu += times * other.on_gpu;
        self.past_l2 += times * other.past_l2;
        self.to_memory += times * other.to_memory;
        self.first += times * other.first;
    }
}

/// For each stream, over the whole grid.
fn simulate(
    streams: &mut Streams,
    product: &Product,
    grid: [u32; 3],
    resident: usize,
) -> Vec<Traffic> {
    let (groups, [wide, high, _]) = (volume(grid) as usize, grid.map(|size| size as usize));
    let pieces: usize = streams.all.iter().map(|stream| stream.pieces.len()).sum();
    let wanted = (MOST_PIECES / pieces.max(1))
        .min(MOST_GROUPS)
        .max(2 * resident)
        .min(groups);
    let thinnings = Vec::from_iter(streams.all.iter().map(|stream| {
        match stream.motion {
            // The few lines of a table are too few to draw from.
            Motion::Even([0, 0, 0]) => stream.pieces.len().div_ceil(256).max(1) as u64,
            _ => (stream.pieces.len() * wanted)
                .div_ceil(MOST_FOLLOWED)
                .clamp(1, 16) as u64,
        }
    }));
    let mut caches = Caches {
        product,
        resident: resident as u32,
        touched: FxHashMap::default(),
        l2: History::default(),
        last: History::default(),
    };
    let (mut rounds, mut done) = (Vec::new(), 0);
    while done < wanted && streams.effort < MOST_EFFORT {
        let (mut round, first) = (vec![Traffic::default(); streams.all.len()], done);
        while done < groups.min(first + resident) && streams.effort < 4 * MOST_EFFORT {
            let group =
                [done % wide, done / wide % high, done / wide / high].map(|number| number as u32);
            for (at, shift) in streams.shifts(group).into_iter().enumerate() {
                let stream = &streams.all[at];
                match shift {
                    Some(shift) => {
                        caches.add_group(stream, shift, done as u32, thinnings[at], &mut round[at])
                    }
                    None if stream.motion == Motion::Unknown => round[at].add(1.0, &alone(stream)),
                    None => {}
                }
            }
            done += 1;
        }
        let mut all = Traffic::default();
        round.iter().for_each(|own| all.add(1.0, own));
        caches.l2.add(all.on_dies, all.past_l2);
        caches.last.add(all.on_gpu, all.to_memory);
        rounds.push((round, done - first));
    }
    // The later half of the rounds, whose caches are warm, stands for the groups that were left out.
    let warm = rounds.len() / 2;
    let more = (groups - done) as f64
        / rounds[warm..]
            .iter()
            .map(|(_, groups)| groups)
            .sum::<usize>()
            .max(1) as f64;
    let mut totals = vec![Traffic::default(); streams.all.len()];
    for (number, (round, _)) in rounds.iter().enumerate() {
        for (total, own) in totals.iter_mut().zip(round) {
            total.add(if number < warm { 1.0 } else { 1.0 + more }, own);
        }
    }
    totals
}

impl Reuse {
    /// `resident` groups run at a time. With no grid, they share only what does not depend on their number.
    pub fn of(code: &Code, run: &Run, product: &Product, has_grid: bool, resident: f64) -> Reuse {
        let samples = &run.groups.samples;
        let largest = samples
            .iter()
            .rev()
            .max_by(|one, other| one.amount.0[1].total_cmp(&other.amount.0[1]));
        let mut streams = Streams::of(
            code,
            &run.start,
            largest.expect("a run has a sample"),
            has_grid,
        );
        let (groups, line) = (volume(run.start.grid), f64::from(product.line_bytes));
        let totals = has_grid.then(|| {
            streams.effort = 0;
            simulate(&mut streams, product, run.start.grid, resident as usize)
        });
        let mut new_bytes = FxHashMap::<Source, [f64; 2]>::default();
        for sample in samples {
            for (event, touch) in global(sample.trace.events()) {
                streams.adopt((event.site, touch.buffer()), touch.direction);
                let [in_lines, used] = new_bytes.entry((event.site, touch.buffer())).or_default();
                *in_lines += sample.share * event.weight * f64::from(touch.new_to_group) * line;
                *used += sample.share * event.weight * f64::from(touch.new_bytes);
            }
        }
        let (mut fates, mut bytes_for_all, mut all, mut past_l2) =
            (FxHashMap::default(), 0.0, 0.0, 0.0);
        for (at, stream) in streams.all.iter().enumerate() {
            let [own, used]: [f64; 2] = [0, 1].map(|which| {
                stream
                    .sources
                    .iter()
                    .map(|source| new_bytes[source][which])
                    .sum()
            });
            let (is_for_all, most) = (stream.motion == Motion::Even([0; 3]), stream.filling);
            let mut fate = match totals.as_ref().map(|totals| totals[at]) {
                Some(total) if total.first > 0.0 && own > 0.0 => {
                    let times = groups / total.groups;
                    // Skipped turns hide some of what neighbours have in common, but no more can be new than there is.
                    let first = times * total.first;
                    let trusted = streams
                        .extent(stream)
                        .map_or(1.0, |extent| (extent / first).min(1.0));
                    // What is hidden is common to neighbours, which are on other dies.
                    let past_l2 =
                        times * total.past_l2 * (trusted * f64::from(product.dies)).min(1.0);
                    let share = |bytes: f64| (bytes / groups / own).min(most);
                    Fate {
                        past_l2: share(past_l2),
                        to_memory: share(times * total.to_memory * trusted),
                        first: share(first * trusted),
                        lines_in_round: (total.on_gpu / total.groups
                            * trusted
                            * resident.min(groups)
                            / line)
                            .max(1.0),
                    }
                }
                _ if is_for_all => Fate {
                    past_l2: 0.0,
                    to_memory: 0.0,
                    first: 0.0,
                    lines_in_round: (own / line).max(1.0),
                },
                _ => Fate {
                    past_l2: most,
                    to_memory: most,
                    first: most,
                    lines_in_round: (resident * own / line).max(1.0),
                },
            };
            let used = used / own.max(1.0);
            // The turns that were run may have filled only the start of each line.
            if stream.direction == Direction::Store && !is_for_all {
                (fate.past_l2, fate.to_memory, fate.first) =
                    (fate.past_l2.max(used), fate.to_memory.max(used), used);
            }
            fate.first = fate.first.min(used);
            bytes_for_all += if is_for_all { own } else { 0.0 };
            (all, past_l2) = (all + own, past_l2 + own * fate.past_l2);
            fates.extend(stream.sources.iter().map(|&source| (source, fate)));
        }
        Reuse {
            fates,
            past_l2: if all > 0.0 { past_l2 / all } else { 1.0 },
            bytes_for_all,
        }
    }

    pub fn fate(&self, event: &Event, touch: &Touch) -> Fate {
        let unshared = Fate {
            past_l2: 1.0,
            to_memory: 1.0,
            first: 1.0,
            lines_in_round: f64::INFINITY,
        };
        self.fates
            .get(&(event.site, touch.buffer()))
            .copied()
            .unwrap_or(unshared)
    }
}
